package user

import (
	"debug/elf"
	"fmt"
	"iter"
	"math"
	"slices"
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/image"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/table"
	"github.com/gobolt/gobolt/internal/unwind"
)

// Unwind rules after a move. An FDE's program is run to get the full set of
// rules at each address; those are carried through the address map and encoded
// again as differences. Call sites are carried the same way. A fragment needs
// one FDE for each run of code whose old FDEs agree on their CIE and their
// exception types, which is usually all of it, and none where there was none.

// newFrame is an FDE for moved code.
type newFrame struct {
	unwind.OutFDE
	// hasLSDA says that it needs a new exception table, made of these.
	hasLSDA bool
	sites   []unwind.OutCallSite
	actions *unwind.Actions
}

// Write implements table.Table.
func (t *Frames) Write(out *table.Output) error {
	if t.section == nil {
		return nil
	}
	t.stackPointer = out.Program.Arch.StackPointer()
	frames := make([][]newFrame, len(out.Map.Fragments))
	err := parallel.EachWith(out.Pool, len(frames), func(_ *struct{}, i int) (err error) {
		f := &out.Map.Fragments[i]
		if frames[i], err = t.framesFor(out.Map, f); err != nil {
			return fmt.Errorf("unwind rules of %s: %w", out.Program.Describe(f.Owner), err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	fdes := make([]unwind.OutFDE, 0, len(t.fdes)+len(frames))
	for i := range t.fdes {
		if fde := &t.fdes[i]; !out.Map.IsVacated(fde.Start) {
			fdes = append(fdes, unwind.OutFDE{Range: fde.Unmoved(), CIE: fde.CIE, LSDA: fde.LSDA.Unmoved(), Program: fde.Program})
		}
	}
	if fdes, err = writeLSDAs(out, fdes, frames); err != nil {
		return err
	}
	movePersonalities(out.Map, fdes)
	fdes = append(fdes, out.Frames...)
	t.retire(out)
	return writeFrameSections(out, fdes)
}

// writeLSDAs writes the new exception tables, and appends the new frames to fdes.
func writeLSDAs(out *table.Output, fdes []unwind.OutFDE, frames [][]newFrame) (_ []unwind.OutFDE, err error) {
	s := &image.Section{Name: out.FreshName(".gcc_except_table.gobolt"), Type: elf.SHT_PROGBITS, Align: 4}
	at := out.Next(s.Flags, s.Align)
	for _, ofFragment := range frames {
		for _, frame := range ofFragment {
			if frame.hasLSDA {
				frame.LSDA = at + addr.Out(len(s.Data))
				if s.Data, err = unwind.AppendLSDA(s.Data, at, frame.Range, frame.sites, frame.actions); err != nil {
					return nil, err
				}
			}
			fdes = append(fdes, frame.OutFDE)
		}
	}
	if len(s.Data) > 0 {
		out.Load(s)
	}
	return fdes, nil
}

func movePersonalities(m *addrmap.Map, fdes []unwind.OutFDE) {
	moved := map[*unwind.CIE]*unwind.CIE{}
	for i := range fdes {
		old := fdes[i].CIE
		if moved[old] == nil {
			cie := *old
			cie.Personality = addr.In(m.Pointer(old.Personality))
			moved[old] = &cie
		}
		fdes[i].CIE = moved[old]
	}
}

// retire removes the old tables. Static programs register .eh_frame by its
// address, so there it stays, but empty: the unwinder then finds the new one
// through the program headers.
func (t *Frames) retire(out *table.Output) {
	for _, s := range out.File.LoadedSections() {
		if s != t.section && s.Name != ".eh_frame_hdr" {
			continue
		}
		out.Drop(s)
		old := out.Of(s)
		if clear(old.Data); out.Program.IsNamed(s) {
			old.Name, old.Type, old.Dropped = out.FreshName(".gobolt.org"+s.Name), elf.SHT_PROGBITS, false
		}
	}
}

func writeFrameSections(out *table.Output, fdes []unwind.OutFDE) error {
	frame := &image.Section{Name: ".eh_frame", Type: elf.SHT_PROGBITS, Align: 8}
	header := &image.Section{Name: ".eh_frame_hdr", Type: elf.SHT_PROGBITS, Align: 4}
	data, index, err := unwind.Encode(out.Next(frame.Flags, frame.Align), fdes)
	if err != nil {
		return err
	}
	frame.Data = data
	out.Load(frame)
	if header.Data, err = unwind.EncodeHeader(out.Next(header.Flags, header.Align), frame.Addr, index); err != nil {
		return err
	}
	out.Load(header)
	out.Describe(elf.PT_GNU_EH_FRAME, header)
	return nil
}

// framesFor returns the FDEs of a fragment.
func (t *Frames) framesFor(m *addrmap.Map, f *addrmap.Fragment) ([]newFrame, error) {
	if f.Whole {
		return t.shiftedFrames(m, f.Span(0))
	}
	return t.carriedFrames(m, f.Spans)
}

// shiftedFrames returns the FDEs of code that moved as it was.
func (t *Frames) shiftedFrames(m *addrmap.Map, span addrmap.Span) ([]newFrame, error) {
	var frames []newFrame
	for rank := t.index.Rank(span.In-1) + 1; rank < t.index.Len(); rank++ {
		i := t.index.Item(rank)
		fde := &t.fdes[i]
		if !span.InRange().Contains(fde.Start) {
			break
		}
		size := uint32(min(fde.End, span.InRange().End) - fde.Start)
		own := addrmap.Span{In: fde.Start, Out: m.Exact(fde.Start), InSize: size, OutSize: size}
		if !t.ownBase[i] {
			frames = append(frames, newFrame{OutFDE: unwind.OutFDE{Range: own.OutRange(), CIE: fde.CIE, LSDA: fde.LSDA.Unmoved(), Program: fde.Program}})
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
	*Frames
	sources map[int]*source
	last    *source
	err     error
}

func (r *ruleFinder) at(a addr.In) (found rules, until addr.In) {
	if r.last == nil || !r.last.Contains(a) {
		rank := r.index.Rank(a)
		if rank < 0 || !r.fdes[r.index.Item(rank)].Contains(a) {
			if rank+1 < r.index.Len() {
				return rules{}, r.fdes[r.index.Item(rank+1)].Start
			}
			return rules{}, math.MaxUint64
		}
		if r.last = r.load(r.index.Item(rank)); r.err != nil {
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
		found.site, until = &sites[i], min(until, sites[i].End)
	default:
		until = min(until, sites[i].Start)
	}
	return found, until
}

func (r *ruleFinder) load(i int) *source {
	if r.sources[i] == nil && r.err == nil {
		s := &source{FDE: &r.fdes[i]}
		if s.rows, r.err = s.Rows(); r.err == nil {
			s.lsda, r.err = r.lsda(s.FDE)
		}
		r.sources[i] = s
	}
	return r.sources[i]
}

// carriedFrames builds the FDEs for the output of the spans.
func (t *Frames) carriedFrames(m *addrmap.Map, spans iter.Seq[addrmap.Span]) ([]newFrame, error) {
	finder := &ruleFinder{Frames: t, sources: map[int]*source{}}
	var frames []newFrame
	var open *frameBuilder
	finish := func() {
		if open != nil && finder.err == nil {
			open.Program = open.encoder.Program()
			frames, finder.err = append(frames, open.newFrame), open.encoder.Err()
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
			open = newFrameBuilder(from, stretch.Start)
		}
		stretch.Value.state = stretch.Value.state.Lowered(t.stackPointer, int64(stretch.Span.Depth))
		open.add(m, stretch)
	}
	finish()
	return frames, finder.err
}

// frameBuilder makes one FDE.
type frameBuilder struct {
	newFrame
	encoder  *unwind.Encoder
	admitted map[*source]bool
	last     *source
}

func newFrameBuilder(first *source, start addr.Out) *frameBuilder {
	b := &frameBuilder{encoder: unwind.NewEncoder(first.CIE), last: first}
	b.Range.Start, b.CIE, b.hasLSDA = start, first.CIE, first.lsda != nil
	if b.hasLSDA {
		b.actions = first.lsda.Actions
	}
	return b
}

// admit reports whether code from another old FDE can go into this one.
func (b *frameBuilder) admit(s *source) bool {
	if s == b.last || b.admitted[s] {
		return true
	}
	if s.CIE != b.CIE || b.hasLSDA != (s.lsda != nil) {
		return false
	}
	if b.hasLSDA {
		merged, ok := b.actions.Merge(s.lsda.Actions)
		if !ok {
			return false
		}
		b.actions = merged
	}
	if b.admitted == nil {
		b.admitted = map[*source]bool{}
	}
	b.admitted[s] = true
	return true
}

func (b *frameBuilder) add(m *addrmap.Map, stretch addrmap.Stretch[rules]) {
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
	if n := len(b.sites) - 1; n >= 0 && b.sites[n].Range.End == stretch.Start && b.sites[n].Pad == site.Pad && b.sites[n].Action == site.Action {
		b.sites[n].Range.End = stretch.End
	} else {
		b.sites = append(b.sites, site)
	}
}
