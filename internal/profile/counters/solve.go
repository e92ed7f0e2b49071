package counters

import "errors"

// solver finds the flows of the edges that have no counter. They form a
// forest. A leaf of it has one such edge, which must carry whatever the leaf's
// other edges leave over; taking that edge away may make its other end a leaf.
//
// Outside is never taken as a leaf, so a run that stopped midway is an error of
// one on the path from there to Outside, and nowhere else.
type solver struct {
	flows []int64 // by edge
	nodes []nodeState
}

// nodeState is all zeros between graphs, so that the work for a graph depends only on its edges.
type nodeState struct {
	surplus int64 // known flow in, less known flow out
	entered int64
	unknown uint32 // how many of its edges are still to be solved
	edges   uint32 // the exclusive or of their numbers, which at a leaf is its one edge
}

// solve completes s.flows, in which the edges to solve have 0.
func (s *solver) solve(g *Graph) error {
	if int(g.Nodes) > len(s.nodes) {
		s.nodes = make([]nodeState, max(int(g.Nodes), 2*len(s.nodes)))
	}
	unknown := 0
	for i, e := range g.Edges {
		if e.How != Solved {
			s.carry(e, s.flows[i])
			continue
		}
		unknown++
		for _, n := range [...]Node{e.From, e.To} {
			s.nodes[n].unknown++
			s.nodes[n].edges ^= uint32(i)
		}
	}
	for _, e := range g.Edges {
		unknown -= s.peel(g, e.From) + s.peel(g, e.To)
	}
	if unknown > 0 {
		return errors.New("the edges without a counter form a cycle")
	}
	return nil
}

// peel solves edges from leaf inwards for as long as it can, and returns how many.
func (s *solver) peel(g *Graph, leaf Node) (solved int) {
	for ; leaf != Outside && s.nodes[leaf].unknown == 1; solved++ {
		i := s.nodes[leaf].edges
		e := g.Edges[i]
		flow, next := s.nodes[leaf].surplus, e.To
		if leaf == e.To {
			flow = -flow
			next = e.From
		}
		s.flows[i] = flow
		s.carry(e, flow)
		s.nodes[leaf].unknown = 0
		s.nodes[next].unknown--
		s.nodes[next].edges ^= i
		leaf = next
	}
	return solved
}

func (s *solver) carry(e Edge, flow int64) {
	s.nodes[e.From].surplus -= flow
	s.nodes[e.To].surplus += flow
	s.nodes[e.To].entered += flow
}

// forget makes s ready for the graph after g.
func (s *solver) forget(g *Graph) {
	for _, e := range g.Edges {
		s.nodes[e.From] = nodeState{}
		s.nodes[e.To] = nodeState{}
	}
}
