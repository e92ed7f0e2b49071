package lift

import (
	"debug/elf"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
)

// Lifter holds what decoding found out about a program until it is classified.
type Lifter struct {
	p    *program.Draft
	pool parallel.Pool
	// paging and signing are nil if the instruction set has none.
	paging  isa.PagedAddressing
	signing isa.ReturnSigning
	got     addr.In
	facts   []facts // by fragment
	links   []link
	data    []addr.Range // marked as such
	// copies has the position in the program's JumpTables for each table that is copied.
	copies map[addr.In]int
	// searched are the sections in which any word may name code.
	searched []*input.Section
	// hasBase says that code computes with the address of some function.
	hasBase bool
}

// facts is what decoding found out about one fragment.
type facts struct {
	starts bitmap // where its instructions start
	// orphans are the places behind a jump or return, from there to the end of
	// any padding inclusive, where code starts that none of its own jumps reach.
	orphans []addr.Range
	// notes are findings that concern other fragments, and so must wait.
	notes         []note
	compactTables []isa.CompactJumpTable // by address
	relaxed       []addr.Range           // fields of that kind
	// lastCall is the callee, if its last instruction is a direct call, and behindCall is where that ends.
	lastCall, behindCall addr.In
	// jumpsOut is how many of its references are jumps.
	jumpsOut uint32

	undecodable     bool
	overlapping     bool
	callsItself     bool // in the middle
	jumpsIndirect   bool
	returns         bool
	namesGOT        bool
	hasPages        bool // that no relocation explains
	uncalled        bool // at most jumps lead to its start
	labelMayBeNamed bool // a number in code may be one of its labels
	descended       bool // it was decoded again along its control flow
}

// note is a finding about the code at target.
type note struct {
	target addr.In
	use    isa.AddressUse // what is done with the address, if why is empty
	why    reason.Reason  // why to pin it
	reloc  *input.Reloc
	place  addr.In // of the instruction, for a number that may be an address
}

type bitmap []uint64

func (b bitmap) set(i addr.In)      { b[i/64] |= 1 << (i % 64) }
func (b bitmap) has(i addr.In) bool { return int(i/64) < len(b) && b[i/64]>>(i%64)&1 != 0 }

// Scan decodes every fragment once, in a straight line, and collects its references.
func Scan(pool parallel.Pool, p *program.Draft) (*Lifter, error) {
	traits := p.Arch.Traits()
	l := &Lifter{p: p, pool: pool, paging: traits.PagedAddressing, signing: traits.ReturnSigning, got: gotAddress(p.File), facts: make([]facts, len(p.Fragments))}
	l.data = markedData(p.Program)
	for _, r := range l.data {
		if frag := p.FragmentAt(r.Start); !isPadding(p.Arch, frag.Bytes(r.Start)[:r.Size()]) {
			frag.Enter(r.Start, program.AsData)
		}
	}
	words := func(frag *program.InputFragment) int { return int(frag.Room().Size()+63) / 64 }
	total := 0
	for _, frag := range p.Fragments {
		total += words(frag)
	}
	bits := make(bitmap, total)
	for i, frag := range p.Fragments {
		l.facts[i].starts, bits = bits[:words(frag)], bits[words(frag):]
	}
	err := parallel.EachWith(pool, len(p.Fragments), func(s *scanner, i int) error {
		s.scan(l, p.Fragments[i], nil)
		return nil
	})
	for _, s := range p.File.LoadedSections() {
		if s.IsCode() && s.Relocs != nil {
			p.File.Release(s.Relocs.Offset, s.Relocs.Size())
		}
	}
	return l, err
}

func gotAddress(f *input.File) addr.In {
	if s := f.Guides.Lookup("_GLOBAL_OFFSET_TABLE_"); s != nil {
		return s.Value
	}
	if entry := f.DynamicEntry(elf.DT_PLTGOT); entry != nil {
		return addr.In(entry.Value)
	}
	return 0
}

// IsInstruction reports whether decoding found an instruction that starts at a.
func (l *Lifter) IsInstruction(a addr.In) bool {
	frag := l.p.FragmentAt(a)
	return frag != nil && l.isInstruction(frag, a)
}

// Instructions says where a program's instructions start.
type Instructions struct {
	starts []bitmap // by fragment
}

// Instructions returns what is of use beyond lifting, so that the lifter can be dropped.
func (l *Lifter) Instructions() Instructions {
	starts := make([]bitmap, len(l.facts))
	for i := range l.facts {
		starts[i] = l.facts[i].starts
	}
	return Instructions{starts}
}

// StartAt reports whether an instruction of a fragment starts at a.
func (in Instructions) StartAt(frag *program.InputFragment, a addr.In) bool {
	return in.starts[frag.Index].has(a - frag.Start)
}

func (l *Lifter) isInstruction(frag *program.InputFragment, a addr.In) bool {
	return l.facts[frag.Index].starts.has(a - frag.Start)
}
