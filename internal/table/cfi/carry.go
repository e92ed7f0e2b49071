// Package cfi makes the unwind rules of moved code, for .eh_frame and
// .debug_frame.
//
// An FDE's program is run to get the full set of
// rules at each address; those are carried through the address map and encoded
// again as differences. Call sites are carried the same way. A fragment needs
// one FDE for each run of code whose old FDEs agree on their CIE and their
// exception types, which is usually all of it, and none where there was none.
package cfi

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/format/unwind"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/table"
)

// Frame is an FDE for moved code.
type Frame struct {
	unwind.OutFDE
	// HasLSDA says that it needs a new exception table, made of these.
	HasLSDA bool
	Sites   []unwind.OutCallSite
	Actions *unwind.Actions
}

// Carrier holds the FDEs of the input that cover code.
type Carrier struct {
	FDEs []unwind.FDE
	// Index finds them by address.
	Index addr.Index
	// LSDA returns the exception table of an FDE that has one.
	LSDA func(*unwind.FDE) (*unwind.LSDA, error)
	// OwnBase tells the FDEs whose landing pads are not relative to their start. It may be nil.
	OwnBase []bool

	stackPointer uint64
}

// Carry returns the FDEs of each fragment.
func (t Carrier) Carry(out *table.Output) ([][]Frame, error) {
	t.stackPointer = out.Program.Arch.StackPointer()
	frames := make([][]Frame, len(out.Map.Fragments))
	return frames, parallel.EachWith(out.Pool, len(frames), func(w *worker, i int) (err error) {
		w.Carrier = &t
		f := &out.Map.Fragments[i]
		if frames[i], err = w.framesFor(out.Map, f); err != nil {
			return fmt.Errorf("unwind rules of %s: %w", out.Program.Describe(f.Owner), err)
		}
		return nil
	})
}

// worker carries one fragment after another, reusing its buffers.
type worker struct {
	*Carrier
	finder  ruleFinder
	builder frameBuilder
}

// framesFor returns the FDEs of a fragment.
func (t *worker) framesFor(m *addrmap.Map, f *addrmap.Fragment) ([]Frame, error) {
	if f.Whole {
		return t.shiftedFrames(m, f.Span(0))
	}
	return t.carriedFrames(m, f.Spans)
}

// shiftedFrames returns the FDEs of code that moved as it was.
func (t *worker) shiftedFrames(m *addrmap.Map, span addrmap.Span) ([]Frame, error) {
	var frames []Frame
	for rank := t.Index.Rank(span.In-1) + 1; rank < t.Index.Len(); rank++ {
		i := t.Index.Item(rank)
		fde := &t.FDEs[i]
		if !span.InRange().Contains(fde.Start) {
			break
		}
		size := uint32(min(fde.End, span.InRange().End) - fde.Start)
		own := addrmap.Span{In: fde.Start, Out: m.Exact(fde.Start), InSize: size, OutSize: size}
		if t.OwnBase == nil || !t.OwnBase[i] {
			frames = append(frames, Frame{OutFDE: unwind.OutFDE{Range: own.OutRange(), CIE: fde.CIE, LSDA: fde.LSDA.Unmoved(), Program: fde.Program}})
			continue
		}
		carried, err := t.carriedFrames(m, slices.Values([]addrmap.Span{own}))
		if err != nil {
			return nil, err
		}
		frames = append(frames, carried...)
	}
	return frames, nil
}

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
	r.Carrier, r.last, r.valid, r.err = t, nil, addr.Range{}, nil
}

func (r *ruleFinder) at(a addr.In) (found rules, until addr.In) {
	if !r.valid.Contains(a) {
		r.found, until = r.search(a)
		r.valid = addr.Range{Start: a, End: until}
	}
	return r.found, r.valid.End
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
		if s.rows, r.err = r.store.Rows(s.FDE); r.err == nil && s.LSDA != 0 {
			s.lsda, r.err = r.LSDA(s.FDE)
		}
		r.sources[i] = s
	}
	return r.sources[i]
}

// carriedFrames builds the FDEs for the output of the spans.
func (t *worker) carriedFrames(m *addrmap.Map, spans iter.Seq[addrmap.Span]) ([]Frame, error) {
	finder := &t.finder
	finder.reset(t.Carrier)
	var frames []Frame
	var open *frameBuilder
	finish := func() {
		if open != nil && finder.err == nil {
			open.Program = open.encoder.Program()
			frames, finder.err = append(frames, open.Frame), open.encoder.Err()
		}
		open = nil
	}
	for stretch := range addrmap.Carry(spans, finder.at) {
		from := stretch.Value.source
		if open != nil && (from == nil || !open.admit(from)) {
			finish()
		}
		if from == nil {
			continue
		}
		if open == nil {
			open = &t.builder
			open.begin(from, stretch.Start)
		}
		if stretch.Span.Kind != addrmap.Copied {
			stretch.Value.state = stretch.Value.state.Before(stretch.Span.In)
		}
		stretch.Value.state = finder.store.Lowered(stretch.Value.state, t.stackPointer, int64(stretch.Span.Depth))
		open.add(m, &stretch)
	}
	finish()
	return frames, finder.err
}

// frameBuilder makes one FDE.
type frameBuilder struct {
	Frame
	encoder  unwind.Encoder
	admitted map[*source]bool
	last     *source
}

func (b *frameBuilder) begin(first *source, start addr.Out) {
	b.Frame, b.admitted, b.last = Frame{}, nil, first
	b.encoder.Reset(first.CIE)
	b.Range.Start, b.CIE, b.HasLSDA = start, first.CIE, first.lsda != nil
	if b.HasLSDA {
		b.Actions = first.lsda.Actions
	}
}

// admit reports whether code from another old FDE can go into this one.
func (b *frameBuilder) admit(s *source) bool {
	if s == b.last || b.admitted[s] {
		return true
	}
	if s.CIE != b.CIE || b.HasLSDA != (s.lsda != nil) {
		return false
	}
	if b.HasLSDA {
		merged, ok := b.Actions.Merge(s.lsda.Actions)
		if !ok {
			return false
		}
		b.Actions = merged
	}
	if b.admitted == nil {
		b.admitted = map[*source]bool{}
	}
	b.admitted[s] = true
	return true
}

func (b *frameBuilder) add(m *addrmap.Map, stretch *addrmap.Stretch[rules]) {
	b.Range.End = stretch.End
	b.encoder.Set(uint64(stretch.Start-b.Range.Start), stretch.Value.state)
	old := stretch.Value.site
	if old == nil {
		return
	}
	site := unwind.OutCallSite{Range: stretch.OutRange, Action: old.Action}
	if old.Pad != 0 {
		site.Pad = m.Entry(old.Pad)
	}
	if n := len(b.Sites) - 1; n >= 0 && b.Sites[n].Range.End == stretch.Start && b.Sites[n].Pad == site.Pad && b.Sites[n].Action == site.Action {
		b.Sites[n].Range.End = stretch.End
	} else {
		b.Sites = append(b.Sites, site)
	}
}
