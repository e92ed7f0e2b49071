package infer

import (
	"slices"

	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
)

// findUnlikely marks the blocks that the code itself shows to be rare: those that the compiler set
// apart, landing pads, the slow paths of its checks, and those from which every path ends in a trap or in a call that does not return.
func (s *Solver) findUnlikely(p *program.Program) {
	f := s.f
	s.unlikely = append(s.unlikely[:0], make([]bool, len(f.Blocks))...)
	for id := range f.Blocks {
		b := &f.Blocks[id]
		frag := f.Fragments[b.Fragment]
		ends := slices.ContainsFunc(frag.RefsIn(b.Body()), func(ref program.Ref) bool { return ref.Use == program.Calls && p.NeverReturns(ref.Target) })
		s.unlikely[id] = ends || p.CallsSlowPath(frag, b.Body()) || b.Fragment > 0 || b.Exit == program.Trap || b.Last == isa.Trap || b.RefKinds&program.ByUnwinder != 0
	}
	// Jumps go forwards and backwards, so this takes a pass in each direction.
	for id := range slices.Backward(f.Blocks) {
		s.markIfAllEdgesUnlikely(id)
	}
	for id := range f.Blocks {
		s.markIfAllEdgesUnlikely(id)
	}
}

func (s *Solver) markIfAllEdgesUnlikely(id int) {
	b := &s.f.Blocks[id]
	allUnlikely := b.Exit != program.Stop
	for e := range b.Edges {
		allUnlikely = allUnlikely && e.To != program.Outside && s.unlikely[e.To]
	}
	s.unlikely[id] = s.unlikely[id] || allUnlikely
}

// wantUnseen goes from the blocks that have flow through those that have none, and wants
// for each a share of what could reach it, unless it has an estimate. It reports whether it wants any.
func (s *Solver) wantUnseen(e estimated) (wants bool) {
	f := s.f
	// What each edge of a branch is thought to get, where nothing is known of it.
	priorShares := [...]float64{next: 0.5, taken: 0.25}
	var work []program.BlockID
	for id := range program.BlockID(len(f.Blocks)) {
		if f.Blocks[id].Count > 0 {
			work = append(work, id)
		}
	}
	for ; len(work) > 0; work = work[1:] {
		b := &f.Blocks[work[0]]
		for slot, share := range priorShares {
			to := edge(b, slot)
			if to == nil || to.To == program.Outside || f.Blocks[to.To].Count > 0 || s.wanted[to.To] > 0 || s.unlikely[to.To] {
				continue
			}
			count := max(b.Count, s.wanted[work[0]])
			if b.Exit == program.Branch {
				count = uint64(float64(count) * share)
			}
			if count > 0 && e.mayBeUnseen(work[0], slot, to.To) {
				s.wanted[to.To] = count
				work = append(work, to.To)
				wants = true
			}
		}
	}
	return wants
}
