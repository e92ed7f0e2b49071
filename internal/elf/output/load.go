package output

import (
	"debug/elf"

	"github.com/gobolt/gobolt/internal/addr"
)

// Next returns the address that Load would give a section with these flags and this alignment.
func (img *Image) Next(flags elf.SectionFlag, align uint64) addr.Out {
	if img.needsSegment(flags) {
		align = max(align, img.pageSize)
	}
	return addr.AlignUp(img.top, align)
}

// Load puts a section above all that is loaded so far, in a new segment if the last one has other permissions.
func (img *Image) Load(s *Section) {
	if s.Type != elf.SHT_NOBITS {
		s.Size = uint64(len(s.Data))
	}
	img.load(s)
}

// LoadSized is Load for a section without Data. Its Stream gives that many bytes. Without one it is zeros, and a hole in the file.
func (img *Image) LoadSized(s *Section, size uint64) {
	s.Size = size
	img.load(s)
}

func (img *Image) load(s *Section) {
	s.Flags |= elf.SHF_ALLOC
	s.Addr = img.Next(s.Flags, s.Align)
	if img.needsSegment(s.Flags) {
		img.Added = append(img.Added, &Segment{OutRange: s.Range(), Flags: segmentFlags(s.Flags), Align: img.pageSize})
	}
	segment := img.Added[len(img.Added)-1]
	segment.End = s.Range().End
	segment.Align = max(segment.Align, s.Align)
	segment.Sections = append(segment.Sections, s)
	img.top = segment.End
	if s.Input == nil {
		img.Add(s)
	}
}

// LoadDescribed is Load for a section that has a program header of its own. It never starts
// a segment: llvm-strip 14 would give that the alignment of the other header, and so break it.
func (img *Image) LoadDescribed(s *Section) {
	if img.needsSegment(s.Flags) {
		img.LoadApart(s, 0)
		return
	}
	img.Load(s)
}

// LoadApart is LoadDescribed in a new segment, with free addresses for that many bytes below it.
func (img *Image) LoadApart(s *Section, free uint64) {
	align := max(img.pageSize, s.Align)
	start := addr.AlignUp(img.top, align) + addr.Out(addr.AlignUp(free, align))
	img.top = start + 1
	img.Added = append(img.Added, &Segment{OutRange: addr.OutRange{Start: start, End: img.top}, Flags: segmentFlags(s.Flags), Align: align})
	img.Load(s)
}

// Extend appends bytes to the section that was last loaded.
func (img *Image) Extend(data []byte) {
	segment := img.Added[len(img.Added)-1]
	s := segment.Sections[len(segment.Sections)-1]
	s.Data = append(s.Data, data...)
	s.Size += uint64(len(data))
	segment.End = s.Range().End
	img.top = segment.End
}

// SkipTo starts the first added segment at a multiple of align. That takes no room in the file.
func (img *Image) SkipTo(align uint64) { img.top = addr.AlignUp(img.top, align) }

// needsSegment reports whether a section with these flags cannot join the last added segment.
func (img *Image) needsSegment(flags elf.SectionFlag) bool {
	n := len(img.Added)
	return n == 0 || img.Added[n-1].Flags != segmentFlags(flags)
}

func segmentFlags(flags elf.SectionFlag) elf.ProgFlag {
	result := elf.PF_R
	if flags&elf.SHF_EXECINSTR != 0 {
		result |= elf.PF_X
	}
	if flags&elf.SHF_WRITE != 0 {
		result |= elf.PF_W
	}
	return result
}
