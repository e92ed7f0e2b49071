package x86

import (
	"slices"

	"golang.org/x/arch/x86/x86asm"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// maxIndexSteps bounds the arithmetic that is followed back from an index.
const maxIndexSteps = 3

// A lookup is a load of an entry from a table.
type lookup struct {
	load      *step
	mem       x86asm.Mem
	table     addr.In
	entrySize uint8
}

// markStrided comes last, so that tracing an index never uses up the budget of a jump.
func (t *tracer) markStrided(sources []isa.Source) {
	strided := map[addr.In]bool{}
	for _, l := range t.lookups {
		t.vertexLimit = len(t.solved) + minSiteVertices
		strided[l.table] = strided[l.table] || t.isStrided(l)
	}
	for i := range sources {
		sources[i].Strided = strided[sources[i].Table]
	}
}

func (t *tracer) isStrided(l lookup) bool {
	if l.mem.Scale == l.entrySize {
		return t.isMultiple(l.load, l.mem.Index, maxIndexSteps)
	}
	// An earlier instruction scales the index.
	makers := slices.Concat(t.makersOf(l.load, l.mem.Base), t.makersOf(l.load, l.mem.Index))
	if l.mem.Index == 0 && len(makers) == 1 {
		makers = t.makersOf(makers[0], makers[0].dst)
	}
	return slices.ContainsFunc(makers, func(scaling *step) bool {
		if mem, _ := scaling.src.(x86asm.Mem); scaling.op == x86asm.LEA {
			return t.isMultiple(scaling, mem.Index, maxIndexSteps)
		}
		return scaling.op == x86asm.SHL && t.isMultiple(scaling, scaling.dst, maxIndexSteps)
	})
}

// isMultiple reports whether an operand of s is, on some path, a product or a sum with one.
func (t *tracer) isMultiple(s *step, operand x86asm.Arg, steps int) bool {
	return steps > 0 && slices.ContainsFunc(t.makersOf(s, operand), func(maker *step) bool {
		from := func(source x86asm.Arg) bool { return t.isMultiple(maker, source, steps-1) }
		switch mem, _ := maker.src.(x86asm.Mem); maker.op {
		case x86asm.IMUL, x86asm.SHL:
			return true
		case x86asm.LEA:
			return mem.Scale > 1 || mem.Index != 0 && mem.Index == mem.Base || from(mem.Base) || from(mem.Index)
		case x86asm.ADD, x86asm.SUB:
			return maker.dst == maker.src || from(maker.dst) || from(maker.src)
		case x86asm.MOV, x86asm.MOVSXD:
			return from(maker.src)
		case x86asm.CDQE:
			return from(x86asm.RAX)
		}
		return false
	})
}

// makersOf returns the instructions that are seen to make a register operand of s.
func (t *tracer) makersOf(s *step, operand x86asm.Arg) []*step {
	if isReg32(operand) {
		operand = operand.(x86asm.Reg) - x86asm.EAX + x86asm.RAX
	}
	if !isReg64(operand) {
		return nil
	}
	return t.originsOf(s, operand, false).makers
}
