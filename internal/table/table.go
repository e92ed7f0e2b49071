// Package table is the interface to everything but code that mentions code:
// symbols, relocations, unwind rules, debug information and a kernel's lists.
// A table states its needs before the passes run, and rewrites itself through
// the address map once all code has its place.
package table

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/elf/output"
	"github.com/gobolt/gobolt/internal/format/unwind"
	"github.com/gobolt/gobolt/internal/lift"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
)

// Table is one kind of thing that mentions code.
type Table interface {
	// Read states what the table needs of the code, before functions get their treatments.
	Read(in *Input) error
	// Write brings the table up to date, once all code has its place.
	Write(out *Output) error
}

// Input is what a table reads from, and states its needs to.
type Input struct {
	*program.Draft
	Lifter *lift.Lifter
	Pool   parallel.Pool
	// Warnings are for the user.
	Warnings []string

	claimed map[*input.Section]bool
	ranges  []addr.Range
}

// ClaimRange is Claim for a table that is only a part of a section.
func (in *Input) ClaimRange(r addr.Range) { in.ranges = append(in.ranges, r) }

// ClaimedRanges returns all that ClaimRange was given.
func (in *Input) ClaimedRanges() []addr.Range { return in.ranges }

// IsInClaimedRange reports whether one of those holds an address.
func (in *Input) IsInClaimedRange(a addr.In) bool {
	return slices.ContainsFunc(in.ranges, func(r addr.Range) bool { return r.Contains(a) })
}

// Claim says that the table takes care of all that a section says about code.
func (in *Input) Claim(s *input.Section) {
	if in.claimed == nil {
		in.claimed = map[*input.Section]bool{}
	}
	in.claimed[s] = true
}

// IsClaimed reports whether an earlier table claimed a section.
func (in *Input) IsClaimed(s *input.Section) bool { return in.claimed[s] }

// Output is what a table writes itself through, and to.
type Output struct {
	*output.Image
	Program *program.Program
	Moves   program.Moves
	Map     *addrmap.Map
	Pool    parallel.Pool

	// InputPath and Path name the input and the output.
	InputPath, Path string
	// Companions are written beside the output.
	Companions []Companion

	// StripDebug says that the debug information is to be dropped.
	StripDebug bool
	// Debug is nil unless a separate debug file is written.
	Debug *DebugFile

	// HotCode is the hot code of a layout for huge pages, and is empty otherwise.
	HotCode addr.OutRange
	// Marks are the symbols to add that name no function.
	Marks []Mark

	// Routines are the code that was added, and Frames its unwind entries.
	Routines []Routine
	Frames   []unwind.OutFDE

	// Relocated is what Relocate was given, by address.
	Relocated []Relocated

	supplied  map[*output.Section]Fields
	redirects map[addr.In]addr.Out
	symbols   map[*input.Symbol]symbolPlace
}

// Companion is a file that belongs with the output.
type Companion struct {
	Path string
	Data []byte
}

// Mark is a weak symbol that the input lacks.
type Mark struct {
	Name string
	Home *output.Section
	At   addr.Out
}

// Routine is a function that the input lacks.
type Routine struct {
	addr.OutRange
	Name string
}

// Redirect records that the pointer stored at a place now leads to code that the input lacks.
func (out *Output) Redirect(place addr.In, to addr.Out) {
	if out.redirects == nil {
		out.redirects = map[addr.In]addr.Out{}
	}
	out.redirects[place] = to
}

// Redirected returns what Redirect recorded for a place.
func (out *Output) Redirected(place addr.In) (to addr.Out, ok bool) {
	to, ok = out.redirects[place]
	return to, ok
}

// ReadOnly is a table that needs no writing of its own, because all that it
// holds are program.Pointers, or addresses of code that it pins.
type ReadOnly func(in *Input) error

// Read implements Table.
func (read ReadOnly) Read(in *Input) error { return read(in) }

// Write implements Table.
func (ReadOnly) Write(*Output) error { return nil }

// Limited is a table that cannot grow as it likes. Functions that it has no room for stay as they were.
type Limited interface {
	// Limit may be called once all tables are read and the functions are classified.
	Limit(p *program.Program) Limit
	// Cost is the most room that moving a function into these fragments takes.
	// They have no addresses yet, and may lie anywhere. It is safe for concurrent use.
	Cost(p *program.Program, f *program.Function, fragments []*addrmap.Fragment) int
}

// Limit is the room in a table, in a unit of its own.
type Limit struct {
	Room int
	// What is short, such as "ORC rows", and Cure, what would help, are for a warning.
	What, Cure string
}
