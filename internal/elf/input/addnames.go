package input

import (
	"debug/elf"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
)

// Named is a function that something other than a symbol names.
type Named struct {
	addr.Range
	Name    string
	IsLocal bool
}

// AddNames gives a file without .symtab the names of some functions, besides its dynamic symbols. Those of a debug file stay its Names.
func (f *File) AddNames(functions []Named) {
	t := &SymbolTable{Section: &Section{Type: elf.SHT_SYMTAB}, Strings: &Section{Type: elf.SHT_STRTAB}, All: make([]Symbol, 1), file: f}
	text := []byte{0}
	if len(f.Dynsyms.All) > 0 {
		t.All, text = slices.Clone(f.Dynsyms.All), slices.Concat(f.Dynsyms.Strings.Data, text)
	}
	size := 0
	for _, function := range functions {
		size += len(function.Name) + 1
	}
	t.All, text = slices.Grow(t.All, len(functions)), slices.Grow(text, size)
	for _, function := range functions {
		home := f.SectionAt(function.Start)
		if home == nil || home.Index >= SectionIndex(elf.SHN_LORESERVE) {
			continue
		}
		binding := elf.STB_GLOBAL
		if function.IsLocal {
			binding = elf.STB_LOCAL
		}
		t.All = append(t.All, Symbol{NameOffset: uint32(len(text)), Info: elf.ST_INFO(binding, elf.STT_FUNC),
			Shndx: uint16(home.Index), Value: function.Start, Size: function.Size()})
		text = append(append(text, function.Name...), 0)
	}
	t.Strings.Data = text
	if f.Names == f.Guides {
		f.Names = t
	}
	f.Guides = t
}
