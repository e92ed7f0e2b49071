package input

import (
	"debug/elf"
	"fmt"

	"github.com/gobolt/gobolt/internal/addr"
)

// Dynamic tags that debug/elf lacks.
const (
	TagRELR      elf.DynTag = 36
	tagRELRSize  elf.DynTag = 35
	tagRELREntry elf.DynTag = 37
)

// CheckRelocForms makes sure that DynamicRelocSections, the RELR sections and Dynsyms are all that the
// loader goes by. A relocation that is overlooked would go on naming code that has moved.
func (f *File) CheckRelocForms() error {
	tags := map[elf.DynTag]uint64{} // of tags that are repeated, loaders take the last
	for _, entry := range f.Dynamic {
		tags[entry.Tag] = entry.Value
		if form, cure := f.unreadTag(entry.Tag); form != "" {
			return fmt.Errorf("dynamic section: has %s, which cannot be read; %s", form, cure)
		}
		if !f.isKnownTag(entry.Tag) {
			return fmt.Errorf("dynamic section: the tag %#x is unknown, and may name relocations; link without the option that adds it", uint64(entry.Tag))
		}
	}
	for _, s := range f.Sections {
		if err := f.checkSectionType(s); err != nil {
			return err
		}
	}
	if len(f.Dynamic) > 0 && f.SectionAt(f.Dynamic[0].At) == nil {
		return fmt.Errorf("no section header describes the dynamic section at %s; use the file as the linker wrote it", f.Segment(elf.PT_DYNAMIC).Addr)
	}
	if at := addr.In(tags[elf.DT_SYMTAB]); at != 0 && (f.Dynsyms.Section == nil || f.Dynsyms.Section.Start != at) {
		return fmt.Errorf("DT_SYMTAB names symbols at %s, which no section header describes; use the file as the linker wrote it", at)
	}
	return f.checkRelocTables(tags)
}

// unreadTag names the form of relocations that a tag stands for, if it is known but not read.
func (f *File) unreadTag(tag elf.DynTag) (form, cure string) {
	const unpack = "link with --pack-dyn-relocs=none"
	switch {
	case 0x6000000f <= tag && tag <= 0x60000012:
		return "Android's packed relocations (DT_ANDROID_REL or DT_ANDROID_RELA)", unpack
	case 0x6fffe000 <= tag && tag <= 0x6fffe005:
		return "Android's RELR relocations (DT_ANDROID_RELR)", "link without --use-android-relr-tags"
	case tag == 38 || tag == 0x40000026:
		return "compact dynamic relocations (DT_CREL)", "link without -z crel"
	case f.Machine == elf.EM_AARCH64 && 0x70000011 <= tag && tag <= 0x70000013:
		return "packed relocations of signed pointers (DT_AARCH64_AUTH_RELR)", unpack
	case tag == elf.DT_GNU_CONFLICT || tag == elf.DT_GNU_CONFLICTSZ:
		return "prelink's relocations (DT_GNU_CONFLICT)", "run prelink --undo first"
	}
	return "", ""
}

// isKnownTag tells the tags that are read, or that name neither code nor relocations.
func (f *File) isKnownTag(tag elf.DynTag) bool {
	const gnuFlags1 = 0x6ffffdf4
	switch tag {
	case elf.DT_GNU_HASH, elf.DT_VERSYM, elf.DT_VERDEF, elf.DT_VERDEFNUM, elf.DT_VERNEED, elf.DT_VERNEEDNUM, elf.DT_RELACOUNT, elf.DT_RELCOUNT,
		elf.DT_FLAGS_1, gnuFlags1, elf.DT_TLSDESC_PLT, elf.DT_TLSDESC_GOT, elf.DT_CONFIG, elf.DT_AUDIT, elf.DT_DEPAUDIT,
		elf.DT_AUXILIARY, elf.DT_USED, elf.DT_FILTER, elf.DT_CHECKSUM, elf.DT_FEATURE, elf.DT_POSFLAG_1, elf.DT_PLTPAD, elf.DT_PLTPADSZ,
		elf.DT_SYMINFO, elf.DT_SYMINSZ, elf.DT_SYMINENT, elf.DT_GNU_PRELINKED, elf.DT_GNU_LIBLIST, elf.DT_GNU_LIBLISTSZ:
		return true
	}
	switch own := tag - elf.DT_LOPROC; {
	case 0 <= tag && tag <= tagRELREntry:
		return tag != elf.DT_ENCODING-1 // which was never assigned
	case f.Machine == elf.EM_X86_64:
		return own == 0 || own == 1 || own == 3 // the marked PLT
	case f.Machine == elf.EM_AARCH64:
		isPLTKind := own == 1 || own == 3 || own == 5
		isMemoryTagging := own == 9 || own == 11 || own == 12 || own == 13 || own == 15
		return isPLTKind || isMemoryTagging
	}
	return false
}

