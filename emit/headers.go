package emit

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elffile"
	"github.com/gobolt/gobolt/internal/image"
	"github.com/gobolt/gobolt/internal/program"
)

// Room for more program headers. strip and objcopy lay a file out anew from its
// sections, and only cope if the table directly follows the ELF header. So it
// stays there, and gets its room in the first of these ways that works:
//
//  1. The sections behind it move to a new segment. Only those may that the
//     loader finds through headers, and that no code names.
//  2. A file with fixed addresses grows downwards: both headers go into a new
//     page before the old first one. Static programs need this, as their
//     start-up code names the section behind the table.
//  3. The table itself moves to a new segment, with a warning.

const (
	fileHeaderSize    = 64
	programHeaderSize = 56
	sectionHeaderSize = 64
	// lowestAddress is where Linux by default lets mappings begin.
	lowestAddress = 0x10000
	oldHeaderName = ".note.gobolt.ehdr"
)

// HeaderRoom says where the program header table goes.
type HeaderRoom struct {
	// lowered is how far the image grew downwards, and all of it moved in the file.
	lowered uint64
	// oldHeader holds the ELF header's old place, after growing downwards.
	oldHeader *image.Section
	// far holds the table if it moved.
	far *image.Section
}

// MakeHeaderRoom makes room for the segments added so far, and for those that the tables may add.
func MakeHeaderRoom(p *program.Program, img *image.Image) HeaderRoom {
	if p.Confined {
		return HeaderRoom{} // it gets no segment
	}
	count := len(img.Headers) + len(img.Added) + 1 // one for read-only tables
	if img.File.Segment(elf.PT_GNU_EH_FRAME) == nil {
		count++
	}
	size := uint64(count * programHeaderSize)
	first := firstLoad(img)
	// llvm-bolt moves the table away, and leaves its old place unused.
	if (img.File.Header.Phoff == fileHeaderSize || img.File.IsFromBolt()) && first.Offset == 0 {
		if moveSectionsAside(p, img, addr.Offset(fileHeaderSize+size)) {
			first.FileSize, first.MemSize = max(first.FileSize, fileHeaderSize+size), max(first.MemSize, fileHeaderSize+size)
			return HeaderRoom{}
		}
		if room, ok := growDownwards(img, size); ok && !p.PositionIndependent() {
			img.Add(room.oldHeader)
			return room
		}
	}
	img.Warn("the program header table had to leave its place, so GNU strip would break the output; strip the input instead")
	table := &image.Section{Name: img.FreshName(".gobolt.phdr"), Type: elf.SHT_PROGBITS, Align: 8, Data: make([]byte, size)}
	img.Load(table)
	return HeaderRoom{far: table}
}

func firstLoad(img *image.Image) *image.Header {
	return &img.Headers[slices.IndexFunc(img.Headers, func(h image.Header) bool { return h.Type == elf.PT_LOAD })]
}

// moveSectionsAside clears the file up to end, and reports whether it could.
func moveSectionsAside(p *program.Program, img *image.Image, end addr.Offset) bool {
	f, first := img.File, firstLoad(img)
	for _, h := range f.Segments {
		if h.Type == elf.PT_LOAD && h != first.Segment && h.FileSize > 0 && (h.Offset < end || h.Addr < first.Addr+addr.In(end)) {
			return false
		}
	}
	var run []*elffile.Section
	clear := addr.Range{Start: first.Addr, End: first.Addr + addr.In(end)}
	for _, s := range f.LoadedSections() {
		// One dynamic tag may cover adjacent tables of relocations.
		continues := len(run) > 0 && s.IsDynamicRelocs() && run[len(run)-1].IsDynamicRelocs()
		if s.Start >= clear.End && !continues {
			break
		}
		if !isMovable(p, s) {
			return false
		}
		run = append(run, s)
		for _, h := range f.Segments {
			if h.Type != elf.PT_LOAD && h.Stored().Overlaps(s.Range) {
				clear.End = max(clear.End, h.Stored().End)
			}
		}
	}
	for _, s := range run {
		img.Load(img.Of(s))
		for i := range img.Headers {
			if h := &img.Headers[i]; h.Type != elf.PT_LOAD && h.Type != elf.PT_PHDR && h.Addr == s.Start && h.FileSize > 0 {
				h.Section = img.Of(s)
			}
		}
		for _, entry := range f.Dynamic {
			if addr.In(entry.Value) == s.Start && elffile.NamesTable(entry.Tag) {
				binary.LittleEndian.PutUint64(img.Old(entry.At), uint64(img.Of(s).Addr))
			}
		}
	}
	return true
}

