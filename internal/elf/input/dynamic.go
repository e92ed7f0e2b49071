package input

import (
	"debug/elf"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/cursor"
)

// DynamicEntry is an entry of the dynamic section.
type DynamicEntry struct {
	Tag   elf.DynTag
	Value uint64
	At    addr.In // of the value
}

func (f *File) parseDynamic() error {
	segment := f.Segment(elf.PT_DYNAMIC)
	if segment == nil || segment.FileSize == 0 {
		return nil
	}
	c, word := cursor.New("dynamic section", f.Data[segment.Offset:][:segment.FileSize], f.Order), f.PointerSize()
	for c.More() {
		tag := elf.DynTag(c.Uint(word))
		if tag == elf.DT_NULL {
			break
		}
		at := segment.Addr + addr.In(c.Offset())
		f.Dynamic = append(f.Dynamic, DynamicEntry{tag, c.Uint(word), at})
	}
	return c.Err()
}

// DynamicEntry returns the first dynamic entry with a tag, or nil.
func (f *File) DynamicEntry(tag elf.DynTag) *DynamicEntry {
	for i := range f.Dynamic {
		if f.Dynamic[i].Tag == tag {
			return &f.Dynamic[i]
		}
	}
	return nil
}

// NamesTable tells the dynamic tags that hold the address of a read-only table.
func NamesTable(tag elf.DynTag) bool {
	switch tag {
	case elf.DT_HASH, elf.DT_GNU_HASH, elf.DT_SYMTAB, elf.DT_STRTAB, elf.DT_VERSYM, elf.DT_VERDEF, elf.DT_VERNEED,
		elf.DT_RELA, elf.DT_REL, elf.DT_JMPREL, TagRELR:
		return true
	}
	return false
}
