package verify

import (
	"debug/elf"
	"math"
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/format/cursor"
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
	if t.err = err; err == nil {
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
		if f.rows, f.err = fde.Rows(); f.err == nil && fde.LSDA != 0 {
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

// checkFrameIndex checks the search table through which unwinders find the output's FDEs.
func (p *pair) checkFrameIndex() {
	t, segment := p.newFrames, p.new.Segment(elf.PT_GNU_EH_FRAME)
	if segment == nil || t.section == nil {
		if p.old.Segment(elf.PT_GNU_EH_FRAME) != nil && p.oldFrames.section != nil {
			p.differ(0, "the output has no search table for its unwind rules")
		}
		return
	}
	c := cursor.New(".eh_frame_hdr", p.newBytes(segment.Addr.Unmoved()), p.new.Order)
	bases := cursor.Bases{Section: segment.Addr, Data: segment.Addr, PointerSize: p.new.PointerSize()}
	version, frameEncoding, countEncoding, encoding := c.U8(), cursor.Encoding(c.U8()), cursor.Encoding(c.U8()), cursor.Encoding(c.U8())
	if version != 1 || c.Pointer(frameEncoding, bases) != t.section.Start || c.Pointer(countEncoding, bases) != addr.In(len(t.fdes)) ||
		encoding != cursor.DataRel|cursor.SData4 || frameEncoding.Indirect() || countEncoding.Indirect() {
		p.differ(0, ".eh_frame_hdr does not describe .eh_frame")
		return
	}
	for i := range t.fdes {
		if fde := &t.fdes[i]; c.Pointer(encoding, bases) != fde.Start || c.Pointer(encoding, bases) != t.section.Start+addr.In(fde.Offset) {
			p.differ(p.origin(fde.Start.Unmoved()), ".eh_frame_hdr does not lead to the unwind rules at %s", fde.Start)
			return
		}
	}
}

// origin returns the function that the output's code at a came from.
func (p *pair) origin(a addr.Out) addr.In {
	if f := p.m.FragmentAt(a); f != nil {
		return f.Owner
	}
	return addr.In(a)
}
