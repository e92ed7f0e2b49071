package input

import (
	"cmp"
	"debug/elf"
	"fmt"

	"github.com/gobolt/gobolt/internal/addr"
)

// Symbol is an entry of a symbol table, laid out as in a 64-bit file.
type Symbol struct {
	NameOffset uint32
	Info       uint8
	Other      uint8
	Shndx      uint16
	Value      addr.In
	Size       uint64
}

// SymbolSize is the size of a Symbol in a 64-bit file.
const SymbolSize = 24

// SymbolIndex is a position in a symbol table; 0 is no symbol.
type SymbolIndex uint32

// Type is the symbol's type.
func (s *Symbol) Type() elf.SymType { return elf.ST_TYPE(s.Info) }

// IsLocal reports whether the symbol's binding is local.
func (s *Symbol) IsLocal() bool { return elf.ST_BIND(s.Info) == elf.STB_LOCAL }

// IsFunc reports whether the symbol names a function, or the resolver of one.
func (s *Symbol) IsFunc() bool { return s.Type() == elf.STT_FUNC || s.IsIndirect() }

// IsIndirect reports whether the symbol's value is a resolver, which returns the function.
func (s *Symbol) IsIndirect() bool { return s.Type() == elf.STT_GNU_IFUNC }

// IsThreadLocal reports whether the symbol's value is an offset in thread-local storage.
func (s *Symbol) IsThreadLocal() bool { return s.Type() == elf.STT_TLS }

// IsSection reports whether the symbol stands for its section.
func (s *Symbol) IsSection() bool { return s.Type() == elf.STT_SECTION }

// IsDefined reports whether the symbol has a value in this file.
func (s *Symbol) IsDefined() bool { return s.Shndx != uint16(elf.SHN_UNDEF) }

// SymbolTable is .symtab or .dynsym. The zero value is a table that the file lacks.
type SymbolTable struct {
	Section *Section
	Strings *Section
	All     []Symbol

	file     *File
	extended []byte // SHT_SYMTAB_SHNDX
}

// Name returns the name of a symbol.
func (t *SymbolTable) Name(s *Symbol) string { return stringAt(t.Strings.Data, s.NameOffset) }

// Home returns the section that a symbol is defined in, or nil.
//
// The loader goes by a symbol's address, so tools such as strip leave stale section numbers
// behind. Where the two disagree, the address wins for dynamic symbols and for functions.
// Other symbols may mark the end of their section, or lie outside it on purpose.
func (t *SymbolTable) Home(i SymbolIndex) *Section {
	s, numbered := &t.All[i], t.numberedSection(i)
	if numbered != nil && s.IsThreadLocal() && numbered.Flags&elf.SHF_TLS == 0 {
		return nil
	}
	if numbered != nil && numbered.Loaded() && (numbered.Contains(s.Value) || numbered.End == s.Value && s.Size == 0 && !s.IsFunc()) {
		return numbered
	}
	isAddress := t.file.Type != elf.ET_REL && s.IsDefined() && s.Shndx < uint16(elf.SHN_LORESERVE) && !s.IsThreadLocal() && !s.IsSection()
	if isAddress && (t.Section.Type == elf.SHT_DYNSYM || s.IsFunc() && s.Size > 0) {
		return cmp.Or(t.file.sectionHolding(s.Value), numbered)
	}
	return numbered
}

func (t *SymbolTable) numberedSection(i SymbolIndex) *Section {
	index := t.All[i].Shndx
	if index == uint16(elf.SHN_XINDEX) && 4*uint64(i)+4 <= uint64(len(t.extended)) {
		return t.file.SectionByIndex(SectionIndex(t.file.Order.Uint32(t.extended[4*uint64(i):])))
	}
	if index >= uint16(elf.SHN_LORESERVE) {
		return nil
	}
	return t.file.SectionByIndex(SectionIndex(index))
}

// InCode reports whether a symbol is defined in a section of code, and lies in it or at its end.
func (t *SymbolTable) InCode(i SymbolIndex) bool {
	home := t.Home(i)
	return home != nil && home.IsCode() && home.Start <= t.All[i].Value && t.All[i].Value <= home.End
}

// Lookup returns the first defined symbol with a name, or nil. It reads the whole table.
func (t *SymbolTable) Lookup(name string) *Symbol {
	for i := range t.All {
		s := &t.All[i]
		end := uint64(s.NameOffset) + uint64(len(name))
		if text := t.Strings.Data; end < uint64(len(text)) && text[end] == 0 && string(text[s.NameOffset:end]) == name && s.IsDefined() {
			return s
		}
	}
	return nil
}

func (f *File) parseSymbolTables() (err error) {
	f.Symbols, err = f.parseSymbols(elf.SHT_SYMTAB)
	if err != nil {
		return err
	}
	f.Dynsyms, err = f.parseSymbols(elf.SHT_DYNSYM)
	f.Names = &f.Symbols
	if len(f.Symbols.All) == 0 {
		f.Names = &f.Dynsyms
	}
	f.Guides = f.Names
	return err
}

func (f *File) parseSymbols(kind elf.SectionType) (SymbolTable, error) {
	s := f.SectionByType(kind)
	if s == nil {
		return SymbolTable{}, nil
	}
	t := SymbolTable{Section: s, Strings: f.SectionByIndex(s.Link), file: f}
	if t.Strings == nil || t.Strings.Type != elf.SHT_STRTAB {
		return t, fmt.Errorf("section %q has no string table; the file is damaged", s.Name)
	}
	if err := checkEntries(s, 8+2*f.PointerSize()); err != nil {
		return t, err
	}
	if x := f.SectionByType(elf.SHT_SYMTAB_SHNDX); x != nil && x.Link == s.Index {
		t.extended = x.Data
	}
	var native bool
	t.All, native = view[Symbol](f, s.Data)
	if native {
		return t, nil
	}
	for c := f.Cursor(s); c.More(); {
		sym := Symbol{NameOffset: c.U32()}
		if f.Class == elf.ELFCLASS32 {
			sym.Value, sym.Size = addr.In(c.U32()), uint64(c.U32())
		}
		sym.Info, sym.Other, sym.Shndx = c.U8(), c.U8(), c.U16()
		if f.Class == elf.ELFCLASS64 {
			sym.Value, sym.Size = addr.In(c.U64()), c.U64()
		}
		t.All = append(t.All, sym)
	}
	return t, nil
}

func checkEntries(s *Section, size int) error {
	if len(s.Data)%size != 0 {
		return fmt.Errorf("section %q has %d bytes, which is no multiple of its %d-byte entries; the file is damaged", s.Name, len(s.Data), size)
	}
	return nil
}
