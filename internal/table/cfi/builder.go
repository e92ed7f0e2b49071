package cfi

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/format/unwind"
)

// frameBuilder makes one FDE.
type frameBuilder struct {
	Frame
	encoder  unwind.Encoder
	admitted map[*source]bool
	last     *source
	// state is the one that was last added.
	state *unwind.State
}

func (b *frameBuilder) begin(first *source, start addr.Out) {
	b.Frame = Frame{HasLSDA: first.lsda != nil}
	b.Range.Start = start
	b.CIE = first.CIE
	b.admitted = nil
	b.last = first
	b.encoder.Reset(first.CIE)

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
	b.Range.End, b.state = stretch.End, stretch.Value.state
	b.encoder.Set(uint64(stretch.Start-b.Range.Start), b.state)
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

// extend is add for code from the same old FDE and call site as the last. inSite says that there is such a site.
func (b *frameBuilder) extend(r addr.OutRange, state *unwind.State, inSite bool) {
	if state != b.state {
		b.encoder.Set(uint64(r.Start-b.Range.Start), state)
	}
	b.Range.End, b.state = r.End, state
	if inSite {
		b.Sites[len(b.Sites)-1].Range.End = r.End
	}
}
