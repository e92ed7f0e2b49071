package cfi

import (
	"math"
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/format/unwind"
)

// source is an old FDE with its rules and its exception table.
type source struct {
	*unwind.FDE
	rows []unwind.Row
	lsda *unwind.LSDA
}

// rules is what holds at one address of the input.
type rules struct {
	source *source // nil where no FDE covers the code
	state  *unwind.State
	site   *unwind.CallSite
}

// ruleFinder looks up the rules for the code of one function.
type ruleFinder struct {
	*Carrier
	store   unwind.Store
	sources map[int]*source
	last    *source
	// found is the last answer, which holds over valid.
	found rules
	valid addr.Range
	err   error
}

func (r *ruleFinder) reset(t *Carrier) {
	r.store.Reset()
	clear(r.sources)
	if r.sources == nil {
		r.sources = map[int]*source{}
	}
	*r = ruleFinder{Carrier: t, store: r.store, sources: r.sources}
}

func (r *ruleFinder) at(a addr.In) (found rules, until addr.In) {
	if !r.valid.Contains(a) {
		r.found, until = r.search(a)
		r.valid = addr.Range{Start: a, End: until}
	}
	return r.found, r.valid.End
}

// holdsThrough reports whether the last answer covers all of a span.
func (r *ruleFinder) holdsThrough(s *addrmap.Span) bool {
	return r.valid.Contains(s.In) && (s.Kind != addrmap.Copied || s.InRange().End <= r.valid.End)
}

func (r *ruleFinder) search(a addr.In) (found rules, until addr.In) {
	if r.last == nil || !r.last.Contains(a) {
		rank := r.Index.Rank(a)
		if rank < 0 || !r.FDEs[r.Index.Item(rank)].Contains(a) {
			if rank+1 < r.Index.Len() {
				return rules{}, r.FDEs[r.Index.Item(rank+1)].Start
			}
			return rules{}, math.MaxUint64
		}
		r.last = r.load(r.Index.Item(rank))
		if r.err != nil {
			r.last = nil
			return rules{}, math.MaxUint64
		}
	}
	s := r.last
	next := sort.Search(len(s.rows), func(i int) bool { return s.rows[i].Start > a })
	found, until = rules{source: s, state: s.rows[next-1].State}, s.End
	if next < len(s.rows) {
		until = s.rows[next].Start
	}
	if s.lsda == nil {
		return found, until
	}
	sites := s.lsda.Sites
	switch i := sort.Search(len(sites), func(i int) bool { return sites[i].End > a }); {
	case i == len(sites):
	case sites[i].Start <= a:
		found.site = &sites[i]
		until = min(until, sites[i].End)
	default:
		until = min(until, sites[i].Start)
	}
	return found, until
}

func (r *ruleFinder) load(i int) *source {
	if r.sources[i] == nil && r.err == nil {
		s := &source{FDE: &r.FDEs[i]}
		s.rows, r.err = r.store.Rows(s.FDE)
		if r.err == nil && s.LSDA != 0 {
			s.lsda, r.err = r.LSDA(s.FDE)
		}
		r.sources[i] = s
	}
	return r.sources[i]
}
