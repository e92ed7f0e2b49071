package address

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/profile/attach"
)

// symbolAddress fails for a name that several functions have.
func symbolAddress(f *input.File, name string) (at addr.In, known bool) {
	for _, table := range []*input.SymbolTable{&f.Dynsyms, f.Names} {
		var places []addr.In
		for i := range table.All {
			if s := &table.All[i]; s.IsDefined() && table.Name(s) == name {
				places = append(places, s.Value)
			}
		}
		if len(places) > 0 {
			return places[0], slices.Min(places) == slices.Max(places)
		}
	}
	return 0, false
}

// functionHolding returns the name of the function at an address, a global one if it can, or "".
func functionHolding(f *input.File, a addr.In) (name string) {
	for _, table := range []*input.SymbolTable{&f.Dynsyms, f.Names} {
		for i := range table.All {
			s := &table.All[i]
			if !s.IsFunc() || !s.IsDefined() || a < s.Value || uint64(a-s.Value) >= max(s.Size, 1) {
				continue
			}
			name = strings.Clone(table.Name(s))
			if !s.IsLocal() {
				return name
			}
		}
	}
	return name
}

// functionAt names the original's function, given an address in each file.
func (mp *mapper) functionAt(now addr.Out, old addr.In) string {
	if mp.original != nil {
		if name := functionHolding(mp.original.File, old); name != "" {
			return name
		}
	}
	f := mp.m.FragmentAt(now)
	if f == nil {
		return strings.TrimSuffix(functionHolding(mp.output.File, addr.In(now)), ".org")
	}
	if !f.Whole {
		now = mp.m.Entry(f.Owner)
	}
	name := cmp.Or(functionHolding(mp.output.File, addr.In(now)), attach.AddressName(f.Owner))
	return strings.TrimSuffix(name, ".gate")
}
