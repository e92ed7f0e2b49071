package emit

import (
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/elf/output"
	"github.com/gobolt/gobolt/internal/program"
)

// Room for more program headers. A core dump keeps only the first page of a file, so the
// table and the notes belong there. The table gets its room in the first of these ways that works:
//
//  1. The notes behind it shift up, and the sections in their way move to a new segment.
//     Only those may that the loader finds through headers, and that no code names.
//  2. A file with fixed addresses grows downwards: the headers and the notes go into a new
//     page before the old first one. Static programs need this, as their start-up code
//     names the section behind the notes.
//  3. As in 1, but notes move to the new segment too: if possible, not those that identify the file.
//  4. The table itself moves to a new segment. This is for files whose code follows the headers.

const (
	// firstPage is how much of a file a core dump keeps at least.
	firstPage = 4096
	// lowestAddress is where Linux by default lets mappings begin.
	lowestAddress = 0x10000
	oldHeaderName = ".note.gobolt.ehdr"
	farTableName  = ".gobolt.phdr"
)

// HeaderRoom says where the program header table goes.
type HeaderRoom struct {
	// lowered is how far the image grew downwards, and all of it moved in the file.
	lowered uint64
	// shifted are the sections that have a new place in the first segment, by address.
	shifted []*output.Section
	// far holds the table if it moved.
	far    *output.Section
	extras extras
}

// MakeHeaderRoom makes room for the segments added so far, and for those that the tables may add.
func MakeHeaderRoom(p *program.Program, img *output.Image) HeaderRoom {
	room := HeaderRoom{extras: findExtras(img)}
	if !p.MayGrow {
		return room // it gets no segment
	}
	count := len(img.Headers) + len(img.Added) + len(img.Holes) + 1 // one for read-only tables
	if img.File.Segment(elf.PT_GNU_EH_FRAME) == nil {
		count++
	}
	size := uint64(count * programHeaderSize)
	// llvm-bolt moves the table away, and leaves its old place unused.
	if (img.File.Header.Phoff == fileHeaderSize || img.File.IsFromBolt()) && firstLoad(img).Offset == 0 {
		groups := groupSections(p)
		shift := func(stays func(*input.Section) bool) bool { return room.shiftUp(img, groups, size, stays) }
		if shift(isNote) || room.growDownwards(p, img, groups, size) || shift(identifiesFile) || shift(isNothing) {
			return room
		}
	}
	room.moveTable(img, size)
	return room
}

func isNote(s *input.Section) bool  { return s.Type == elf.SHT_NOTE }
func isNothing(*input.Section) bool { return false }

func identifiesFile(s *input.Section) bool {
	return s.Name == ".note.gnu.build-id" || s.Name == ".note.package"
}

// group is adjacent sections that only move together.
type group struct {
	addr.Range
	sections []*input.Section
	align    uint64
	movable  bool
}

// groupSections returns the loaded sections, by address, up to the first that cannot move.
func groupSections(p *program.Program) (groups []group) {
	for _, s := range p.File.LoadedSections() {
		if n := len(groups); n == 0 || !belongTogether(p.File, groups[n-1], s) {
			if n > 0 && !groups[n-1].movable {
				break
			}
			groups = append(groups, group{Range: s.Range, align: 1, movable: true})
		}
		g := &groups[len(groups)-1]
		g.End = s.End
		g.sections = append(g.sections, s)
		g.align, g.movable = max(g.align, s.Align), g.movable && isMovable(p, s)
	}
	return groups
}

func belongTogether(f *input.File, g group, next *input.Section) bool {
	// One dynamic tag may cover adjacent tables of relocations.
	if last := g.sections[len(g.sections)-1]; last.IsDynamicRelocs() && next.IsDynamicRelocs() {
		return true
	}
	return slices.ContainsFunc(f.Segments, func(h input.Segment) bool {
		return h.Type != elf.PT_LOAD && h.Stored().Overlaps(g.Range) && h.Stored().Overlaps(next.Range)
	})
}

func isMovable(p *program.Program, s *input.Section) bool {
	if p.IsNamed(s) || s.Relocs != nil || strings.HasPrefix(s.Name, oldHeaderName) || s.Flags&(elf.SHF_WRITE|elf.SHF_EXECINSTR) != 0 {
		return false
	}
	return s.Type == elf.SHT_NOTE || s.Name == ".interp" || slices.ContainsFunc(p.File.Dynamic, func(e input.DynamicEntry) bool {
		return input.NamesTable(e.Tag) && addr.In(e.Value) == s.Start
	})
}

// fitFrom returns the lowest address from a on at which the group's sections keep their alignment.
func (g group) fitFrom(a addr.In) addr.In { return a + (g.Start-a)%addr.In(g.align) }

