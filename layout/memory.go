package layout

import "sync"

// memory holds the arrays of one ordering. A program has thousands of small
// functions, so allocating them anew would take a third of the time.
type memory struct {
	bools  slab[bool]
	ints   slab[int]
	int32s slab[int32]
	int64s slab[int64]
	floats slab[float64]

	runs       slab[run]
	arcs       slab[arc]
	traffic    slab[traffic]
	links      slab[link]
	chainLinks slab[chainLinks]
	offers     slab[offer]
	placedRuns slab[placedRun]
	runChains  slab[runChain]
	splices    slab[splice]
}

var memories = sync.Pool{New: func() any { return new(memory) }}

// release ends the life of all arrays, and keeps their memory for another ordering.
func (m *memory) release() {
	for _, s := range [...]interface{ reset() }{&m.bools, &m.ints, &m.int32s, &m.int64s, &m.floats,
		&m.runs, &m.arcs, &m.traffic, &m.links, &m.chainLinks, &m.offers, &m.placedRuns, &m.runChains, &m.splices} {
		s.reset()
	}
	memories.Put(m)
}

// A slab hands out parts of one array.
type slab[T any] struct{ used []T }

// maxSlabPart keeps the arrays of a rare large graph from staying in memory.
const maxSlabPart = 2048

// take returns n zeros.
func (s *slab[T]) take(n int) []T {
	if n > maxSlabPart {
		return make([]T, n)
	}
	if cap(s.used)-len(s.used) < n {
		s.used = make([]T, 0, max(n, 2*cap(s.used)))
	}
	start := len(s.used)
	s.used = s.used[:start+n]
	part := s.used[start : start+n : start+n]
	clear(part)
	return part
}

// filled returns n copies of a value.
func (s *slab[T]) filled(n int, value T) []T {
	part := s.take(n)
	for i := range part {
		part[i] = value
	}
	return part
}

func (s *slab[T]) reset() { s.used = s.used[:0] }
