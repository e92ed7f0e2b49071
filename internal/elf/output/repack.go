package output

import (
	"debug/elf"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
)

// Repack turns the segments that earlier rewrites added into added ones, less the sections that
// are gone. They keep their addresses but not their offsets, so a file does not grow each time
// it is rewritten. Nothing may be loaded afterwards.
func (img *Image) Repack() {
	var kept []*Segment
	for _, i := range img.File.AddedSegments() {
		old := &img.File.Segments[i]
		img.Headers[i].FileSize, img.Headers[i].MemSize = 0, 0
		if len(img.holesIn(old.Stored())) > 0 {
			kept = append(kept, img.piecesOf(*old)...)
			continue
		}
		segment := &Segment{Flags: old.Flags, Align: max(old.Align, 1)}
		start, leads := old.Addr.Unmoved(), true
		for _, in := range img.File.AddedSections() {
			if !old.Stored().Contains(in.Start) {
				continue
			}
			if s := img.Of(in); !s.Dropped && s.Addr == in.Start.Unmoved() {
				if len(segment.Sections) == 0 && !leads {
					start = s.Addr - min(s.Addr%addr.Out(img.pageSize), 1) // as in LoadDescribed
				}
				segment.Sections = append(segment.Sections, s)
				segment.OutRange = addr.OutRange{Start: start, End: s.Range().End}
			}
			leads = false
		}
		if len(segment.Sections) > 0 {
			kept = append(kept, segment)
		}
	}
	img.Added = slices.Concat(kept, img.Added)
	img.followSections()
}

// piecesOf returns what the holes leave of a segment that an earlier rewrite added.
func (img *Image) piecesOf(old input.Segment) (segments []*Segment) {
	for _, piece := range img.splitSegment(old) {
		sections := img.sectionsIn(piece.Stored().Unmoved())
		r := addr.OutRange{Start: piece.Addr.Unmoved(), End: sections[len(sections)-1].Range().End}
		segments = append(segments, &Segment{OutRange: r, Flags: piece.Flags, Align: img.pageSize, Sections: sections})
	}
	return segments
}

// followSections ties each header to the section that it describes, if that gets a new offset.
func (img *Image) followSections() {
	for i := range img.Headers {
		h := &img.Headers[i]
		if h.Section != nil || h.Type == elf.PT_LOAD || h.Type == elf.PT_PHDR || h.FileSize == 0 || h.Offset < img.OriginalEnd {
			continue
		}
		for _, in := range img.File.Sections {
			if s := img.Of(in); in.Offset == h.Offset && len(in.Data) > 0 && !s.Dropped {
				h.Section = s
			}
		}
	}
}
