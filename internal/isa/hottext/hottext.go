// Package hottext finds what a program holds of __hot_start and __hot_end, by which it
// learns where its hot code is, mostly to put that on huge pages.
package hottext

import (
	"debug/elf"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
)

// Bound is one of the two symbols, by its name.
type Bound string

// The bounds.
const (
	Start Bound = "__hot_start"
	End   Bound = "__hot_end"
)

// Symbols returns the symbols of a table that are bounds, defined or not.
func Symbols(t *input.SymbolTable) map[*input.Symbol]Bound {
	found := map[*input.Symbol]Bound{}
	for i := range t.All {
		if name := Bound(t.Name(&t.All[i])); name == Start || name == End {
			found[&t.All[i]] = name
		}
	}
	return found
}

// Use is a field that holds a bound plus an addend, less its own address if it is relative.
type Use struct {
	Bound  Bound
	At     addr.In
	Field  isa.Field
	Addend int64
	// Relocs, unless it is nil, has at Index the relocation by which the loader fills the field.
	Relocs *input.Section
	Index  int
}

type finder struct {
	file *input.File
	arch isa.Arch
	uses []Use
	// known has the position in uses of each field.
	known map[addr.In]int
}

// Uses returns all uses, given the static relocations of each section. It is an error if one cannot be set.
func Uses(f *input.File, arch isa.Arch, relocsOf func(*input.Section) []input.Reloc) ([]Use, error) {
	symbols, dynamic := Symbols(&f.Symbols), Symbols(&f.Dynsyms)
	if len(symbols)+len(dynamic) == 0 {
		return nil, nil
	}
	s := finder{file: f, arch: arch, known: map[addr.In]int{}}
	for _, section := range f.LoadedSections() {
		for _, r := range relocsOf(section) {
			symbol := &f.Symbols.All[r.Symbol()]
			if bound, isBound := symbols[symbol]; isBound && !s.addStatic(&r, bound, symbol) {
				return nil, fmt.Errorf("the reference to %s at %s has a form that cannot be set", bound, r.At)
			}
		}
	}
	if err := s.addDynamic(dynamic); err != nil {
		return nil, err
	}
	for _, use := range s.uses {
		// Without a relocation of its own, a word that is not 0 has a packed one.
		word, _ := f.WordAt(use.At)
		if f.Type == elf.ET_DYN && !use.Field.Relative() && use.Relocs == nil && (word == 0 || f.SectionAt(use.At).IsCode()) {
			return nil, fmt.Errorf("the linker made a constant of %s at %s; define the symbol in the program", use.Bound, use.At)
		}
	}
	return s.uses, nil
}

func (s *finder) add(use Use) {
	if _, isKnown := s.known[use.At]; !isKnown {
		s.known[use.At] = len(s.uses)
		s.uses = append(s.uses, use)
	}
}

// addStatic reports whether the relocation has a form that is understood.
func (s *finder) addStatic(r *input.Reloc, bound Bound, symbol *input.Symbol) bool {
	kind := s.arch.Reloc(r.Type())
	field := s.file.BytesAt(r.At, kind.Field.Size())
	switch {
	case kind.Class == isa.NoAddress || s.isTransfer(r):
		return true
	case kind.Class == isa.GOTSlot && !kind.Field.IsInteger() && !symbol.IsDefined():
		// No linker relaxes these instructions, and the slot is found by its dynamic relocation.
		return slices.Contains(slices.Collect(maps.Values(Symbols(&s.file.Dynsyms))), bound)
	case field == nil || kind.Field == isa.NoField || !kind.Field.IsInteger():
		return false
	case kind.Class == isa.Direct:
		s.add(Use{Bound: bound, At: r.At, Field: kind.Field, Addend: r.Addend})
		return true
	case kind.Class != isa.GOTSlot:
		return false
	}
	// The linker may have relaxed the instruction, to take the address or to hold it.
	value := addr.In(kind.Field.Get(field))
	target := r.At + value - addr.In(r.Addend)
	switch home := s.file.SectionAt(target); {
	case value == symbol.Value:
		s.add(Use{Bound: bound, At: r.At, Field: isa.Abs32S})
	case target == symbol.Value:
		s.add(Use{Bound: bound, At: r.At, Field: kind.Field, Addend: r.Addend})
	case home != nil && strings.HasPrefix(home.Name, ".got") && s.file.BytesAt(target, isa.Abs64.Size()) != nil:
		s.add(Use{Bound: bound, At: target, Field: isa.Abs64})
	default:
		return false
	}
	return true
}

// addDynamic finds the loader's relocations of the fields so far, and of others by a bound's name.
func (s *finder) addDynamic(symbols map[*input.Symbol]Bound) error {
	plt := s.file.DynamicEntry(elf.DT_JMPREL)
	for _, section := range s.file.DynamicRelocSections() {
		if plt != nil && addr.In(plt.Value) == section.Start {
			continue
		}
		relocs, err := s.file.DynamicRelocs(section)
		if err != nil {
			return err
		}
		for i, r := range relocs {
			kind := s.arch.Reloc(r.Type())
			if r.Symbol() != 0 && kind.Field == isa.Abs64 && s.file.BytesAt(r.At, kind.Field.Size()) != nil {
				if bound, isBound := symbols[&s.file.SymbolsOf(section).All[r.Symbol()]]; isBound {
					s.add(Use{Bound: bound, At: r.At, Field: isa.Abs64, Addend: r.Addend})
				}
			}
			known, isKnown := s.known[r.At]
			if !isKnown {
				continue
			}
			use := &s.uses[known]
			if section.AddendsInPlace() || use.Field != isa.Abs64 || !slices.Contains([]isa.RelocClass{isa.Direct, isa.Import, isa.LoadBase}, kind.Class) {
				return fmt.Errorf("the loader's relocation of %s at %s has a form that cannot be set", use.Bound, r.At)
			}
			use.Relocs = section
			use.Index = i
		}
	}
	return nil
}

// isTransfer tells a call or jump to a function that has a bound's name. It goes on reaching that function.
func (s *finder) isTransfer(r *input.Reloc) bool {
	switch s.file.Machine {
	case elf.EM_X86_64:
		return elf.R_X86_64(r.Type()) == elf.R_X86_64_PLT32
	case elf.EM_AARCH64:
		return elf.R_AARCH64(r.Type()) == elf.R_AARCH64_CALL26 || elf.R_AARCH64(r.Type()) == elf.R_AARCH64_JUMP26
	}
	return false
}
