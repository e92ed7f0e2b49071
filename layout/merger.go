package layout

import "math/bits"

// Both algorithms are greedy in the same way. Every node starts as a chain of
// its own. All edges between two chains form one link, whose gain is what the
// best way to merge the two would earn. The link of highest gain is merged,
// and so on until nothing gains.
//
// Pricing every link of a chain after each of its merges would be quadratic
// around a hub. But a chain that grows mostly becomes harder to get close to,
// so an old gain is a fair upper bound: a link is priced again only when it
// reaches the top of the queue, or when it is handed to another chain.
// A few sweeps at the end pick up links that have become worth merging.
//
// The chain with fewer links hands them to the other, and a hash table finds
// the link between two chains, so a merge never walks the links of a hub.

// A model gives meaning to the merger's chains, which are named after one of
// their nodes, and to its edges.
type model interface {
	// price returns the gain of merging chains a and b, which link joins.
	price(link, a, b int32) float64
	// merge moves chain gone into chain kept, in the way that price last found.
	merge(link, kept, gone int32)
}

const (
	minGain = 1e-8
	sweeps  = 4
	// Pricing may take baseEffort steps and effortPerEdge more for each edge.
	// After that it cuts corners. A step is about one edge looked at.
	baseEffort    = 1 << 20
	effortPerEdge = 400
)

type link struct {
	chain        [2]int32 // none once the link is gone
	nextOfChain  [2]int32 // next end in the list of each chain; an end is 2×link + side
	first, last  int32    // its edges, listed through merger.nextEdge
	nextInBucket int32
	pricedAt     int32
}

type chainLinks struct {
	firstEnd  int32
	count     int32 // includes some links that are gone
	changedAt int32
}

type merger struct {
	links    []link
	chains   []chainLinks
	nextEdge []int32
	buckets  []int32
	queue    queue
	open     span  // the chains that may merge for now
	clock    int32 // number of merges so far
	effort   int64 // steps left; models subtract from it
}

// newMerger links the nodes by edges, none of which may join a node to itself.
func newMerger(mem *memory, nodes, edges int, ends func(edge int) (from, to int32)) merger {
	m := merger{
		links:    mem.links.take(edges)[:0],
		chains:   mem.chainLinks.take(nodes),
		nextEdge: mem.int32s.filled(edges, none),
		buckets:  mem.int32s.filled(1<<bits.Len(uint(edges)), none),
		effort:   baseEffort + effortPerEdge*int64(edges),
	}
	for i := range m.chains {
		m.chains[i].firstEnd = none
	}
	for e := range int32(edges) {
		a, b := ends(int(e))
		if l := m.find(a, b); l != none {
			m.addEdges(l, e, e)
			continue
		}
		l := int32(len(m.links))
		m.links = append(m.links, link{first: e, last: e, pricedAt: none})
		m.attach(2*l, a)
		m.attach(2*l+1, b)
		m.index(l)
	}
	m.queue = newQueue(mem, len(m.links))
	return m
}

// run merges chains until nothing gains.
func (m *merger) run(model model) {
	m.runWithin(model, span{0, int32(len(m.chains))}, span{0, int32(len(m.links))})
}

// A span is the indexes from first up to end.
type span struct{ first, end int32 }

func (s span) has(i int32) bool { return s.first <= i && i < s.end }

// runWithin is run for only some nodes, given a span that holds the links between them.
func (m *merger) runWithin(model model, nodes, links span) {
	m.open = nodes
	for range sweeps {
		for l := links.first; l < links.end; l++ {
			if m.links[l].chain[0] != none && m.stale(l) {
				m.reprice(model, l)
			}
		}
		if len(m.queue.offers) == 0 {
			return
		}
		for len(m.queue.offers) > 0 {
			l := m.queue.offers[0].link
			// With no effort left, a link that still gains is taken whatever its new rank.
			if !m.stale(l) || m.reprice(model, l) && m.effort <= 0 {
				m.contract(model, l)
			}
		}
	}
}

func (m *merger) stale(l int32) bool {
	k := &m.links[l]
	return k.pricedAt < max(m.chains[k.chain[0]].changedAt, m.chains[k.chain[1]].changedAt)
}

// reprice brings the offer of a link up to date and reports whether it gains.
func (m *merger) reprice(model model, l int32) bool {
	k := &m.links[l]
	if !m.open.has(k.chain[0]) || !m.open.has(k.chain[1]) {
		return false
	}
	k.pricedAt = m.clock
	gain := model.price(l, k.chain[0], k.chain[1])
	if gain <= minGain {
		m.queue.remove(l)
		return false
	}
	m.queue.set(offer{gain, l})
	return true
}

// contract merges the two chains of a link.
func (m *merger) contract(model model, l int32) {
	kept, gone := m.links[l].chain[0], m.links[l].chain[1]
	if m.chains[kept].count < m.chains[gone].count {
		kept, gone = gone, kept
	}
	model.merge(l, kept, gone)
	m.unindex(l)
	m.drop(l)
	m.clock++
	m.chains[kept].changedAt = m.clock

	for next := m.chains[gone].firstEnd; next != none; {
		end := next
		moved, k := end/2, &m.links[end/2]
		next = k.nextOfChain[end%2]
		other := k.chain[1-end%2]
		if other == none {
			continue
		}
		m.unindex(moved)
		heir := m.find(kept, other)
		if heir == none {
			heir = moved
			m.attach(end, kept)
			m.index(moved)
		} else {
			m.addEdges(heir, k.first, k.last)
			m.drop(moved)
		}
		if m.effort > 0 {
			m.reprice(model, heir)
		}
	}
}

func (m *merger) addEdges(l, first, last int32) {
	m.nextEdge[m.links[l].last] = first
	m.links[l].last = last
}

func (m *merger) attach(end, chain int32) {
	k, c := &m.links[end/2], &m.chains[chain]
	k.chain[end%2], k.nextOfChain[end%2] = chain, c.firstEnd
	c.firstEnd = end
	c.count++
}

func (m *merger) drop(l int32) {
	m.links[l].chain = [2]int32{none, none}
	m.queue.remove(l)
}

func (m *merger) bucket(a, b int32) *int32 {
	const goldenRatio = 0x9e3779b97f4a7c15
	hash := (uint64(min(a, b))<<32 | uint64(max(a, b))) * goldenRatio
	i, _ := bits.Mul64((hash^hash>>32)*goldenRatio, uint64(len(m.buckets)))
	return &m.buckets[i]
}

// find returns the link between two chains, or none.
func (m *merger) find(a, b int32) int32 {
	l := *m.bucket(a, b)
	for l != none && m.links[l].chain != [2]int32{a, b} && m.links[l].chain != [2]int32{b, a} {
		l = m.links[l].nextInBucket
	}
	return l
}

func (m *merger) index(l int32) {
	k := &m.links[l]
	head := m.bucket(k.chain[0], k.chain[1])
	k.nextInBucket = *head
	*head = l
}

func (m *merger) unindex(l int32) {
	k := &m.links[l]
	p := m.bucket(k.chain[0], k.chain[1])
	for *p != l {
		p = &m.links[*p].nextInBucket
	}
	*p = k.nextInBucket
}
