package verify

import (
	"math"
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/format/unwind"
)

// frames is the .eh_frame of one file.
type frames struct {
	file    *input.File
	section *input.Section
	fdes    []unwind.FDE // those that cover something, by address
	err     error
}

func isFrameSection(s *input.Section) bool {
	return s.Name == ".eh_frame" || s.Name == ".eh_frame_hdr"
}

func readFrames(f *input.File) *frames {
	t := &frames{file: f, section: f.Section(".eh_frame")}
	if t.section == nil || t.section.Data == nil || !t.section.Loaded() {
		t.section = nil
		return t
	}
	parsed, err := unwind.Parse(t.view(t.section))
	t.err = err
	if err == nil {
		header := t.view(t.section)
		header.Addr, header.Data = f.FrameHeader()
		t.fdes = unwind.InEffect(parsed.FDEs, t.section.Start, header)
	}
	return t
}

func (t *frames) view(s *input.Section) unwind.Section {
	return unwind.Section{Name: s.Name, Addr: s.Start, Data: s.Data, Order: t.file.Order, PointerSize: t.file.PointerSize()}
}

// after returns the index of the first FDE that starts above a.
func (t *frames) after(a addr.In) int {
	return sort.Search(len(t.fdes), func(i int) bool { return t.fdes[i].Start > a })
}

// at returns the FDE that an unwinder finds for a, or nil.
func (t *frames) at(a addr.In) *unwind.FDE {
	if i := t.after(a); i > 0 && t.fdes[i-1].Contains(a) {
		return &t.fdes[i-1]
	}
	return nil
}

// frame is an FDE with its rules and exception table.
type frame struct {
	*unwind.FDE
	rows []unwind.Row
	lsda *unwind.LSDA
	err  error
}

// rule is what holds at one address, up to until.
type rule struct {
	*frame // nil if no FDE covers it
	state  *unwind.State
	site   *unwind.CallSite
	until  addr.In
}

// ruleReader keeps the frames of one function.
type ruleReader struct {
	*frames
	loaded map[*unwind.FDE]*frame
	last   *frame
}

func (r *ruleReader) load(fde *unwind.FDE) *frame {
	if r.loaded == nil {
		r.loaded = map[*unwind.FDE]*frame{}
	}
	if r.loaded[fde] == nil {
		f := &frame{FDE: fde}
		f.rows, f.err = fde.Rows()
		if f.err == nil && fde.LSDA != 0 {
			var view unwind.Section
			if s := r.file.SectionAt(fde.LSDA); s != nil {
				view = r.view(s)
			}
			f.lsda, f.err = unwind.ParseLSDA(view, fde.LSDA, fde.Range)
		}
		r.loaded[fde] = f
	}
	return r.loaded[fde]
}

func (r *ruleReader) ruleAt(a addr.In) rule {
	if r.last == nil || !r.last.Contains(a) {
		fde := r.at(a)
		if fde == nil {
			if i := r.after(a); i < len(r.fdes) {
				return rule{until: r.fdes[i].Start}
			}
			return rule{until: math.MaxUint64}
		}
		r.last = r.load(fde)
	}
	found := rule{frame: r.last, until: r.last.End}
	if found.err != nil {
		return found
	}
	rows := found.rows
	next := sort.Search(len(rows), func(i int) bool { return rows[i].Start > a })
	found.state = rows[next-1].State
	if next < len(rows) {
		found.until = rows[next].Start
	}
	if found.lsda != nil {
		sites := found.lsda.Sites
		switch i := sort.Search(len(sites), func(i int) bool { return sites[i].End > a }); {
		case i == len(sites):
		case sites[i].Start <= a:
			found.site = &sites[i]
			found.until = min(found.until, sites[i].End)
		default:
			found.until = min(found.until, sites[i].Start)
		}
	}
	return found
}
