package input

import (
	"cmp"
	"debug/elf"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/cursor"
)

// Section types that debug/elf lacks.
const (
	TypeRELR elf.SectionType = 19
	TypeCREL elf.SectionType = 0x40000014
)

// SectionIndex is a position in the section header table.
type SectionIndex uint32

// Section is a section header and its bytes. The range of a section that is
// not loaded starts at 0.
type Section struct {
	addr.Range
	Index     SectionIndex
	Name      string
	Type      elf.SectionType
	Flags     elf.SectionFlag
	Offset    addr.Offset
	Link      SectionIndex
	Info      uint32
	Align     uint64
	EntrySize uint64
	Data      []byte // nil for SHT_NOBITS

	// Relocs is the section of static relocations that applies to this one, or nil.
	Relocs *Section
}

// Loaded reports whether the section is in memory when the file runs.
func (s *Section) Loaded() bool { return s.Flags&elf.SHF_ALLOC != 0 }

// IsCode reports whether the section holds instructions.
func (s *Section) IsCode() bool {
	return s.Loaded() && s.Flags&elf.SHF_EXECINSTR != 0 && len(s.Data) > 0
}

// HoldsVariables reports whether the section is of a type that a program's own data can have.
func (s *Section) HoldsVariables() bool {
	return s.Type == elf.SHT_PROGBITS || s.Type == elf.SHT_INIT_ARRAY || s.Type == elf.SHT_FINI_ARRAY || s.Type == elf.SHT_PREINIT_ARRAY
}

// IsStaticRelocs reports whether the section holds relocations for the linker, not the loader.
func (s *Section) IsStaticRelocs() bool {
	return !s.Loaded() && (s.Type == elf.SHT_RELA || s.Type == elf.SHT_REL || s.Type == TypeCREL)
}

// LinkedName is the name that the linker gave the section. llvm-bolt renames those that it adds a successor to.
func (s *Section) LinkedName() string { return strings.TrimPrefix(s.Name, ".bolt.org") }

// AddendsInPlace reports whether a relocation section leaves its addends in the fields that it fills.
func (s *Section) AddendsInPlace() bool {
	const crelHasAddends = 4
	return s.Type == elf.SHT_REL || s.Type == TypeCREL && len(s.Data) > 0 && s.Data[0]&crelHasAddends == 0
}

// From returns the section's bytes from an address in it on.
func (s *Section) From(a addr.In) []byte { return s.Data[a-s.Start:] }

func (f *File) parseSections() error {
	h := &f.Header
	if h.Shoff == 0 {
		return nil
	}
	if want := 16 + 6*f.PointerSize(); int(h.Shentsize) != want {
		return fmt.Errorf("ELF header: section headers have %d bytes, not %d; the file is damaged", h.Shentsize, want)
	}
	// Counts too large for the ELF header stand in section 0.
	first, _, err := f.readSectionHeaders(1)
	if err != nil {
		return err
	}
	count, namesIndex := cmp.Or(uint64(h.Shnum), first[0].Size()), SectionIndex(h.Shstrndx)
	if h.Shstrndx == uint16(elf.SHN_XINDEX) {
		namesIndex = first[0].Link
	}
	var nameOffsets []uint32
	f.Sections, nameOffsets, err = f.readSectionHeaders(min(count, uint64(len(f.Data))))
	if err != nil {
		return err
	}
	names := f.SectionByIndex(namesIndex)
	if names == nil {
		return fmt.Errorf("ELF header: the section names are in section %d, which does not exist; the file is damaged", namesIndex)
	}
	if names.Type != elf.SHT_STRTAB || names.Loaded() {
		return fmt.Errorf("ELF header: section %d does not hold the section names; the file is damaged", namesIndex)
	}
	f.SectionNames = names
	names.Data, err = f.slice("the table of section names", uint64(names.Offset), names.Size())
	if err != nil {
		return err
	}
	for i, s := range f.Sections[1:] {
		s.Name = stringAt(names.Data, nameOffsets[i+1])
		if err := f.attach(s); err != nil {
			return err
		}
	}
	slices.SortStableFunc(f.loaded, func(a, b *Section) int { return cmp.Compare(a.Start, b.Start) })
	return nil
}

