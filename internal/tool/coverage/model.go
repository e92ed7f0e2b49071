// Package coverage says what ran in a file and how often, by instruction and
// by source line, and writes that in the formats of other tools.
package coverage

import (
	"iter"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/srcline"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/program"
)

// Binary is a program or library with its counts. It can be used while the reading that it was built from is open.
type Binary struct {
	Path    string
	Program *program.Program
	// Functions are all of the program's, in the same order.
	Functions []Function
	// Inexact says why the counts cannot tell what did not run. It is nil if they can.
	Inexact error
	// Samples are those of a profile that has no branches, by address. The blocks then have no counts.
	Samples  []profile.Sample
	Warnings []string
	// Filter chooses the source files that Sources gives.
	Filter Filter

	rows    *srcline.Rows // nil without debug information
	inlines func() (*srcline.Inlines, error)
	module  goModule
}

// Function is the counts of one function.
type Function struct {
	// Name is mangled.
	Name    string
	Address addr.In
	// Entries is how often it was called. Unless EntriesKnown, that is only the calls that were seen.
	Entries                   uint64
	EntriesKnown, BlocksKnown bool
	// WhyUnknown is set unless BlocksKnown.
	WhyUnknown string
	// Blocks are fragment by fragment, and by address. Unless BlocksKnown, each is a whole fragment with the count 0.
	Blocks []Block
	// Branches are its conditional jumps other than the compiler's checks, if BlocksKnown.
	Branches []Branch
	// Transfers are the calls, and the jumps that were taken, in the order of the blocks. Those that never ran are left out.
	Transfers []Transfer
}

// Block is instructions that all ran equally often. A call ends one, as it may not return.
type Block struct {
	addr.Range
	Count        uint64
	Instructions uint32
	// IsPadding marks nops that control falls through.
	IsPadding bool
	// IsImplied marks code of the compiler's own, which stands for no statement of the source.
	IsImplied bool
}

// Branch is a conditional jump.
type Branch struct {
	At, Target      addr.In
	Taken, NotTaken uint64
}

// Transfer is how often a call or jump went to one target.
type Transfer struct {
	// To is 0 for a place outside the file's functions. Import is then the name of the function, if that is known.
	From, To addr.In
	Import   string
	Count    uint64
	// Flow is that of the instruction: Call, IndirectCall, Branch, Jump or IndirectJump.
	Flow isa.Flow
}

// IsCall tells a call from a jump, which may still lead to another function.
func (t Transfer) IsCall() bool { return t.Flow == isa.Call || t.Flow == isa.IndirectCall }

// Position is a place in the source. It is the zero value where the debug information has none.
type Position struct {
	File string
	Line int
}

// Instruction is one instruction with its count.
type Instruction struct {
	addr.Range
	Count uint64
	// Position is in the inlined function, if there is one.
	Position
}

// State is what is known of a function, line or branch.
type State uint8

// The states.
const (
	Unknown State = iota // it could not be counted
	NotCovered
	Covered
)

func stateOf(count uint64, known bool) State {
	switch {
	case count > 0:
		return Covered
	case known:
		return NotCovered
	}
	return Unknown
}

// State says whether the function ran.
func (f *Function) State() State {
	if slices.ContainsFunc(f.Blocks, func(b Block) bool { return b.Count > 0 }) {
		return Covered
	}
	return stateOf(f.Entries, f.EntriesKnown)
}

// Executed is how many instructions ran in the function itself.
func (f *Function) Executed() (total uint64) {
	for _, b := range f.Blocks {
		total += b.Count * uint64(b.Instructions)
	}
	return total
}

// FunctionAt returns the function that holds an address, or nil.
func (b *Binary) FunctionAt(a addr.In) *Function {
	if frag := b.Program.FragmentAt(a); frag != nil {
		return &b.Functions[frag.Func.Index]
	}
	return nil
}

// HasLines reports whether debug information gives source lines.
func (b *Binary) HasLines() bool { return b.rows != nil }

// PositionAt returns the source line of an instruction.
func (b *Binary) PositionAt(a addr.In) Position {
	if b.rows == nil {
		return Position{}
	}
	return b.positionOf(b.rows.At(uint64(a)))
}

// Start returns the line at which a function starts.
func (b *Binary) Start(f *Function) Position {
	if b.rows != nil {
		// Later rows for the same address are of its first statement, or of what was inlined there.
		for _, row := range b.rows.In(uint64(f.Address), uint64(f.Address)+1) {
			if row.Line != 0 {
				return b.positionOf(row)
			}
		}
	}
	return b.PositionAt(f.Address)
}

// IsGenerated tells a function that the compiler made up, or a mark of Go's linker, and that so has no source.
func (b *Binary) IsGenerated(f *Function) bool {
	return b.rows != nil && b.rows.At(uint64(f.Address)).IsGenerated || strings.HasPrefix(f.Name, "go:text")
}

// Keeps reports whether Filter chooses a source file. One of a Go module may go by that module's path too.
func (b *Binary) Keeps(file string) bool { return b.Filter.Keeps(file, b.module.recorded(file)) }

func (b *Binary) positionOf(row srcline.Row) Position {
	if row.Line == 0 {
		return Position{}
	}
	return Position{b.rows.Files[row.File], int(row.Line)}
}

// Inlines tells in which inlined calls an address lies. The first use reads all of the debug information.
func (b *Binary) Inlines() (*srcline.Inlines, error) {
	if b.inlines == nil {
		return new(srcline.Inlines), nil
	}
	return b.inlines()
}

// Instructions yields those of a block.
func (b *Binary) Instructions(block Block) iter.Seq[Instruction] {
	return func(yield func(Instruction) bool) {
		frag := b.Program.FragmentAt(block.Start)
		var inst isa.Inst
		for at := block.Start; at < block.End; {
			end := decode(b.Program, frag, at, block.End, &inst)
			if !yield(Instruction{addr.Range{Start: at, End: end}, block.Count, b.PositionAt(at)}) {
				return
			}
			at = end
		}
	}
}

// Disassemble returns an instruction as text, with the name of the code that it refers to.
func (b *Binary) Disassemble(i Instruction) string {
	p := b.Program
	code := p.FragmentAt(i.Start).Section.From(i.Start)[:i.Size()]
	var inst isa.Inst
	p.Arch.Decode(code, i.Start, &inst)
	text := p.Arch.Format(code, i.Start)
	switch {
	case inst.Field == isa.NoField:
	case p.PLT[inst.Target] != "":
		text += " <" + p.PLT[inst.Target] + "@plt>"
	case p.FragmentAt(inst.Target) != nil:
		text += " <" + p.Describe(inst.Target) + ">"
	}
	return text
}

// decode reads the instruction at an address, and returns its end, which is no later than limit.
func decode(p *program.Program, frag *program.InputFragment, at, limit addr.In, inst *isa.Inst) addr.In {
	p.Arch.Decode(frag.Section.From(at)[:limit-at], at, inst)
	return min(at+addr.In(max(1, inst.Len)), limit)
}
