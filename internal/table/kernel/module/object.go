package module

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/isa/x86"
)

// object is a module in a form that both its linked and its relocatable file map to. Places are offsets in sections.
type object struct {
	header   elf.Header64
	sections []*section
	symbols  []*symbol
}

type section struct {
	name             string
	kind             elf.SectionType
	flags            elf.SectionFlag
	start            addr.In // 0 unless it is linked and loaded
	size             uint64
	align, entrySize uint64
	data             []byte // nil for SHT_NOBITS
	link             *section
	relocs           []reloc
	// self is the symbol that stands for the section, or nil.
	self *symbol
}

type symbol struct {
	input.Symbol // Value counts from the start of home, if there is one
	name         string
	home         *section
}

type reloc struct {
	offset uint64
	kind   elf.R_X86_64
	symbol *symbol
	addend int64
}

func (s *section) loaded() bool { return s.flags&elf.SHF_ALLOC != 0 }
func (s *section) isCode() bool { return s.loaded() && s.flags&elf.SHF_EXECINSTR != 0 }

// resize cuts the section short, or fills it up with a byte.
func (s *section) resize(size uint64, fill byte) {
	s.data = append(s.data[:min(size, s.size)], bytes.Repeat([]byte{fill}, int(size-min(size, s.size)))...)
	s.size = size
}

func (s *symbol) address() addr.In {
	if s.home == nil {
		return s.Value
	}
	return s.home.start + s.Value
}

// field is NoField for a type that the kernel's loader refuses.
func (r *reloc) field() isa.Field {
	if r.kind == elf.R_X86_64_PC8 {
		return isa.NoField
	}
	if kind := (x86.Arch{}).Reloc(input.RelocType(r.kind)); kind.Class == isa.Direct {
		return kind.Field
	}
	return isa.NoField
}

// value returns the bytes that the loader writes into the field of s.
func (r *reloc) value(s *section) []byte {
	value := r.symbol.address() + addr.In(r.addend)
	if r.field().Relative() {
		value -= s.start + addr.In(r.offset)
	}
	return binary.LittleEndian.AppendUint64(nil, uint64(value))[:r.field().Size()]
}

func (r *reloc) bytes(s *section) []byte { return s.data[r.offset:][:r.field().Size()] }

func (o *object) section(name string) *section {
	if i := slices.IndexFunc(o.sections, func(s *section) bool { return s.name == name }); i >= 0 {
		return o.sections[i]
	}
	return nil
}

// symbolOf returns the symbol that stands for a section, and adds it if need be.
func (o *object) symbolOf(s *section) *symbol {
	if s.self == nil {
		s.self = &symbol{Symbol: input.Symbol{Info: uint8(elf.STT_SECTION)}, home: s}
		o.symbols = append(o.symbols, s.self)
	}
	return s.self
}

// remove takes out a section to which nothing refers, and its symbols.
func (o *object) remove(gone *section) {
	o.sections = slices.DeleteFunc(o.sections, func(s *section) bool { return s == gone })
	o.symbols = slices.DeleteFunc(o.symbols, func(s *symbol) bool { return s.home == gone })
}
