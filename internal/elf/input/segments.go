package input

import (
	"debug/elf"
	"errors"
	"fmt"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/cursor"
)

// Segment is a program header.
type Segment struct {
	Type     elf.ProgType
	Flags    elf.ProgFlag
	Offset   addr.Offset
	Addr     addr.In
	Physical uint64
	FileSize uint64
	MemSize  uint64
	Align    uint64
}

// Stored is the addresses that have bytes in the file.
func (s *Segment) Stored() addr.Range {
	return addr.Range{Start: s.Addr, End: s.Addr + addr.In(s.FileSize)}
}

func (f *File) parseSegments() error {
	h, word := &f.Header, f.PointerSize()
	if h.Phnum == 0 {
		return nil
	}
	if want := 8 + 6*word; int(h.Phentsize) != want {
		return fmt.Errorf("ELF header: program headers have %d bytes, not %d; the file is damaged", h.Phentsize, want)
	}
	table, err := f.slice("the program header table", h.Phoff, uint64(h.Phnum)*uint64(h.Phentsize))
	if err != nil {
		return err
	}
	c := cursor.New("program header table", table, f.Order)
	f.Segments = make([]Segment, h.Phnum)
	for i := range f.Segments {
		s := &f.Segments[i]
		s.Type = elf.ProgType(c.U32())
		if f.Class == elf.ELFCLASS64 {
			s.Flags = elf.ProgFlag(c.U32())
		}
		s.Offset, s.Addr, s.Physical = addr.Offset(c.Uint(word)), addr.In(c.Uint(word)), c.Uint(word)
		s.FileSize, s.MemSize = c.Uint(word), c.Uint(word)
		if f.Class == elf.ELFCLASS32 {
			s.Flags = elf.ProgFlag(c.U32())
		}
		s.Align = c.Uint(word)
		if s.FileSize == 0 {
			continue
		}
		if _, err := f.slice(fmt.Sprintf("segment %d", i), uint64(s.Offset), s.FileSize); err != nil {
			return err
		}
	}
	return c.Err()
}

// Segment returns the first segment of a type, or nil.
func (f *File) Segment(t elf.ProgType) *Segment {
	for i := range f.Segments {
		if f.Segments[i].Type == t {
			return &f.Segments[i]
		}
	}
	return nil
}

// CheckLoadable makes sure that the segments can be loaded and that the
// sections tell the truth about them, as a rewrite works from the sections.
func (f *File) CheckLoadable() error {
	if f.Segment(elf.PT_LOAD) == nil {
		return errors.New("has no loadable segment")
	}
	for i, s := range f.Segments {
		powerOfTwo := s.Align&(s.Align-1) == 0 && s.Align <= 1<<30
		if s.Type == elf.PT_LOAD && (s.FileSize > s.MemSize || s.Addr+addr.In(s.MemSize) < s.Addr || !powerOfTwo) {
			return fmt.Errorf("segment %d has an impossible size or alignment; the file is damaged", i)
		}
	}
	for i, s := range f.loaded {
		if i > 0 && f.loaded[i-1].Overlaps(s.Range) {
			return fmt.Errorf("sections %q and %q overlap; the file is damaged", f.loaded[i-1].Name, s.Name)
		}
		if !f.isMapped(s) {
			return fmt.Errorf("section %q is not where the segments load it; the file is damaged", s.Name)
		}
	}
	return nil
}

func (f *File) isMapped(s *Section) bool {
	for _, seg := range f.Segments {
		if stored := seg.Stored(); seg.Type == elf.PT_LOAD && stored.Contains(s.Start) && s.End <= stored.End {
			return uint64(s.Offset-seg.Offset) == uint64(s.Start-seg.Addr)
		}
	}
	return false
}

// FrameHeader returns the address and the bytes of the search table through which unwinders find their rules, if there is one.
func (f *File) FrameHeader() (addr.In, []byte) {
	if s := f.Segment(elf.PT_GNU_EH_FRAME); s != nil && s.FileSize > 0 {
		return s.Addr, f.Data[s.Offset:][:s.FileSize]
	}
	return 0, nil
}
