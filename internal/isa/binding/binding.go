// Package binding finds the imports of a library that may be bound to its own functions,
// once the user has promised that no other file interposes those.
package binding

import (
	"debug/elf"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
)

// Slots returns the function that each such GOT slot stands for. A relocation names
// one version of a symbol, so a call to another file's version of it is not among them.
func Slots(f *input.File, arch isa.Arch) (map[addr.In]addr.In, error) {
	slots := map[addr.In]addr.In{}
	// A filter's definitions only stand in for those of another library.
	if f.DynamicEntry(elf.DT_FILTER) != nil || f.DynamicEntry(elf.DT_AUXILIARY) != nil {
		return slots, nil
	}
	err := f.EachDynamicReloc(func(r *input.Reloc, symbols *input.SymbolTable) {
		if r.Symbol() == 0 || r.Addend != 0 || arch.Reloc(r.Type()).Class != isa.Import {
			return
		}
		// A weak definition is there to be replaced, and an IFUNC's value is only its resolver.
		symbol := &symbols.All[r.Symbol()]
		isPlain := symbol.Type() == elf.STT_FUNC && elf.ST_BIND(symbol.Info) == elf.STB_GLOBAL
		if isPlain && symbols.InCode(r.Symbol()) && !isAllocator(symbols.Name(symbol)) {
			slots[r.At] = symbol.Value
		}
	})
	return slots, err
}

// isAllocator tells the functions of which a process must use one set, as its files free each other's memory.
func isAllocator(name string) bool {
	switch name {
	case "malloc", "calloc", "realloc", "reallocarray", "free", "cfree", "free_sized", "free_aligned_sized",
		"aligned_alloc", "memalign", "posix_memalign", "valloc", "pvalloc", "malloc_usable_size":
		return true
	}
	newAndDelete := []string{"_Znw", "_Zna", "_Zdl", "_Zda"}
	return slices.ContainsFunc(newAndDelete, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// EagerPLT is the relocations of the PLT, in a file that has them all applied at start-up, directly after the others.
type EagerPLT struct {
	Section *input.Section
	// Size and OthersSize are DT_PLTRELSZ and DT_RELASZ.
	Size, OthersSize *input.DynamicEntry
}

// FindEagerPLT returns nil for any other file, and for one whose slots the loader signs.
func FindEagerPLT(f *input.File) *EagerPLT {
	const aarch64SignedPLT = elf.DT_LOPROC + 3
	value := func(tag elf.DynTag) uint64 {
		if entry := f.DynamicEntry(tag); entry != nil {
			return entry.Value
		}
		return 0
	}
	bindsNow := f.DynamicEntry(elf.DT_BIND_NOW) != nil || value(elf.DT_FLAGS)&uint64(elf.DF_BIND_NOW) != 0 || value(elf.DT_FLAGS_1)&uint64(elf.DF_1_NOW) != 0
	isSigned := f.Machine == elf.EM_AARCH64 && f.DynamicEntry(aarch64SignedPLT) != nil
	start := addr.In(value(elf.DT_JMPREL))
	follows := value(elf.DT_RELASZ) > 0 && addr.In(value(elf.DT_RELA)+value(elf.DT_RELASZ)) == start
	s := f.SectionAt(start)
	if !bindsNow || isSigned || !follows || s == nil || s.Type != elf.SHT_RELA || s.Start != start || s.Size() != value(elf.DT_PLTRELSZ) {
		return nil
	}
	return &EagerPLT{s, f.DynamicEntry(elf.DT_PLTRELSZ), f.DynamicEntry(elf.DT_RELASZ)}
}
