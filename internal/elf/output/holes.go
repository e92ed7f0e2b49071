package output

import (
	"cmp"
	"debug/elf"
	"iter"
	"slices"
	"sort"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
)

// A hole is a range of the input that the output does not store. Its section and its segment
// are split around it, and all else keeps its address. Most holes are not mapped at all. But the
// loader protects RELRO with one call, which fails on a gap, so a hole there is zero-filled.

// Hole is such a range. It lies in one section.
type Hole struct {
	addr.Range
	zeroFilled bool
}

// HoleFor returns the hole that the file can have in a dead range of one section, if that saves anything.
func (img *Image) HoleFor(dead addr.Range) (Hole, bool) {
	f, in := img.File, img.File.SectionAt(dead.Start)
	if in == nil || dead.End > in.End || img.Of(in).Dropped {
		return Hole{}, false
	}
	hole := Hole{Range: dead}
	for _, s := range f.Segments {
		if s.Type == elf.PT_LOAD || !dead.Overlaps(addr.Range{Start: s.Addr, End: s.Addr + addr.In(s.MemSize)}) {
			continue
		}
		if s.Type != elf.PT_GNU_RELRO {
			return Hole{}, false
		}
		hole.zeroFilled = true
	}
	endsSegment := slices.ContainsFunc(f.Segments, func(s input.Segment) bool { return s.Type == elf.PT_LOAD && s.Addr+addr.In(s.MemSize) == dead.End })
	if hole.zeroFilled && !endsSegment {
		// Some kernels refuse to map a segment over the zeros of another.
		hole.End &^= addr.In(img.pageSize - 1)
	}
	return hole, hole.End > hole.Start && hole.Size() >= img.SegmentAlign()
}

// SegmentAlign is the step by which the input's own segments can move in the file.
func (img *Image) SegmentAlign() uint64 {
	align, added := img.pageSize, img.File.AddedSegments()
	for i, s := range img.File.Segments {
		if s.Type == elf.PT_LOAD && !slices.Contains(added, i) {
			align = max(align, s.Align)
		}
	}
	return align
}

// Omit makes the holes. Each takes at most one more program header. It may be called once.
func (img *Image) Omit(holes []Hole) {
	img.Holes = slices.SortedFunc(slices.Values(holes), func(a, b Hole) int { return cmp.Compare(a.Start, b.Start) })
	for _, in := range img.File.LoadedSections() {
		if inside := img.holesIn(in.Range); len(inside) > 0 {
			img.splitSection(in, inside)
		}
	}
}

// holesIn returns the holes that overlap r.
func (img *Image) holesIn(r addr.Range) []Hole {
	rest := img.Holes[sort.Search(len(img.Holes), func(i int) bool { return img.Holes[i].End > r.Start }):]
	return rest[:sort.Search(len(rest), func(i int) bool { return rest[i].Start >= r.End })]
}

// InHole reports whether an address lies in a hole, and is not the end of what comes before.
func (img *Image) InHole(a addr.In) bool {
	holes := img.holesIn(addr.Range{Start: a, End: a + 1})
	return len(holes) > 0 && a > holes[0].Start
}

// Stored yields the parts of r that lie in no hole.
func (img *Image) Stored(r addr.Range) iter.Seq[addr.Range] {
	return func(yield func(addr.Range) bool) {
		start := r.Start
		for _, hole := range img.holesIn(r) {
			if start < hole.Start && !yield(addr.Range{Start: start, End: hole.Start}) {
				return
			}
			start = hole.End
		}
		if start < r.End {
			yield(addr.Range{Start: start, End: r.End})
		}
	}
}

