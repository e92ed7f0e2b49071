// Package infer gives a function's blocks and edges counts that are consistent,
// as much flowing out of each block as into it, and as close as can be to what is known of them.
//
// The function becomes a network in which a block is an arc, whose cost falls
// until its flow reaches what was seen, and rises beyond. One node stands for all
// that is outside, and one for the function's indirect jumps. The circulation of least
// cost sends nothing where nothing is known, which would make such code look cold. So with
// estimates, a second round asks for some flow wherever they say nothing. With samples, such code gets a guess.
package infer

import (
	"slices"

	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/profile/infer/flow"
	"github.com/gobolt/gobolt/internal/program"
)

// Solver works on one function after another, reusing its buffers. The zero value is ready.
type Solver struct {
	f     *program.Graph
	net   flow.Network
	steps []step
	guesser
	// By block:
	blocks         []arcs
	edges          [][2]arcs // by slot
	unlikely       []bool
	wanted         []uint64
	entries, cases []flow.Arc
	// Entered is how often each block was reached from outside, and JumpedTo by an indirect jump.
	Entered, JumpedTo []uint64
}

// arcs are those that lie side by side for one block or edge.
type arcs struct{ first, end flow.Arc }

// The slots of the edges that leave a block.
const (
	next = iota
	taken
)

func edge(b *program.Block, slot int) *program.Edge {
	switch {
	case slot == next && (b.Exit == program.Goto || b.Exit == program.Branch):
		return &b.Next
	case slot == taken && b.Exit == program.Branch:
		return &b.Taken
	}
	return nil
}

const (
	outside flow.Node = iota
	indirectHub
	firstBlockNode
)

func into(id program.BlockID) flow.Node {
	if id == program.Outside {
		return outside
	}
	return firstBlockNode + 2*flow.Node(id)
}

// step is an amount of flow and what each unit of it costs. Costs rise from step to step.
type step struct {
	length uint64
	cost   int64
}

const endless = flow.Unlimited

// Costs are for each unit of flow. A byte that runs without leaving a trace costs byteCost.
const (
	byteCost     = 8
	takenCost    = 4 * byteCost
	unlikelyCost = 512 * byteCost
	// vanishCost is for control that enters or leaves where the code shows no edge.
	vanishCost = 4096 * byteCost
	wantedCost = -64 * byteCost
)

// evidence is what is known of a function.
type evidence interface {
	// block and edge append their steps, of which the last is endless.
	block(steps []step, id program.BlockID) []step
	edge(steps []step, id program.BlockID, slot int) []step
}

func (s *Solver) start(p *program.Program, f *program.Graph) {
	s.f = f
	s.findUnlikely(p)
	s.wanted = append(s.wanted[:0], make([]uint64, len(f.Blocks))...)
}

func (s *Solver) round(e evidence) {
	f := s.f
	s.net.Reset(int(into(program.BlockID(len(f.Blocks)))))
	s.blocks = s.blocks[:0]
	s.edges = s.edges[:0]
	const mostSteps = 16
	s.steps = slices.Grow(s.steps, mostSteps)
	s.entries = s.entries[:0]
	s.cases = s.cases[:0]
	steps := s.steps
	for id := range program.BlockID(len(f.Blocks)) {
		b, in := &f.Blocks[id], into(id)
		steps = steps[:0]
		if s.wanted[id] > 0 {
			steps = append(steps, step{s.wanted[id], wantedCost})
		}
		s.blocks = append(s.blocks, s.add(in, in+1, e.block(steps, id), 0))
		var edges [2]arcs
		for slot := range edges {
			if to := edge(b, slot); to != nil {
				edges[slot] = s.add(in+1, into(to.To), e.edge(steps[:0], id, slot), s.edgeCost(id, slot))
			}
		}
		s.edges = append(s.edges, edges)

		entryCost, caseRoom := int64(vanishCost), int64(0)
		if id == 0 || b.RefKinds&program.FromOutside&^program.ByUnwinder != 0 {
			entryCost = 0
		} else if b.RefKinds&program.ByUnwinder != 0 {
			entryCost = unlikelyCost
		}
		if id > 0 && b.RefKinds&(program.ByTable|program.ByPointer|program.ByAddress) != 0 {
			caseRoom = endless
		}
		s.entries = append(s.entries, s.net.Add(outside, in, endless, entryCost))
		s.cases = append(s.cases, s.net.Add(indirectHub, in, caseRoom, takenCost))
		switch {
		case b.Last == isa.IndirectJump:
			s.net.Add(in+1, indirectHub, endless, 0)
			s.net.Add(in+1, outside, endless, unlikelyCost/8) // a tail call
		case b.Exit == program.Stop:
			s.net.Add(in+1, outside, endless, 0)
		default:
			s.net.Add(in+1, outside, endless, vanishCost)
		}
	}
	// Flows that do not balance are still near what was seen.
	s.net.Solve()
	s.Entered = s.Entered[:0]
	s.JumpedTo = s.JumpedTo[:0]
	for id := range f.Blocks {
		b := &f.Blocks[id]
		b.Count = s.sum(s.blocks[id])
		b.Next.Count = s.sum(s.edges[id][next])
		b.Taken.Count = s.sum(s.edges[id][taken])
		s.Entered = append(s.Entered, uint64(s.net.Flow(s.entries[id])))
		s.JumpedTo = append(s.JumpedTo, uint64(s.net.Flow(s.cases[id])))
	}
}

func (s *Solver) add(from, to flow.Node, steps []step, extraCost int64) (added arcs) {
	for i, st := range steps {
		a := s.net.Add(from, to, int64(st.length), st.cost+extraCost)
		added.end = a + 1
		if i == 0 {
			added.first = a
		}
	}
	return added
}

func (s *Solver) sum(all arcs) (total uint64) {
	for a := all.first; a < all.end; a++ {
		total += uint64(s.net.Flow(a))
	}
	return total
}

// edgeCost trusts the compiler, which lets the likelier edge fall through.
func (s *Solver) edgeCost(id program.BlockID, slot int) (cost int64) {
	if to := edge(&s.f.Blocks[id], slot).To; to != program.Outside && s.unlikely[to] && !s.unlikely[id] {
		return unlikelyCost
	}
	if slot == taken {
		return takenCost
	}
	return 0
}
