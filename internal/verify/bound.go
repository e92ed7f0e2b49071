package verify

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/isa/binding"
)

// A rewrite may be asked to bind a library's calls to its own functions. The two files then
// do the same only while nothing interposes, which the report says among what was not checked.

func findBindable(p *pair) (err error) {
	p.bindable, err = binding.Slots(p.old, p.arch)
	return err
}

// bindableAt returns the file's own function that the PLT entry, or the jump through a slot, at a leads to, or 0.
func (p *pair) bindableAt(a addr.In) addr.In {
	s := p.old.SectionAt(a)
	if s == nil || !s.IsCode() {
		return 0
	}
	if s.IsPLT() {
		return p.bindable[p.arch.PLTSlot(s.From(a), a)]
	}
	var inst isa.Inst
	p.arch.Decode(s.From(a), a, &inst)
	if inst.Flow != isa.IndirectJump || inst.Field == isa.NoField {
		return 0
	}
	return p.bindable[inst.Target]
}

// isBoundTo reports whether the input comes from one landing to another through nothing but slots that may be bound.
func (p *pair) isBoundTo(from, to addr.In) bool {
	for range maxSteps {
		definition := p.bindableAt(from)
		if definition == 0 {
			return false
		}
		from = p.oldLanding(definition)
		if from == to {
			p.boundCalls.Add(1)
			return true
		}
	}
	return to == spinning
}

// boundCall checks a direct call that stands for one through a slot.
func (w *walker) boundCall(at addr.In, was, now *isa.Inst) {
	definition := w.bindable[was.Target]
	if was.Field == isa.NoField || definition == 0 {
		w.differ(at, "the indirect call is now a direct one, but went through no slot of the file's own function")
		return
	}
	w.boundCalls.Add(1)
	w.transfer(at, now.Target.Unmoved(), definition, "call")
}

// isBoundSlot reports whether a relocation of the PLT became a relative one, as that of a function which may be bound.
func (p *pair) isBoundSlot(s *input.Section, was, now *input.Reloc) bool {
	if was.Symbol() == 0 || was.At != now.At || now.Symbol() != 0 || p.arch.Reloc(now.Type()).Class != isa.LoadBase || p.bindable[was.At] == 0 {
		return false
	}
	plt := binding.FindEagerPLT(p.old)
	return plt != nil && plt.Section == s
}

// checkJoinedPLT makes sure that the loader applies the PLT's relocations with the others, and so never lazily.
func (p *pair) checkJoinedPLT() {
	plt := binding.FindEagerPLT(p.old)
	_, size, _ := p.fieldAt(plt.Size.At, isa.Abs64)
	_, othersSize, _ := p.fieldAt(plt.OthersSize.At, isa.Abs64)
	start := plt.Section.Start
	if size != 0 || uint64(othersSize) != plt.OthersSize.Value+plt.Size.Value || p.dataAddress(start-1)+1 != p.dataAddress(start) {
		p.differ(plt.Size.At, "the PLT has relative relocations, which DT_RELA does not take in")
	}
}

func reportBound(p *pair) error {
	if n := p.boundCalls.Load(); n > 0 {
		p.unchecked("ways to functions that were bound, and that no other file may now interpose", int(n))
	}
	return nil
}
