package kernel

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
)

// tablePlace says where a table is: in a section of its own, or else between two symbols.
type tablePlace struct{ section, start, stop string }

func bounded(section, stem string) tablePlace {
	return tablePlace{section, "__start_" + stem, "__stop_" + stem}
}

func ended(stem string) tablePlace { return tablePlace{"." + stem, "__" + stem, "__" + stem + "_end"} }

// tableBounds returns those of the tables' start and stop symbols that the file defines.
func tableBounds(f *input.File, kinds []*tableKind) map[string]addr.In {
	wanted, found := map[string]bool{}, map[string]addr.In{}
	for _, kind := range kinds {
		wanted[kind.where.start], wanted[kind.where.stop] = true, true
	}
	for i := range f.Symbols.All {
		if s := &f.Symbols.All[i]; s.IsDefined() && !s.IsFunc() {
			if name := f.Symbols.Name(s); name != "" && wanted[name] {
				found[name] = s.Value
			}
		}
	}
	return found
}

// find returns the table's bytes, which are none if the file lacks it.
func (p tablePlace) find(f *input.File, bounds map[string]addr.In) (addr.Range, error) {
	if s := f.Section(p.section); p.section != "" && s != nil && s.Loaded() {
		return s.Range, nil
	}
	start, hasStart := bounds[p.start]
	stop, hasStop := bounds[p.stop]
	if hasStart != hasStop || stop < start || uint64(stop-start) > uint64(len(f.Data)) {
		return addr.Range{}, fmt.Errorf("the symbols %s and %s do not enclose it; use vmlinux as it was linked, with all its symbols", p.start, p.stop)
	}
	return addr.Range{Start: start, End: stop}, nil
}

// runtimeConstants returns the sections that each list the uses of one constant.
func runtimeConstants(f *input.File) []string {
	pattern := regexp.MustCompile(`^runtime_(ptr|shift)_\w+$`)
	var names []string
	for _, s := range f.LoadedSections() {
		if pattern.MatchString(s.Name) {
			names = append(names, s.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
