package input

import (
	"debug/elf"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
)

// TextEndSymbols returns the symbols of a table that linkers put at the end of the code.
func (t *SymbolTable) TextEndSymbols() []*Symbol {
	var found []*Symbol
	for i := range t.All {
		s := &t.All[i]
		if s.Size != 0 || !s.IsDefined() || s.IsSection() || s.IsThreadLocal() {
			continue
		}
		if name := t.Name(s); name == "etext" || name == "_etext" || name == "__etext" {
			found = append(found, s)
		}
	}
	return found
}

// TextEnds returns the values that etext has, or may have if no symbol tells. Most linkers
// put it at the end of the last section of code, and gold at the end of that segment.
func (f *File) TextEnds() []addr.In {
	var ends []addr.In
	for _, s := range slices.Concat(f.Symbols.TextEndSymbols(), f.Dynsyms.TextEndSymbols()) {
		ends = append(ends, s.Value)
	}
	hasRelocs := slices.ContainsFunc(f.loaded, func(s *Section) bool { return s.IsCode() && s.Relocs != nil })
	if len(ends) == 0 && !hasRelocs {
		ends = f.possibleTextEnds()
	}
	slices.Sort(ends)
	return slices.DeleteFunc(slices.Compact(ends), func(end addr.In) bool { return f.SectionAt(end-1) == nil })
}

func (f *File) possibleTextEnds() (ends []addr.In) {
	for _, segment := range f.Segments {
		if segment.Type != elf.PT_LOAD || segment.Flags&elf.PF_X == 0 {
			continue
		}
		// A rewrite may have added a segment of code behind the one that etext ends.
		ends = slices.DeleteFunc(ends, func(end addr.In) bool { return !f.EndsToolSection(end) })
		stored := segment.Stored()
		for _, s := range slices.Backward(f.loaded) {
			if s.IsCode() && stored.Contains(s.Start) {
				ends = append(ends, s.End, stored.End)
				break
			}
		}
	}
	return slices.DeleteFunc(ends, f.HasOtherSymbolAt)
}

// HasOtherSymbolAt reports whether a symbol other than etext has that address.
func (f *File) HasOtherSymbolAt(a addr.In) bool {
	own := f.Symbols.TextEndSymbols()
	for i := range f.Symbols.All {
		s := &f.Symbols.All[i]
		if s.Value == a && s.IsDefined() && !s.IsSection() && !s.IsThreadLocal() && !slices.Contains(own, s) {
			return true
		}
	}
	return false
}

// EndsToolSection reports whether a is the end of a section that tools fill, so that no program has a label of its own there.
func (f *File) EndsToolSection(a addr.In) bool {
	s := f.SectionAt(a - 1)
	if s == nil || s.End != a {
		return false
	}
	prefixes := []string{".fini", ".init", ".plt", ".iplt", ".eh_frame", ".gcc_except_table", ".text.gobolt"}
	isMovedText := s.Name == ".text" && f.Section(".text.original") != nil
	return isMovedText || slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s.Name, prefix) })
}
