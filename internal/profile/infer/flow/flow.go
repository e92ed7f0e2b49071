// Package flow finds a circulation of least cost in a network.
//
// Every arc of negative cost starts full, which is the cheapest state but leaves
// some nodes with too much and others with too little. Each surplus is then sent
// along a shortest path to the nearest shortage. Potentials keep all costs that a
// search sees from being negative, so Dijkstra's algorithm serves, and since it
// stops at the first shortage, most searches stay local.
package flow

import "math"

// Node is a number below the one given to Reset.
type Node int32

// Arc names an arc of a network.
type Arc int32

// Unlimited is the capacity of an arc that has none. Its cost must not be negative.
const Unlimited = math.MaxInt64 / 2

// half is one direction of an arc. Those at 2i and 2i+1 are each other's reverse.
type half struct {
	room, cost int64
	to         Node
	next       int32 // among those that leave the same node, or -1
}

type node struct {
	surplus, potential, distance int64
	first, via                   int32
	search                       uint32 // the last one that reached it
}

// Network is reused from one problem to the next. The zero value needs a Reset.
type Network struct {
	nodes   []node
	halves  []half
	queue   queue
	settled []Node
	search  uint32
	steps   int
}

// Reset removes all arcs, and sets the number of nodes.
func (n *Network) Reset(nodes int) {
	n.nodes = n.nodes[:0]
	n.halves = n.halves[:0]
	n.search = 0
	n.steps = 0
	for range nodes {
		n.nodes = append(n.nodes, node{first: -1})
	}
}

// Add adds an arc, with its cost for each unit of flow.
func (n *Network) Add(from, to Node, capacity, cost int64) Arc {
	at := int32(len(n.halves))
	n.halves = append(n.halves, half{capacity, cost, to, n.nodes[from].first})
	n.nodes[from].first = at
	n.halves = append(n.halves, half{0, -cost, from, n.nodes[to].first})
	n.nodes[to].first = at + 1
	if cost < 0 {
		n.push(at, capacity)
	}
	return Arc(at / 2)
}

// Flow returns what an arc carries.
func (n *Network) Flow(a Arc) int64 { return n.halves[2*a+1].room }

func (n *Network) push(h int32, amount int64) {
	n.halves[h].room -= amount
	n.halves[h^1].room += amount
	n.nodes[n.halves[h].to].surplus += amount
	n.nodes[n.halves[h^1].to].surplus -= amount
}

// The work on one network is bounded, so that it grows no faster than the network.
const (
	baseSteps    = 1 << 22
	stepsPerHalf = 256
)

// Solve balances all nodes at the least cost. If that takes too long it reports
// false, and leaves flows that are within their capacities but do not all balance.
func (n *Network) Solve() bool {
	for from := range Node(len(n.nodes)) {
		for n.nodes[from].surplus > 0 {
			if n.steps > baseSteps+stepsPerHalf*len(n.halves) {
				return false
			}
			to := n.nearestShortage(from)
			amount := min(n.nodes[from].surplus, -n.nodes[to].surplus)
			for v := to; v != from; v = n.halves[n.nodes[v].via^1].to {
				amount = min(amount, n.halves[n.nodes[v].via].room)
			}
			for v := to; v != from; v = n.halves[n.nodes[v].via^1].to {
				n.push(n.nodes[v].via, amount)
			}
		}
	}
	return true
}

// nearestShortage leaves the path in the nodes' via. There is one, as whatever made a surplus can be undone.
func (n *Network) nearestShortage(from Node) Node {
	n.search++
	n.nodes[from].search = n.search
	n.nodes[from].distance = 0
	n.queue = append(n.queue[:0], entry{0, from})
	n.settled = n.settled[:0]
	for {
		nearest := n.queue.pop()
		v := &n.nodes[nearest.node]
		if nearest.distance > v.distance {
			continue
		}
		if v.surplus < 0 {
			for _, s := range n.settled {
				n.nodes[s].potential += n.nodes[s].distance - v.distance
			}
			return nearest.node
		}
		n.settled = append(n.settled, nearest.node)
		for at := v.first; at >= 0; at = n.halves[at].next {
			h := &n.halves[at]
			n.steps++
			if h.room == 0 {
				continue
			}
			w := &n.nodes[h.to]
			if distance := v.distance + h.cost + v.potential - w.potential; w.search != n.search || distance < w.distance {
				w.search = n.search
				w.distance = distance
				w.via = at
				n.queue.push(entry{distance, h.to})
			}
		}
	}
}
