package coverage

import (
	"cmp"
	"maps"
	"slices"
)

// Source is the coverage of one source file, summed over all code that was made from it.
type Source struct {
	Path string
	// Functions and Lines are by line.
	Functions []SourceFunction
	Lines     []Line
}

// SourceFunction is a function that starts in a source file.
type SourceFunction struct {
	Name    string
	Line    int
	Entries uint64
	State   State
}

// Line is a source line that has code.
type Line struct {
	Number int
	// Count is that of its most run statement in each function, summed over the functions.
	Count uint64
	// State is Unknown if it was not seen to run, and some of its code could not be counted.
	State State
	// Branches are its conditional jumps that could be counted. Each has two outcomes. An Unknown line has none.
	Branches []Branch
}

// Sources returns the source files of the binaries, by path. Code without debug information is in none.
// The first binary's Filter goes for all.
func Sources(binaries []*Binary) []*Source {
	g := gatherer{files: map[string]*gathered{}, own: map[Position]uint64{}, ranInlined: map[Position]bool{}}
	for _, b := range binaries {
		if !b.HasLines() {
			continue
		}
		for i := range b.Functions {
			g.add(b, &b.Functions[i])
		}
	}
	g.dropIdleFrames()
	var sources []*Source
	for _, path := range slices.Sorted(maps.Keys(g.files)) {
		if binaries[0].Keeps(path) {
			sources = append(sources, g.files[path].source(path))
		}
	}
	return sources
}

type gatherer struct {
	files map[string]*gathered
	own   map[Position]uint64 // the lines of the function at hand
	// Of code with unmarked rows, ranInlined has each line that was inlined, and idle each function that was not called.
	ranInlined map[Position]bool
	idle       []outline
}

type gathered struct {
	lines     map[int]*Line
	functions map[string]*SourceFunction
}

func (g *gatherer) file(path string) *gathered {
	if g.files[path] == nil {
		g.files[path] = &gathered{map[int]*Line{}, map[string]*SourceFunction{}}
	}
	return g.files[path]
}

func (g *gatherer) line(at Position) *Line {
	lines := g.file(at.File).lines
	if lines[at.Line] == nil {
		lines[at.Line] = &Line{Number: at.Line, State: NotCovered}
	}
	return lines[at.Line]
}

func (g *gatherer) note(at Position, count uint64) {
	if at.Line != 0 {
		g.own[at] = max(g.own[at], count)
	}
}

func (g *gatherer) noteStatements(b *Binary, f *Function) {
	// GCC's row for the closing brace may start in code that did not run, such as a landing pad, and go on over the epilogue.
	closing := b.rows.At(uint64(b.Program.FragmentAt(f.Address).End) - 1)
	// Otherwise only the starts of statements count: an optimizer moves other instructions to where their line does not run.
	for _, block := range f.Blocks {
		if closing.IsStatement && uint64(block.Start) > closing.Address && b.rows.At(uint64(block.Start)) == closing {
			g.note(b.positionOf(closing), block.Count)
		}
		for _, row := range b.rows.In(uint64(block.Start), uint64(block.End)) {
			if row.IsStatement {
				g.note(b.positionOf(row), block.Count)
			}
		}
	}
}

func (g *gatherer) add(b *Binary, f *Function) {
	if b.rows.At(uint64(f.Address)).IsUnmarked {
		g.noteUnmarked(b, f)
	} else {
		g.noteStatements(b, f)
	}
	for _, branch := range f.Branches {
		if at := b.PositionAt(branch.At); at.Line != 0 {
			g.note(at, branch.Taken+branch.NotTaken)
			line := g.line(at)
			line.Branches = append(line.Branches, branch)
		}
	}
	if start := b.Start(f); start.Line != 0 {
		g.note(start, f.Entries)
		functions := g.file(start.File).functions
		if functions[f.Name] == nil {
			functions[f.Name] = &SourceFunction{Name: f.Name, Line: start.Line, State: NotCovered}
		}
		sum := functions[f.Name]
		sum.Entries += f.Entries
		sum.State = stateOf(sum.Entries, f.EntriesKnown && sum.State != Unknown)
	}
	for at, count := range g.own {
		line := g.line(at)
		line.Count += count
		line.State = stateOf(line.Count, f.BlocksKnown && line.State != Unknown)
	}
	g.own = map[Position]uint64{}
}

func (g *gathered) source(path string) *Source {
	s := &Source{Path: path}
	for _, number := range slices.Sorted(maps.Keys(g.lines)) {
		line := *g.lines[number]
		if line.State == Unknown {
			line.Branches = nil
		}
		s.Lines = append(s.Lines, line)
	}
	for _, f := range g.functions {
		s.Functions = append(s.Functions, *f)
	}
	slices.SortFunc(s.Functions, func(a, b SourceFunction) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Name, b.Name))
	})
	return s
}

// Tally is how many functions, lines, blocks or outcomes of branches are in each state.
type Tally struct{ Covered, NotCovered, Unknown int }

// Known is how many could be counted.
func (t Tally) Known() int { return t.Covered + t.NotCovered }

// Plus returns the sum of two tallies.
func (t Tally) Plus(u Tally) Tally {
	return Tally{t.Covered + u.Covered, t.NotCovered + u.NotCovered, t.Unknown + u.Unknown}
}

// Add counts one more.
func (t *Tally) Add(s State) {
	switch s {
	case Covered:
		t.Covered++
	case NotCovered:
		t.NotCovered++
	default:
		t.Unknown++
	}
}

func (t *Tally) addBranches(branches []Branch) {
	for _, b := range branches {
		t.Add(stateOf(b.Taken, true))
		t.Add(stateOf(b.NotTaken, true))
	}
}

// Tallies sums up the source file.
func (s *Source) Tallies() (functions, lines, branches Tally) {
	for _, f := range s.Functions {
		functions.Add(f.State)
	}
	for _, line := range s.Lines {
		lines.Add(line.State)
		branches.addBranches(line.Branches)
	}
	return functions, lines, branches
}

// Tallies sums up the function. Padding and implied code are left out.
func (f *Function) Tallies() (blocks, branches Tally) {
	for _, b := range f.Blocks {
		if !b.IsPadding && !b.IsImplied {
			blocks.Add(stateOf(b.Count, f.BlocksKnown))
		}
	}
	branches.addBranches(f.Branches)
	return blocks, branches
}
