package emit

import (
	"cmp"
	"debug/elf"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/elf/output"
)

const (
	fileHeaderSize    = 64
	programHeaderSize = 56
	sectionHeaderSize = 64
)

// mostHeaders is how many program headers fit in a page.
const mostHeaders = firstPage / programHeaderSize

// isTooLongForLinux reports whether that many program headers would keep a program from running.
func isTooLongForLinux(f *input.File, count int) bool {
	isProgram := f.Type == elf.ET_EXEC || f.Segment(elf.PT_INTERP) != nil
	return isProgram && count > mostHeaders && len(f.Segments) <= mostHeaders
}

func firstLoad(img *output.Image) *output.Header {
	return &img.Headers[slices.IndexFunc(img.Headers, func(h output.Header) bool { return h.Type == elf.PT_LOAD })]
}

// updateOldHeaders lets each copy of the ELF header, from this rewrite or an earlier one, lead to the program headers.
func (room HeaderRoom) updateOldHeaders(img *output.Image, header elf.Header64) {
	table := header.Phoff
	for _, s := range img.Sections {
		if strings.HasPrefix(s.Name, oldHeaderName) && s.Loaded() && len(s.Data) >= fileHeaderSize {
			at := len(s.Data) - fileHeaderSize
			header.Phoff = table - uint64(s.Offset) - uint64(at)
			copy(s.Data[at:], encode(header))
		}
	}
}

// programHeaders returns the final table. All sections must have their offsets.
func (room HeaderRoom) programHeaders(img *output.Image) (table []elf.Prog64, at addr.Offset) {
	first := firstLoad(img)
	at, address := fileHeaderSize, uint64(first.Addr)-room.lowered+fileHeaderSize
	if room.far != nil {
		at = room.far.Offset
		address = uint64(room.far.Addr)
	}
	lastLoad := 0
	for i := range img.Headers {
		h := &img.Headers[i]
		out := elf.Prog64{Type: uint32(h.Type), Flags: uint32(h.Flags), Off: uint64(h.Offset), Vaddr: uint64(h.Addr), Paddr: h.Physical,
			Filesz: h.FileSize, Memsz: h.MemSize, Align: h.Align}
		switch {
		case h.Section != nil:
			out.Off = uint64(h.Section.Offset)
			out.Vaddr = uint64(h.Section.Addr)
			out.Paddr = uint64(h.Section.Addr)
		case h == first:
			out.Vaddr, out.Paddr = out.Vaddr-room.lowered, out.Paddr-room.lowered
			out.Filesz, out.Memsz = out.Filesz+room.lowered, out.Memsz+room.lowered
		case h.Type == elf.PT_LOAD && h.MemSize == 0:
			continue
		case h.MemSize > 0 || h.Offset > 0:
			out.Off += room.lowered
		}
		table = append(table, out)
		if h.Type == elf.PT_LOAD {
			lastLoad = len(table)
		}
	}
	for i, s := range img.Added {
		table = slices.Insert(table, lastLoad+i, elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(s.Flags), Off: uint64(s.Offset()),
			Vaddr: uint64(s.Start), Paddr: uint64(s.Start), Filesz: s.FileSize(), Memsz: s.Size(), Align: s.Align})
	}
	for i := range table {
		if h := &table[i]; h.Type == uint32(elf.PT_PHDR) {
			size := uint64(len(table) * programHeaderSize)
			h.Off = uint64(at)
			h.Vaddr = address
			h.Paddr = address
			h.Filesz = size
			h.Memsz = size
		}
	}
	// GNU strip lays a segment out by physical addresses, if there are any. It forgets to
	// lower that of a segment before which it writes the table, and so misplaces all in it.
	if room.far != nil {
		for i := range table {
			table[i].Paddr = 0
		}
	}
	return table, at
}

// trimSegments stops loading the sections at the end of a segment that were dropped.
func trimSegments(img *output.Image) {
	sections := img.File.LoadedSections()
	for i := range img.Headers {
		h := &img.Headers[i]
		if h.Type != elf.PT_LOAD || h.FileSize != h.MemSize {
			continue
		}
		n, _ := slices.BinarySearchFunc(sections, h.Stored().End, func(s *input.Section, a addr.In) int { return cmp.Compare(s.Start, a) })
		last := n - 1
		for last >= 0 && sections[last].Start >= h.Addr && img.Of(sections[last]).Dropped {
			last--
		}
		switch inside := last >= 0 && sections[last].Start >= h.Addr; {
		case last == n-1:
		case inside && img.Of(sections[last]).Addr == sections[last].Start.Unmoved():
			h.FileSize = uint64(sections[last].End - h.Addr)
		case !inside && h != firstLoad(img):
			h.FileSize = 0
		}
		h.MemSize = h.FileSize
	}
}
