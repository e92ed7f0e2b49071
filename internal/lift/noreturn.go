package lift

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/program"
)

// findNoReturns marks the fragments that cannot return, and so do not make their
// callers fall off their ends.
func (l *Lifter) findNoReturns() {
	const maxDepth = 64
	visited := make([]bool, len(l.p.Fragments))
	var neverReturns func(target addr.In, depth int) bool
	neverReturns = func(target addr.In, depth int) bool {
		frag := l.p.FragmentAt(target)
		if frag == nil || visited[frag.Index] || depth > maxDepth {
			return l.p.NeverReturns(target)
		}
		visited[frag.Index] = true
		f := &l.facts[frag.Index]
		passesCall := func(label program.Label) bool {
			return label.At >= f.behindCall && label.At < frag.End && label.RefKinds&^program.BySymbol != 0
		}
		if frag.Falls && f.lastCall != 0 && (l.p.Validated || neverReturns(f.lastCall, depth+1) && !slices.ContainsFunc(frag.Labels, passesCall)) {
			frag.Falls = false
		}
		leaves := func(ref program.Ref) bool { return ref.Use == program.Jumps && !neverReturns(ref.Target, depth+1) }
		frag.NeverReturns = frag.HasNoReturnName() && frag.Framed ||
			!f.returns && !f.jumpsIndirect && !frag.Falls && !l.isUnreadable(frag) && !slices.ContainsFunc(frag.Refs, leaves)
		return l.p.NeverReturns(target)
	}
	for _, frag := range l.p.Fragments {
		neverReturns(frag.Start, 0)
	}
}
