package probes

import (
	"slices"

	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/passes"
)

// withinReach is passes.WithinReach, but also for functions that move together, which probes can spread beyond
// a call's reach. Those with probes then make long calls. The rest follows them as it is, with short ones.
func withinReach(p *program.Program, newSize uint64) *program.Program {
	traits := p.Arch.Traits()
	if !p.MovesTogether || traits.BranchRange == nil || newSize < traits.Reach {
		return passes.WithinReach(p, newSize, 0)
	}
	p = p.Revise().Program
	p.Far = program.AllFar
	return p
}

// calledByRestLast puts the functions that the rest calls next to it.
func calledByRestLast(plan *program.Plan, order []*program.Function) []*program.Function {
	called := make([]bool, len(plan.Functions))
	for _, frag := range plan.Fragments {
		if plan.Moves.Has(frag.Func) {
			continue
		}
		for _, ref := range frag.Refs {
			if to := plan.FragmentAt(ref.Target); to != nil && ref.Use.Transfers() {
				called[to.Func.Index] = true
			}
		}
	}
	first := slices.DeleteFunc(slices.Clone(order), func(f *program.Function) bool { return called[f.Index] })
	last := slices.DeleteFunc(slices.Clone(order), func(f *program.Function) bool { return !called[f.Index] })
	return append(first, last...)
}
