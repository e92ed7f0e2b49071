package passes

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
)

// bypassPLT lets the calls to PLT entries that ran go through the GOT
// themselves, which saves a jump and the entry's cache line. Lazy binding still
// works, since an unbound slot leads to the rest of the entry.
func bypassPLT(c *planner, f *program.Graph) {
	p := c.plan.Program
	var inst isa.Inst
	for id := range f.Blocks {
		b := &f.Blocks[id]
		frag := f.Fragments[b.Fragment]
		if b.Count == 0 && !c.Shuffle || !callsPLT(p, frag.RefsIn(b.Body())) {
			continue
		}
		for at := b.Start; at < b.Body().End; at += addr.In(inst.Len) {
			code := frag.Bytes(at)
			p.Arch.Decode(code, at, &inst)
			if inst.Flow != isa.Call || p.Bound.Of(&inst) != 0 || !program.MayBypassPLT(p.PLT[inst.Target]) {
				continue
			}
			if direct := p.Arch.BypassPLT(code, p.File.SectionAt(inst.Target).From(inst.Target), inst.Target); direct != nil {
				f.AddEdit(program.BlockID(id), program.Edit{At: at, Code: direct, Replaces: inst.Len})
			}
		}
	}
}

func callsPLT(p *program.Program, refs []program.Ref) bool {
	for _, ref := range refs {
		if ref.Use == program.Calls && p.FragmentAt(ref.Target) == nil {
			return true
		}
	}
	return false
}

// bindGOTCalls makes direct the calls and jumps through the slots of bound functions.
// Those to their PLT entries keep their form, and get their new target when they are written.
func bindGOTCalls(c *planner, f *program.Graph) {
	p := c.plan.Program
	namesSlot := func(ref program.Ref) bool { return p.Bound.BySlot[ref.Target] != 0 }
	var inst isa.Inst
	for id := range f.Blocks {
		b := &f.Blocks[id]
		frag := f.Fragments[b.Fragment]
		if !slices.ContainsFunc(frag.RefsIn(b.Body()), namesSlot) {
			continue
		}
		for at := b.Start; at < b.Body().End; at += addr.In(inst.Len) {
			p.Arch.Decode(frag.Bytes(at), at, &inst)
			callee := p.Bound.Of(&inst)
			if callee == 0 || !program.MayBypassPLT(p.FragmentAt(callee).Name) {
				continue
			}
			if direct := p.Arch.BypassGOT(frag.Bytes(at), callee); direct != nil {
				f.AddEdit(program.BlockID(id), program.Edit{At: at, Code: direct, Replaces: inst.Len})
			}
		}
	}
}
