package rewrite

import (
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/tool/coverage"
)

// Coverage is what Cover found.
type Coverage struct {
	// Sources has a row for each source file, by path.
	Sources []CoverageRow
	// Functions has a row for each function of the inputs that have no debug information.
	Functions []CoverageRow
	// Unplaced has a row for each other input with functions that have no source lines, such as start-up code.
	Unplaced []CoverageRow
	// Total is the sum of Sources and Functions.
	Total CoverageRow
	// Unknown are the functions in which it could not be counted what ran.
	Unknown []UnknownFunction
	// ExitStatus is the workload's, as a shell gives it.
	ExitStatus int
	Warnings   []string
}

// CoverageRow sums up a source file, which has Lines, or code without source lines, which has Blocks.
type CoverageRow struct {
	// Name is the path of a source file, or the mangled name of a function. Input is empty for a source file.
	Name, Input string
	// Each conditional jump is two Branches: taken, and not taken.
	Functions, Lines, Blocks, Branches Covered
}

// Covered is how many things ran, did not, and could not be counted.
type Covered struct{ Covered, NotCovered, Unknown int }

// UnknownFunction is a function whose blocks could not be counted.
type UnknownFunction struct {
	// Name is mangled.
	Input, Name, Reason string
	// Entries is how many calls of it were seen.
	Entries uint64
}

// Percent is the share that ran of the lines, and of the blocks of inputs without debug information.
// What is unknown counts neither way. It is 0 if nothing could be counted.
func (c *Coverage) Percent() float64 {
	all := coverage.Tally(c.Total.Lines).Plus(coverage.Tally(c.Total.Blocks))
	return 100 * float64(all.Covered) / float64(max(1, all.Known()))
}

func (r *CoverageRow) add(other CoverageRow) {
	sum := func(a, b Covered) Covered { return Covered(coverage.Tally(a).Plus(coverage.Tally(b))) }
	r.Functions = sum(r.Functions, other.Functions)
	r.Lines = sum(r.Lines, other.Lines)
	r.Blocks = sum(r.Blocks, other.Blocks)
	r.Branches = sum(r.Branches, other.Branches)
}

func (c *Coverage) describe(binaries []*coverage.Binary) {
	for _, s := range coverage.Sources(binaries) {
		functions, lines, branches := s.Tallies()
		c.Sources = append(c.Sources, CoverageRow{Name: s.Path, Functions: Covered(functions), Lines: Covered(lines), Branches: Covered(branches)})
	}
	for _, b := range binaries {
		c.describeFunctions(b)
	}
	for _, row := range slices.Concat(c.Sources, c.Functions) {
		c.Total.add(row)
	}
	if len(c.Sources) == 0 && slices.ContainsFunc(binaries, (*coverage.Binary).HasLines) {
		c.Warnings = append(c.Warnings, "no source file is among the chosen ones")
	}
}

func (c *Coverage) describeFunctions(b *coverage.Binary) {
	unplaced := CoverageRow{Input: b.Path}
	for i := range b.Functions {
		f := &b.Functions[i]
		name := strings.Clone(f.Name) // the result outlives the mapped file
		start := b.Start(f)
		if b.IsGenerated(f) || start.Line != 0 && !b.Keeps(start.File) {
			continue
		}
		if !f.BlocksKnown {
			c.Unknown = append(c.Unknown, UnknownFunction{b.Path, name, strings.Clone(f.WhyUnknown), f.Entries})
		}
		if start.Line != 0 {
			continue
		}
		var ran coverage.Tally
		ran.Add(f.State())
		blocks, branches := f.Tallies()
		row := CoverageRow{Name: name, Input: b.Path, Functions: Covered(ran), Blocks: Covered(blocks), Branches: Covered(branches)}
		if b.HasLines() {
			unplaced.add(row)
		} else {
			c.Functions = append(c.Functions, row)
		}
	}
	if unplaced.Functions != (Covered{}) {
		c.Unplaced = append(c.Unplaced, unplaced)
	}
}