func isMovable(p *program.Program, s *elffile.Section) bool {
	if p.IsNamed(s) || s.Relocs != nil || s.Flags&(elf.SHF_WRITE|elf.SHF_EXECINSTR) != 0 {
		return false
	}
	return s.Type == elf.SHT_NOTE || s.Name == ".interp" || slices.ContainsFunc(p.File.Dynamic, func(e elffile.DynamicEntry) bool {
		return elffile.NamesTable(e.Tag) && addr.In(e.Value) == s.Start
	})
}

func growDownwards(img *image.Image, tableSize uint64) (HeaderRoom, bool) {
	var room HeaderRoom
	for _, h := range img.Headers {
		if h.Type == elf.PT_LOAD {
			room.lowered = max(room.lowered, addr.AlignUp(2*fileHeaderSize+tableSize, h.Align))
		}
	}
	base := firstLoad(img).Addr
	// Code finds the ELF header by __ehdr_start, so a copy stays in the old place. It
	// is wrapped in a note, as objcopy --only-keep-debug lets no other section precede one.
	note := image.AppendNote(nil, image.NoteOldHeader, make([]byte, fileHeaderSize))
	before := uint64(len(note) - fileHeaderSize)
	room.oldHeader = &image.Section{Name: img.FreshName(oldHeaderName), Type: elf.SHT_NOTE, Flags: elf.SHF_ALLOC,
		Addr: base.Unmoved() - addr.Out(before), Offset: -addr.Offset(before), Size: uint64(len(note)), Align: 4, Data: note}
	return room, uint64(base) >= lowestAddress+room.lowered
}

// updateOldHeaders lets each copy of the ELF header, from this rewrite or an earlier one, lead to the program headers.
func (room HeaderRoom) updateOldHeaders(img *image.Image, header elf.Header64) {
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
func (room HeaderRoom) programHeaders(img *image.Image) (table []elf.Prog64, at addr.Offset) {
	first := firstLoad(img)
	at, address := fileHeaderSize, uint64(first.Addr)-room.lowered+fileHeaderSize
	if room.far != nil {
		at, address = room.far.Offset, uint64(room.far.Addr)
	}
	lastLoad := 0
	for i := range img.Headers {
		h := &img.Headers[i]
		out := elf.Prog64{Type: uint32(h.Type), Flags: uint32(h.Flags), Off: uint64(h.Offset), Vaddr: uint64(h.Addr), Paddr: h.Physical,
			Filesz: h.FileSize, Memsz: h.MemSize, Align: h.Align}
		switch {
		case h.Section != nil:
			out.Off, out.Vaddr, out.Paddr = uint64(h.Section.Offset), uint64(h.Section.Addr), uint64(h.Section.Addr)
		case h == first:
			out.Vaddr, out.Paddr = out.Vaddr-room.lowered, out.Paddr-room.lowered
			out.Filesz, out.Memsz = out.Filesz+room.lowered, out.Memsz+room.lowered
		case h.Type == elf.PT_LOAD && h.MemSize == 0:
			continue
		case h.MemSize > 0 || h.Offset > 0:
			out.Off += room.lowered
		}
		if table = append(table, out); h.Type == elf.PT_LOAD {
			lastLoad = len(table)
		}
	}
	for i, s := range img.Added {
		table = slices.Insert(table, lastLoad+i, elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(s.Flags), Off: uint64(s.Sections[0].Offset),
			Vaddr: uint64(s.Start), Paddr: uint64(s.Start), Filesz: s.FileSize(), Memsz: s.Size(), Align: s.Align})
	}
	for i := range table {
		if h := &table[i]; h.Type == uint32(elf.PT_PHDR) {
			size := uint64(len(table) * programHeaderSize)
			h.Off, h.Vaddr, h.Paddr, h.Filesz, h.Memsz = uint64(at), address, address, size, size
		}
	}
	return table, at
}

// trimSegments stops loading the sections at the end of a segment that were dropped.
func trimSegments(img *image.Image) {
	sections := img.File.LoadedSections()
	for i := range img.Headers {
		h := &img.Headers[i]
		if h.Type != elf.PT_LOAD || h.FileSize != h.MemSize {
			continue
		}
		n, _ := slices.BinarySearchFunc(sections, h.Stored().End, func(s *elffile.Section, a addr.In) int { return cmp.Compare(s.Start, a) })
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
