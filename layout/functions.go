package layout

import "math"

// Cache-directed sort weighs two kinds of locality.
//
// A call is cheaper the closer its target is to the call site, since the two
// are likelier to share a cache line or a page. It scores count × distance^-¼,
// and a call between unmerged chains is taken to span all the code that ran.
//
// Hot code should also be dense. Think of a small cache of pages: a page that
// holds a share p of all execution is missing from it with probability
// (1-p)^entries. Merging a hot chain with a lukewarm one dilutes its pages, and
// the misses that this adds are charged against the gain in distance.
//
// Chains are merged greedily (see merger.go) by gain per byte of the smaller
// one, so small helpers get the places next to their callers. They are only
// ever joined end to end. The chains that remain are laid out densest first.

const (
	pageSize          = 2048
	missWeight        = 0.25
	maxChainFunctions = 128
)

// OrderFunctions returns the indexes of the functions in the order in which to
// lay them out, found by cache-directed sort: callers lie near their callees,
// and the most executed bytes lie together. Functions that never ran come last,
// in input order.
func OrderFunctions(functions []Node, calls []Call) []int {
	mem := new(memory)
	weight := weights(mem, functions, len(calls), func(i int) (int, int, uint64) {
		return calls[i].From, calls[i].To, calls[i].Count
	})
	s := newFunctionSorter(mem, functions, calls, weight)
	s.run(s)

	var chains []ranked
	for _, c := range s.chain {
		if c.length > 0 {
			chains = append(chains, ranked{c.density(), c.first})
		}
	}
	sortDensestFirst(chains)
	order := make([]int, 0, len(functions))
	for _, c := range chains {
		for f := c.first; f != none; f = s.function[f].next {
			order = append(order, int(f))
		}
	}
	return appendCold(order, weight)
}

type callSite struct {
	from, to int32
	offset   int64
	count    float64
}

type placedFunction struct {
	start       int64 // within its chain
	chain, next int32
}

type functionChain struct {
	mass
	misses              float64
	first, last, length int32 // length is zero if the chain is gone or never ran
}

type functionSorter struct {
	merger
	sites       []callSite
	function    []placedFunction
	chain       []functionChain
	leader      []int32 // for each link, the chain that is better put first
	total       mass
	farNearness float64 // of a call between chains
}

func newFunctionSorter(mem *memory, functions []Node, calls []Call, weight []float64) *functionSorter {
	s := &functionSorter{
		sites:    make([]callSite, 0, len(calls)),
		function: make([]placedFunction, len(functions)),
		chain:    make([]functionChain, len(functions)),
	}
	for i, f := range functions {
		if weight[i] > 0 {
			id := int32(i)
			s.function[i] = placedFunction{chain: id, next: none}
			s.chain[i] = functionChain{mass: mass{weight[i], f.size()}, first: id, last: id, length: 1}
			s.total = s.total.plus(s.chain[i].mass)
		}
	}
	for i := range s.chain {
		if c := &s.chain[i]; c.length > 0 {
			c.misses = s.misses(c.mass)
		}
	}
	s.farNearness = nearness(s.total.size)
	for _, c := range calls {
		if taken(functions, c.From, c.To, c.Count) && c.From != c.To {
			offset := min(c.Offset, uint64(functions[c.From].size()))
			s.sites = append(s.sites, callSite{int32(c.From), int32(c.To), int64(offset), float64(c.Count)})
		}
	}
	s.merger = newMerger(mem, len(functions), len(s.sites), func(i int) (int32, int32) {
		return s.sites[i].from, s.sites[i].to
	})
	s.leader = make([]int32, len(s.links))
	return s
}

// nearness is distance^-¼, kept finite at zero.
func nearness(distance int64) float64 {
	return 1 / math.Sqrt(math.Sqrt(max(math.Abs(float64(distance)), 0.1)))
}

// misses estimates how often code misses a cache of sixteen pages.
func (s *functionSorter) misses(m mass) float64 {
	p := max(0, 1-m.density()*pageSize/s.total.weight)
	p *= p
	p *= p
	p *= p
	p *= p
	return float64(m.weight * p)
}

func (s *functionSorter) price(link, a, b int32) float64 {
	x, y := &s.chain[a], &s.chain[b]
	if x.length+y.length > maxChainFunctions {
		return 0
	}
	var aFirst, bFirst float64
	for e := s.links[link].first; e != none; e = s.nextEdge[e] {
		site := &s.sites[e]
		from := &s.function[site.from]
		span := s.function[site.to].start - from.start - site.offset // from a to b
		if from.chain == b {
			span = -span
		}
		aFirst += float64(site.count * (nearness(span+x.size) - s.farNearness))
		bFirst += float64(site.count * (nearness(span-y.size) - s.farNearness))
		s.effort -= callEffort
	}
	s.leader[link] = a
	if bFirst > aFirst || bFirst == aFirst && y.first < x.first {
		s.leader[link] = b
	}
	saved := x.misses + y.misses - s.misses(x.plus(y.mass))
	return (max(aFirst, bFirst) + float64(missWeight*saved)) / float64(min(x.size, y.size))
}

// callEffort is the cost of pricing a call, in steps of the merger's effort.
const callEffort = 50

func (s *functionSorter) merge(link, kept, gone int32) {
	x, y := s.chain[kept], s.chain[gone]
	for f := y.first; f != none; f = s.function[f].next {
		s.function[f].chain = kept
	}
	if s.leader[link] == gone {
		x, y = y, x
	}
	for f := y.first; f != none; f = s.function[f].next {
		s.function[f].start += x.size
	}
	s.function[x.last].next = y.first
	sum := x.plus(y.mass)
	s.chain[kept] = functionChain{sum, s.misses(sum), x.first, y.last, x.length + y.length}
	s.chain[gone] = functionChain{}
}
