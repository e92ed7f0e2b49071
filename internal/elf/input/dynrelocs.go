package input

import (
	"debug/elf"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
)

// IsDynamicRelocs reports whether the section holds RELA or REL relocations that are applied at start-up.
func (s *Section) IsDynamicRelocs() bool {
	return s.Loaded() && (s.Type == elf.SHT_RELA || s.Type == elf.SHT_REL)
}

// RelocEntrySize is the size of an entry of a RELA or REL section in a 64-bit file.
func (s *Section) RelocEntrySize() uint64 {
	if s.Type == elf.SHT_REL {
		return RelocSize - 8
	}
	return RelocSize
}

// AddendPlace returns where the addend of one of the section's relocations is stored.
func (s *Section) AddendPlace(index int, r *Reloc) addr.In {
	const addendOffset = 16
	if s.AddendsInPlace() {
		return r.At
	}
	return s.Start + addr.In(index*RelocSize+addendOffset)
}

// DynamicRelocSections returns the loaded RELA and REL sections. A static program has
// one too, for its IFUNCs, though no dynamic section names it.
func (f *File) DynamicRelocSections() []*Section {
	var sections []*Section
	for _, s := range f.loaded {
		if s.IsDynamicRelocs() {
			sections = append(sections, s)
		}
	}
	return sections
}

// DynamicRelocs is ReadRelocs for one of DynamicRelocSections, with each addend as the loader takes it.
func (f *File) DynamicRelocs(s *Section) ([]Reloc, error) {
	relocs, err := f.ReadRelocs(s)
	if err != nil {
		return nil, err
	}
	if s.Type == elf.SHT_REL {
		for i := range relocs {
			relocs[i].Addend = f.implicitAddend(relocs[i])
		}
	} else if slices.ContainsFunc(relocs, f.marksPLT) {
		relocs = slices.Clone(relocs)
		for i := range relocs {
			if f.marksPLT(relocs[i]) {
				relocs[i].Addend = 0
			}
		}
	}
	return relocs, nil
}

// implicitAddend returns the addend of a REL relocation, which is the word that it replaces.
// A GOT slot has none: it may hold the address that lazy binding starts from.
func (f *File) implicitAddend(r Reloc) int64 {
	word := f.BytesAt(r.At, f.PointerSize())
	switch {
	case word == nil || f.fillsGOTSlot(r.Type()):
		return 0
	case len(word) == 4:
		return int64(f.Order.Uint32(word))
	}
	return int64(f.Order.Uint64(word))
}

func (f *File) fillsGOTSlot(t RelocType) bool {
	switch f.Machine {
	case elf.EM_X86_64:
		return t == RelocType(elf.R_X86_64_GLOB_DAT) || t == RelocType(elf.R_X86_64_JMP_SLOT)
	case elf.EM_AARCH64:
		return t == RelocType(elf.R_AARCH64_GLOB_DAT) || t == RelocType(elf.R_AARCH64_JUMP_SLOT)
	}
	return false
}

// marksPLT tells the addends of ld -z mark-plt, which say where a slot's PLT entry is, and are not added.
func (f *File) marksPLT(r Reloc) bool {
	if f.Machine != elf.EM_X86_64 || r.Type() != RelocType(elf.R_X86_64_JMP_SLOT) {
		return false
	}
	home := f.SectionAt(addr.In(r.Addend))
	return home != nil && home.IsCode()
}