func (f *File) checkSectionType(s *Section) error {
	target := f.SectionByIndex(SectionIndex(s.Info))
	relocatesLoaded := s.Link != 0 && f.SectionByIndex(s.Link) == f.Symbols.Section && target != nil && target.Loaded()
	switch {
	case len(s.Data) == 0:
	case s.Loaded() && !f.isKnownType(s.Type), !s.Loaded() && relocatesLoaded && !f.isKnownType(s.Type) && s.Type != TypeCREL:
		return fmt.Errorf("section %q has the type %#x, which may hold relocations and cannot be read; link with plain RELA, REL or RELR relocations", s.Name, uint32(s.Type))
	case relocatesLoaded && s.IsStaticRelocs() && s.AddendsInPlace():
		return fmt.Errorf("section %q has static REL relocations, whose addends the link has overwritten; link without --emit-relocs", s.Name)
	}
	return nil
}

// isKnownType tells the types of section that are read, or that hold no relocations.
func (f *File) isKnownType(t elf.SectionType) bool {
	const (
		firstLLVM, lastLLVM = 0x6fff4c00, 0x6fff4c10
		gnuSFrame           = 0x6ffffff4
		sunSymbolInfo       = 0x6ffffffc
		x86Unwind           = elf.SHT_LOPROC + 1
		armAttributes       = elf.SHT_LOPROC + 3
		armTaggedGlobals    = elf.SHT_LOPROC + 8
	)
	switch t {
	case elf.SHT_GNU_HASH, elf.SHT_GNU_VERSYM, elf.SHT_GNU_VERDEF, elf.SHT_GNU_VERNEED, elf.SHT_GNU_ATTRIBUTES, elf.SHT_GNU_LIBLIST, gnuSFrame, sunSymbolInfo:
		return true
	case x86Unwind:
		return f.Machine == elf.EM_X86_64
	case armAttributes, armTaggedGlobals:
		return f.Machine == elf.EM_AARCH64
	}
	// The types from SHT_LOUSER on mean nothing to any loader.
	return t <= elf.SHT_DYNSYM || elf.SHT_INIT_ARRAY <= t && t <= TypeRELR || firstLLVM <= t && t <= lastLLVM || t >= elf.SHT_LOUSER
}

// relocTable is a table of relocations as the dynamic tags describe it.
type relocTable struct {
	name               string
	start, size, entry elf.DynTag
	kind               elf.SectionType
	entrySize          uint64
}

func (f *File) checkRelocTables(tags map[elf.DynTag]uint64) error {
	rela := relocTable{"DT_RELA", elf.DT_RELA, elf.DT_RELASZ, elf.DT_RELAENT, elf.SHT_RELA, RelocSize}
	rel := relocTable{"DT_REL", elf.DT_REL, elf.DT_RELSZ, elf.DT_RELENT, elf.SHT_REL, RelocSize - 8}
	relr := relocTable{"DT_RELR", TagRELR, tagRELRSize, tagRELREntry, TypeRELR, 8}
	plt := rela
	if elf.DynTag(tags[elf.DT_PLTREL]) == elf.DT_REL {
		plt = rel
	}
	plt.name, plt.start, plt.size = "DT_JMPREL", elf.DT_JMPREL, elf.DT_PLTRELSZ
	for _, t := range []relocTable{rela, rel, relr, plt} {
		if size, has := tags[t.entry]; has && size != t.entrySize && tags[t.size] > 0 {
			return fmt.Errorf("the relocations of %s have %d bytes each, not %d; the file is damaged", t.name, size, t.entrySize)
		}
		// A table may run through several sections.
		for at, rest := addr.In(tags[t.start]), tags[t.size]; rest > 0; {
			s := f.SectionAt(at)
			if s == nil || s.Type != t.kind || uint64(at-s.Start)%t.entrySize != 0 {
				return fmt.Errorf("%s names relocations at %s, which no section header describes; use the file as the linker wrote it", t.name, at)
			}
			rest -= min(rest, uint64(s.End-at))
			at = s.End
		}
	}
	return nil
}
