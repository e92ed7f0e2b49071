package export

// Counts of edges do not say what one call cost, so that is estimated as gprof
// does: every call of a function costs the same. Functions that call each other
// in a cycle are taken as one, whose cost is shared by the calls that enter it.
// A call within a cycle gets its share of what the callee spent without going
// round again. Tarjan's algorithm finds the cycles, callees first.

// estimator finds the cost of calls, with all that their callees call.
type estimator struct {
	states map[*node]*state
	stack  []*node
}

type state struct {
	order, lowest int
	cycle         *cycle // nil while it is on the stack
	// cost is its own, and that of its calls that leave its cycle.
	cost, entries uint64
}

// cycle is a strongly connected component, which is most often one function.
type cycle struct{ cost, entries uint64 }

func estimate(g *graph) *estimator {
	e := &estimator{states: make(map[*node]*state, len(g.nodes))}
	for _, n := range g.nodes {
		if e.states[n] == nil {
			e.visit(n)
		}
	}
	return e
}

func (e *estimator) visit(n *node) {
	s := &state{order: len(e.states), lowest: len(e.states), cost: n.self, entries: n.entries()}
	e.states[n] = s
	depth := len(e.stack)
	e.stack = append(e.stack, n)
	for _, c := range n.out {
		if c.callee == nil {
			continue
		}
		if e.states[c.callee] == nil {
			e.visit(c.callee)
		}
		if callee := e.states[c.callee]; callee.cycle == nil {
			s.lowest = min(s.lowest, callee.lowest)
		} else {
			s.cost += e.costOf(c)
		}
	}
	if s.lowest == s.order {
		e.close(e.stack[depth:])
		e.stack = e.stack[:depth]
	}
}

func (e *estimator) close(members []*node) {
	whole := new(cycle)
	for _, n := range members {
		e.states[n].cycle = whole
	}
	for _, n := range members {
		whole.cost += e.states[n].cost
		whole.entries += n.unseen
		for _, c := range n.in {
			if caller := e.states[c.caller]; caller == nil || caller.cycle != whole {
				whole.entries += c.count
			}
		}
	}
}

// costOf is the estimate for all runs of a call. Its caller may be nil.
func (e *estimator) costOf(c *call) uint64 {
	if c.callee == nil || c.callee == c.caller {
		return 0
	}
	callee := e.states[c.callee]
	if caller := e.states[c.caller]; caller != nil && caller.cycle == callee.cycle {
		return share(callee.cost, c.count, callee.entries)
	}
	return share(callee.cycle.cost, c.count, callee.cycle.entries)
}
