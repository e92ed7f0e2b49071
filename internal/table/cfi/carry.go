// Package cfi makes the unwind rules of moved code, for .eh_frame and
// .debug_frame.
//
// An FDE's program is run to get the full set of rules at each address; those
// are carried through the address map and encoded again as differences. Call
// sites are carried the same way. A fragment needs one FDE for each run of code
// whose old FDEs agree on their CIE and their exception types, which is usually
// all of it, and none where there was none.
package cfi

import (
	"fmt"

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
		frames[i], err = w.framesFor(out.Map, f)
		if err != nil {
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
	return t.carriedFrames(m, f)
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
		alone := addrmap.Fragment{OutRange: own.OutRange(), Owner: own.In}
		alone.SetSpans([]addrmap.Span{own})
		carried, err := t.carriedFrames(m, &alone)
		if err != nil {
			return nil, err
		}
		frames = append(frames, carried...)
	}
	return frames, nil
}

// carriedFrames builds the FDEs of a fragment span by span.
func (t *worker) carriedFrames(m *addrmap.Map, f *addrmap.Fragment) ([]Frame, error) {
	finder := &t.finder
	finder.reset(t.Carrier)
	var frames []Frame
	var open *frameBuilder
	finish := func() {
		if open != nil && finder.err == nil {
			open.Program = open.encoder.Program()
			frames = append(frames, open.Frame)
			finder.err = open.encoder.Err()
		}
		open = nil
	}
	// Most spans lie within the rules of the one before, and at most lower the stack pointer.
	changes := func(yield func(addrmap.Span) bool) {
		var s addrmap.Span
		for i := range f.SpanCount() {
			f.Unpack(i, &s)
			switch {
			case s.OutSize == 0:
			case open != nil && finder.holdsThrough(&s):
				open.extend(s.OutRange(), t.stateIn(&s, finder.found.state), finder.found.site != nil)
			case !yield(s):
				return
			}
		}
	}
	for stretch := range addrmap.Carry(changes, finder.at) {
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
		stretch.Value.state = t.stateIn(&stretch.Span, stretch.Value.state)
		open.add(m, &stretch)
	}
	finish()
	return frames, finder.err
}

// stateIn returns the rules in a span, given those of the input at its place.
func (t *worker) stateIn(s *addrmap.Span, state *unwind.State) *unwind.State {
	if s.Kind != addrmap.Copied {
		state = state.Before(s.In)
	}
	return t.finder.store.Lowered(state, t.stackPointer, int64(s.Depth))
}
