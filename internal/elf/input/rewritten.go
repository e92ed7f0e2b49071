package input

import (
	"debug/elf"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
)

// MapSection is the section of the address map, which gobolt leaves in every output.
const MapSection = ".note.gobolt.map"

// OldTextSection is how the names start of the sections that were .text, or a part of it.
const OldTextSection = ".text.original"

// AddedSegments returns the indexes of the segments that earlier rewrites added, in order.
// They are not writable, and lie above all others in memory. All but code do so in the file too.
func (f *File) AddedSegments() (added []int) {
	if f.Section(MapSection) == nil || f.Symbols.Lookup("linux_banner") != nil {
		return nil
	}
	for i, s := range slices.Backward(f.Segments) {
		switch {
		case s.Type != elf.PT_LOAD:
		case s.Flags&elf.PF_W != 0 || !f.holdsOnlyAdded(s):
			slices.Reverse(added)
			return added
		case s.FileSize != s.MemSize || slices.ContainsFunc(f.Segments[:i], s.isNotAbove):
			return nil
		default:
			added = append(added, i)
		}
	}
	return nil
}

// holdsOnlyAdded reports whether a segment is filled with sections of the kinds that a rewrite adds or moves.
func (f *File) holdsOnlyAdded(segment Segment) bool {
	var end addr.In
	for _, s := range f.loaded {
		if !segment.Stored().Contains(s.Start) {
			continue
		}
		isOurs := strings.Contains(s.Name, ".gobolt") || strings.HasPrefix(s.Name, OldTextSection) ||
			slices.Contains([]string{".text", ".eh_frame", ".eh_frame_hdr", ".interp", ".gopclntab"}, s.Name)
		if s.Type == elf.SHT_PROGBITS && !isOurs {
			return false
		}
		end = s.End
	}
	return end == segment.Stored().End
}

// isNotAbove reports whether another loadable segment lies behind this one, in memory or, unless this is code, in the file.
func (s Segment) isNotAbove(other Segment) bool {
	isBehindInFile := other.FileSize > 0 && s.Offset <= other.Offset
	return other.Type == elf.PT_LOAD && (s.Addr <= other.Addr || isBehindInFile && s.Flags&elf.PF_X == 0)
}

// AddedSections returns the sections in the segments that earlier rewrites added.
func (f *File) AddedSections() []*Section {
	added := f.AddedSegments()
	if len(added) == 0 {
		return nil
	}
	first := slices.IndexFunc(f.loaded, func(s *Section) bool { return s.Start >= f.Segments[added[0]].Addr })
	if first < 0 {
		return nil
	}
	return f.loaded[first:]
}