func (f *File) readSectionHeaders(count uint64) (sections []*Section, nameOffsets []uint32, err error) {
	table, err := f.slice("the section header table", f.Header.Shoff, count*uint64(f.Header.Shentsize))
	if err != nil {
		return nil, nil, err
	}
	c, word := cursor.New("section header table", table, f.Order), f.PointerSize()
	for i := range SectionIndex(count) {
		nameOffsets = append(nameOffsets, c.U32())
		s := &Section{Index: i, Type: elf.SectionType(c.U32()), Flags: elf.SectionFlag(c.Uint(word))}
		s.Start, s.Offset = addr.In(c.Uint(word)), addr.Offset(c.Uint(word))
		s.End = s.Start + addr.In(c.Uint(word))
		s.Link, s.Info, s.Align, s.EntrySize = SectionIndex(c.U32()), c.U32(), c.Uint(word), c.Uint(word)
		sections = append(sections, s)
	}
	return sections, nameOffsets, c.Err()
}

// attach checks a section and ties it to its bytes and to what it relocates.
func (f *File) attach(s *Section) (err error) {
	if s.End < s.Start || s.Align&(s.Align-1) != 0 || s.Align > 1<<30 {
		return fmt.Errorf("section %q has an impossible size or alignment; the file is damaged", s.Name)
	}
	if s.Type == elf.SHT_NOBITS && s.Loaded() && s.Flags&elf.SHF_TLS == 0 {
		f.zeroed = append(f.zeroed, s)
	}
	if s.Type == elf.SHT_NOBITS || s.Type == elf.SHT_NULL || s.Size() == 0 {
		return nil
	}
	s.Data, err = f.slice(fmt.Sprintf("section %q", s.Name), uint64(s.Offset), s.Size())
	if err != nil {
		return err
	}
	if s.Loaded() {
		f.loaded = append(f.loaded, s)
	}
	if target := f.SectionByIndex(SectionIndex(s.Info)); target != nil && s.IsStaticRelocs() {
		if target.Relocs != nil {
			return fmt.Errorf("sections %q and %q relocate the same section; the file is damaged", target.Relocs.Name, s.Name)
		}
		target.Relocs = s
	}
	return nil
}

// SectionByIndex returns a section, or nil for 0 and for an index that is out of range.
func (f *File) SectionByIndex(i SectionIndex) *Section {
	if i == 0 || uint64(i) >= uint64(len(f.Sections)) {
		return nil
	}
	return f.Sections[i]
}

// Section returns the first section with a name, or nil.
func (f *File) Section(name string) *Section {
	return f.findSection(func(s *Section) bool { return s.Name == name })
}

// SectionByType returns the first section of a type, or nil.
func (f *File) SectionByType(t elf.SectionType) *Section {
	return f.findSection(func(s *Section) bool { return s.Type == t })
}

func (f *File) findSection(match func(*Section) bool) *Section {
	if i := slices.IndexFunc(f.Sections, match); i > 0 {
		return f.Sections[i]
	}
	return nil
}

// IsFromBolt reports whether llvm-bolt wrote the file.
func (f *File) IsFromBolt() bool {
	return f.findSection(func(s *Section) bool { return strings.HasPrefix(s.Name, ".bolt.") || s.Name == ".note.bolt_info" }) != nil
}

// LoadedSections returns the sections whose bytes are loaded from the file, by address.
func (f *File) LoadedSections() []*Section { return f.loaded }

// SectionAt returns the section whose loaded bytes include a, or nil.
func (f *File) SectionAt(a addr.In) *Section {
	i := sort.Search(len(f.loaded), func(i int) bool { return f.loaded[i].End > a })
	if i < len(f.loaded) && f.loaded[i].Start <= a {
		return f.loaded[i]
	}
	return nil
}

// sectionHolding is SectionAt, but also finds the sections that have no bytes in the file.
func (f *File) sectionHolding(a addr.In) *Section {
	if i := slices.IndexFunc(f.zeroed, func(s *Section) bool { return s.Contains(a) }); i >= 0 {
		return f.zeroed[i]
	}
	return f.SectionAt(a)
}

// BytesAt returns the size loaded bytes at a, or nil if no one section holds them.
func (f *File) BytesAt(a addr.In, size int) []byte {
	if s := f.SectionAt(a); s != nil && uint64(size) <= uint64(s.End-a) {
		return s.From(a)[:size]
	}
	return nil
}

// WordAt returns the 64-bit word that is loaded at a.
func (f *File) WordAt(a addr.In) (word uint64, ok bool) {
	if b := f.BytesAt(a, 8); b != nil {
		return f.Order.Uint64(b), true
	}
	return 0, false
}

// IsPLT reports whether the section holds the PLT entries for calls through the GOT.
func (s *Section) IsPLT() bool {
	return s.Name == ".plt" || s.Name == ".iplt" || strings.HasPrefix(s.Name, ".plt.")
}

// TouchesCode reports whether an address lies in a section of code, or at its end.
func (f *File) TouchesCode(a addr.In) bool {
	at, before := f.SectionAt(a), f.SectionAt(a-1)
	return at != nil && at.IsCode() || before != nil && before.IsCode()
}
