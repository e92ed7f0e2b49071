package output

import (
	"debug/elf"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
)

// CanGrowAt reports whether an address lies in the segment that is the last both in memory and in the file.
func CanGrowAt(f *input.File, a addr.In) bool {
	i := slices.IndexFunc(f.Segments, func(s input.Segment) bool {
		return s.Type == elf.PT_LOAD && s.Addr <= a && uint64(a-s.Addr) < s.MemSize
	})
	return i >= 0 && !slices.ContainsFunc(f.Segments, func(s input.Segment) bool {
		return s.Type == elf.PT_LOAD && s.MemSize > 0 && (s.Addr > f.Segments[i].Addr || s.Offset > f.Segments[i].Offset)
	})
}

// Grow adds a section to the last segment, at the address that it has, which is
// above all earlier ones. The caller moves any empty sections out of its way.
func (img *Image) Grow(s *Section) {
	s.Flags |= elf.SHF_ALLOC
	s.Size = uint64(len(s.Data))
	img.Grown = append(img.Grown, s)
	img.Add(s)
}