// shiftUp clears the file for a table of that size, and reports whether it could.
func (room *HeaderRoom) shiftUp(img *output.Image, groups []group, size uint64, stays func(*input.Section) bool) bool {
	first := firstLoad(img)
	next := first.Addr + fileHeaderSize + addr.In(size)
	var starts []addr.In // of the groups in the way; 0 for those that leave
	for _, g := range groups {
		if g.Start >= next {
			break
		}
		if !g.movable {
			return false
		}
		start := g.fitFrom(next)
		if end := start + addr.In(g.Size()); slices.ContainsFunc(g.sections, stays) && end-first.Addr <= firstPage {
			next = end
		} else {
			start = 0
		}
		starts = append(starts, start)
	}
	used := uint64(next - first.Addr)
	for _, h := range img.File.Segments {
		if h.Type == elf.PT_LOAD && h != first.Segment && h.FileSize > 0 && (uint64(h.Offset) < used || h.Addr < next) {
			return false
		}
	}
	if addr.Offset(used) > img.OriginalEnd {
		return false
	}
	for i, start := range starts {
		if start == 0 {
			evict(img, groups[i])
		} else {
			room.shift(img, groups[i], start)
		}
	}
	first.FileSize = max(first.FileSize, used)
	first.MemSize = max(first.MemSize, used)
	return true
}

func evict(img *output.Image, g group) {
	for _, s := range g.sections {
		img.LoadDescribed(img.Of(s))
		follow(img, s)
	}
}

func (room *HeaderRoom) shift(img *output.Image, g group, start addr.In) {
	for _, in := range g.sections {
		s := img.Of(in)
		s.Addr += addr.Out(start - g.Start)
		s.Offset += addr.Offset(start - g.Start)
		room.shifted = append(room.shifted, s)
		follow(img, in)
	}
}

// follow leads the program headers and dynamic tags that name a section to its new place.
func follow(img *output.Image, s *input.Section) {
	for i := range img.Headers {
		if h := &img.Headers[i]; h.Type != elf.PT_LOAD && h.Type != elf.PT_PHDR && h.Addr == s.Start && h.FileSize > 0 {
			h.Section = img.Of(s)
		}
	}
	for _, entry := range img.File.Dynamic {
		if addr.In(entry.Value) == s.Start && input.NamesTable(entry.Tag) {
			binary.LittleEndian.PutUint64(img.Old(entry.At), uint64(img.Of(s).Addr))
		}
	}
}

// growDownwards adds room below the first segment, and reports whether it could.
func (room *HeaderRoom) growDownwards(p *program.Program, img *output.Image, groups []group, size uint64) bool {
	// Code finds the ELF header by __ehdr_start, so a copy stays in the old place. It
	// is wrapped in a note, as objcopy --only-keep-debug lets no other section precede one.
	note := output.AppendNote(nil, output.NoteOldHeader, make([]byte, fileHeaderSize))
	before := uint64(len(note) - fileHeaderSize)
	var lowered uint64
	for _, h := range img.Headers {
		if h.Type == elf.PT_LOAD {
			lowered = max(lowered, addr.AlignUp(fileHeaderSize+size+before, max(h.Align, firstPage)))
		}
	}
	base := firstLoad(img).Addr
	// All moves in the file, which would run into bytes that must keep their offset.
	if p.PositionIndependent() || uint64(base) < lowestAddress+lowered || len(room.extras.fixed) > 0 {
		return false
	}
	room.lowered = lowered
	newBase := base - addr.In(lowered)
	next := newBase + fileHeaderSize + addr.In(size)
	for _, g := range groups {
		start := g.fitFrom(next)
		if end := start + addr.In(g.Size()); g.movable && isNote(g.sections[0]) && uint64(end-newBase)+before <= firstPage {
			room.shift(img, g, start)
			next = end
		}
	}
	oldHeader := &output.Section{Name: img.FreshName(oldHeaderName), Type: elf.SHT_NOTE, Flags: elf.SHF_ALLOC,
		Addr: base.Unmoved() - addr.Out(before), Offset: -addr.Offset(before), Size: uint64(len(note)), Align: 4, Data: note}
	img.Add(oldHeader)
	room.shifted = append(room.shifted, oldHeader)
	return true
}

// moveTable puts the table in a new segment. GNU strip writes another table before that
// segment's sections and lowers its address to suit, so there must be free addresses below.
func (room *HeaderRoom) moveTable(img *output.Image, size uint64) {
	for _, s := range img.File.LoadedSections() {
		if strings.HasPrefix(s.Name, farTableName) {
			img.Drop(s)
		}
	}
	room.far = &output.Section{Name: img.FreshName(farTableName), Type: elf.SHT_PROGBITS, Align: 8, Data: make([]byte, size)}
	// Its offset must equal its distance from the base, which fixed bytes in the file would outrun.
	fixed := uint64(max(room.extras.end(), img.OriginalEnd) - img.OriginalEnd)
	img.LoadApart(room.far, 2*img.PageSize()+fixed)
}
