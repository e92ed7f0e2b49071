package srcline

import (
	"debug/dwarf"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/gobinary"
	"github.com/gobolt/gobolt/internal/elf/input"
)

// WithGo returns a table that takes the lines of Go's code from the runtime's tables in f, and all others from t, which may be nil.
// So a stripped file has the same lines as the full one. It returns t if f has no such tables, and is valid until f is closed.
func WithGo(t *Table, f *input.File) *Table {
	b := gobinary.Find(f)
	if b == nil {
		return t // the DWARF of an unknown release is still good
	}
	if t == nil {
		return &Table{golang: b}
	}
	const languageGo = int64(0x16)
	with := *t
	with.golang = b
	with.units = slices.DeleteFunc(slices.Clone(t.units), func(u unit) bool { return u.root.Val(dwarf.AttrLanguage) == languageGo })
	return &with
}

func (t *Table) goFrames(pc addr.In) (frames []Frame) {
	if t.golang == nil {
		return nil
	}
	f, found := t.golang.FragmentAt(pc)
	if !found {
		return nil
	}
	for frame := range t.golang.SourceOf(f).Frames(pc) {
		frames = append(frames, Frame{strings.Clone(frame.Function), strings.Clone(frame.File), int(frame.Line)})
	}
	return frames
}

// goSources yields the fragments of Go's code that the file holds.
func (t *Table) goSources(yield func(*gobinary.Source) bool) {
	if t.golang == nil {
		return
	}
	for f := range t.golang.Fragments() {
		isStored := t.golang.BytesAt(f.Start, int(f.Size())) != nil
		if f.IsGo() && isStored && !yield(t.golang.SourceOf(f)) {
			return
		}
	}
}

func (t *Table) appendGoRows(all *Rows, numbers map[string]uint32) {
	for s := range t.goSources {
		first := len(all.rows)
		for span := range s.Spans() {
			frame := s.Innermost(span.Start)
			row := Row{Address: uint64(span.Start), IsUnmarked: true, IsInlined: s.IsInlined(span.Start), IsGenerated: frame.IsGenerated}
			if !frame.IsGenerated && frame.File != "" {
				row.File, row.Line = all.fileNumber(frame.File, numbers), uint32(frame.Line)
			}
			all.rows = append(all.rows, row)
		}
		all.endSequence(first, uint64(s.End))
	}
}

func (t *Table) appendGoInlines(all *Inlines) {
	var frames []gobinary.Frame
	for s := range t.goSources {
		calls := map[Inlined]*Inlined{}
		for code := range s.Spans() {
			frames = slices.AppendSeq(frames[:0], s.Frames(code.Start))
			var call *Inlined
			for i := len(frames) - 1; i > 0; i-- {
				inner := Inlined{Function: frames[i-1].Function, CallFile: frames[i].File, CallLine: int(frames[i].Line), Outer: call}
				if calls[inner] == nil {
					calls[inner] = new(inner)
				}
				call = calls[inner]
			}
			if call != nil {
				all.spans = append(all.spans, span{start: uint64(code.Start), end: uint64(code.End), call: call})
			}
		}
	}
}