// splitSection ends a section at its first hole. What is left behind that becomes its LaterParts.
func (img *Image) splitSection(in *input.Section, holes []Hole) {
	whole := img.Of(in)
	name := whole.Name
	if in.IsCode() && strings.HasPrefix(name, ".text") {
		name = input.OldTextSection
	}
	addPart := func(name string, t elf.SectionType, r addr.Range) *Section {
		part := &Section{Name: img.FreshName(name), Type: t, Flags: in.Flags, Addr: r.Start.Unmoved(), Size: r.Size(),
			Align: min(in.Align, uint64(r.Start&-r.Start)), Offset: in.Offset + addr.Offset(r.Start-in.Start)}
		img.Add(part)
		whole.LaterParts = append(whole.LaterParts, part)
		return part
	}
	whole.Size = uint64(holes[0].Start - in.Start)
	whole.Data = whole.Data[:whole.Size]
	if whole.Size == 0 {
		img.Drop(in)
	}
	for i, hole := range holes {
		if hole.zeroFilled {
			addPart(".bss.rel.ro", elf.SHT_NOBITS, hole.Range)
		}
		behind := addr.Range{Start: hole.End, End: in.End}
		if i+1 < len(holes) {
			behind.End = holes[i+1].Start
		}
		if behind.Size() > 0 {
			addPart(name, in.Type, behind).Data = img.Old(behind.Start)[:behind.Size()]
		}
	}
}

// PartAt returns the last of a section's parts that starts at or below a, or else the section.
func (s *Section) PartAt(a addr.Out) *Section {
	for _, part := range slices.Backward(s.LaterParts) {
		if part.Addr <= a {
			return part
		}
	}
	return s
}

// splitSegment returns what the holes leave of a loadable segment. Each piece has its offset in the input.
func (img *Image) splitSegment(whole input.Segment) (pieces []input.Segment) {
	holes := img.holesIn(whole.Stored())
	if len(holes) == 0 {
		return []input.Segment{whole}
	}
	start := whole.Addr
	// add takes what lies from start on, with its ends in the file and in memory.
	add := func(stored, end addr.In) {
		sections := img.sectionsIn(addr.Range{Start: start, End: end}.Unmoved())
		hasHeader := start == whole.Addr && whole.Offset == 0
		if len(sections) == 0 && !hasHeader {
			return
		}
		if start != whole.Addr {
			start = min(addr.In(sections[0].Addr), stored)
		}
		piece, distance := whole, uint64(start-whole.Addr)
		piece.Addr, piece.Offset = start, whole.Offset+addr.Offset(distance)
		piece.FileSize, piece.MemSize = uint64(stored-start), uint64(end-start)
		if whole.Physical != 0 || whole.Addr == 0 {
			piece.Physical += distance
		}
		// Go's tools take the first executable segment for the text.
		if !slices.ContainsFunc(sections, (*Section).IsCode) {
			piece.Flags &^= elf.PF_X
		}
		pieces = append(pieces, piece)
	}
	for _, hole := range holes {
		if hole.zeroFilled {
			add(hole.Start, hole.End)
		} else {
			add(hole.Start, hole.Start)
		}
		start = hole.End
	}
	add(whole.Stored().End, whole.Addr+addr.In(whole.MemSize))
	return pieces
}

// sectionsIn returns the sections that stay and take up memory in r, by address.
func (img *Image) sectionsIn(r addr.OutRange) (inside []*Section) {
	for _, s := range img.Sections {
		if s.Loaded() && !s.Dropped && s.Size > 0 && r.Contains(s.Addr) {
			inside = append(inside, s)
		}
	}
	slices.SortStableFunc(inside, func(a, b *Section) int { return cmp.Compare(a.Addr, b.Addr) })
	return inside
}

// SplitSegments takes the holes out of the input's own segments. It follows Repack.
func (img *Image) SplitSegments() {
	var headers []Header
	for _, h := range img.Headers {
		if h.Type == elf.PT_LOAD {
			for _, piece := range img.splitSegment(h.Segment) {
				headers = append(headers, Header{Segment: piece})
			}
			continue
		}
		if holes := img.holesIn(h.Stored()); h.Type == elf.PT_GNU_RELRO && len(holes) > 0 {
			h.FileSize = uint64(max(holes[0].Start, h.Addr) - h.Addr)
		}
		headers = append(headers, h)
	}
	img.Headers = headers
}
