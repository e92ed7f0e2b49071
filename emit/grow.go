package emit

import (
	"debug/elf"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/output"
)

// placeGrown lengthens the last segment over the sections added to it, and
// returns its end in the file. The .bss before them is then stored as zeros.
// A segment of their own would be smaller, but the kernel's decompressor moves
// segments in place, and would overwrite what follows one that lies earlier in
// the file than in memory.
func placeGrown(img *output.Image, sections []*output.Section) addr.Offset {
	if len(img.Grown) == 0 {
		return 0
	}
	var last *output.Header
	for i := range img.Headers {
		if h := &img.Headers[i]; h.Type == elf.PT_LOAD && h.MemSize > 0 && (last == nil || h.Addr > last.Addr) {
			last = h
		}
	}
	start := last.Addr.Unmoved()
	last.FileSize = max(last.FileSize, uint64(img.Grown[len(img.Grown)-1].Range().End-start))
	for _, s := range sections {
		if s.Loaded() && s.Addr >= start {
			distance := uint64(s.Addr - start)
			s.Offset = last.Offset + addr.Offset(min(distance, last.FileSize))
			last.MemSize = max(last.MemSize, distance+s.Size)
			if s.Type == elf.SHT_NOBITS && distance+s.Size <= last.FileSize {
				s.Type = elf.SHT_PROGBITS
			}
		}
	}
	return last.Offset + addr.Offset(last.FileSize)
}

// insertGrown puts the sections that were added to the last segment behind the one that precedes them in memory.
func insertGrown(img *output.Image, sections []*output.Section) []*output.Section {
	if len(img.Grown) == 0 {
		return sections
	}
	sections = slices.DeleteFunc(sections, func(s *output.Section) bool { return slices.Contains(img.Grown, s) })
	before := 0
	for i, s := range sections {
		if s.Loaded() && s.Addr < img.Grown[0].Addr && s.Addr >= sections[before].Addr {
			before = i
		}
	}
	return slices.Insert(sections, before+1, img.Grown...)
}
