package probes

import (
	"math"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
)

// A probe between an exclusive load and its store would make the store fail every time. The edges
// there get the greatest weight, so that they join the spanning tree and need no probe. That
// works unless they form a cycle, so a function in which the paths fork and meet again is left alone.

// exclusiveSpan is the instructions from behind an exclusive load up to its store, on all paths between.
type exclusiveSpan struct {
	inside []addr.In
	// tangled says that they do not form a tree.
	tangled bool
}

// exclusiveWeight is that of an edge which must get no probe.
const exclusiveWeight = math.MaxFloat32

// maxExclusiveSteps is how far a store is looked for. The architecture promises progress only within 32 instructions.
const maxExclusiveSteps = 256

// addExclusive follows all paths from the instruction behind an exclusive load.
func (span *exclusiveSpan) addExclusive(p *program.Program, start addr.In) {
	leads := map[addr.In]bool{} // to a store
	var visit func(at addr.In) bool
	visit = func(at addr.In) bool {
		if known, seen := leads[at]; seen {
			span.tangled = span.tangled || known
			return known
		}
		frag := p.FragmentAt(at)
		leads[at] = false
		if frag == nil || at >= frag.End || len(leads) > maxExclusiveSteps {
			return false
		}
		var inst isa.Inst
		p.Arch.Decode(frag.Bytes(at), at, &inst)
		effects := p.Arch.Effects(frag.Bytes(at))
		found := effects&isa.ClosesExclusive != 0
		if !found && effects&isa.OpensExclusive == 0 && inst.Flow != isa.Call && inst.Flow != isa.IndirectCall {
			jumps := (inst.Flow == isa.Jump || inst.Flow == isa.Branch) && visit(inst.Target)
			found = !inst.Flow.Ends() && visit(at+addr.In(inst.Len)) || jumps
		}
		leads[at] = found
		if found {
			span.inside = append(span.inside, at)
		}
		return found
	}
	visit(start)
}

// noteExclusive keeps a fragment's findings, and restricts the functions that cannot be probed.
func (s *survey) noteExclusive(found []findings) {
	for i := range found {
		span := &found[i].exclusive
		for _, at := range span.inside {
			frag := s.p.FragmentAt(at)
			if span.tangled || s.exclusive[at] || frag.Func != s.p.Fragments[i].Func || s.p.RefKindsAt(at) != 0 {
				frag.Func.Restrict(program.Pinned, reason.ExclusiveAccess)
				s.p.Fragments[i].Func.Restrict(program.Pinned, reason.ExclusiveAccess)
			}
			s.exclusive[at] = true
		}
	}
}

// avoidExclusive gives the edges inside exclusive spans the greatest weight.
func (pl *placer) avoidExclusive() {
	for i := range pl.sites {
		if s := &pl.sites[i]; len(pl.exclusive) > 0 && pl.exclusive[s.live] {
			s.weight = exclusiveWeight
		}
	}
}
