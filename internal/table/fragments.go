package table

import (
	"fmt"

	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/program"
)

// FragmentsByFunction returns the fragments that hold each moved function's code, or its entry thunk, in output order.
func (out *Output) FragmentsByFunction() map[*program.Function][]*addrmap.Fragment {
	all := make(map[*program.Function][]*addrmap.Fragment, min(len(out.Map.Fragments), len(out.Program.Functions)))
	for i := range out.Map.Fragments {
		f := &out.Map.Fragments[i]
		frags := []*program.InputFragment{out.Program.FragmentAt(f.Owner)}
		if f.Whole {
			span := f.Span(0)
			frags = out.Program.FragmentsIn(span.InRange())
		}
		for _, frag := range frags {
			if own := all[frag.Func]; len(own) == 0 || own[len(own)-1] != f {
				all[frag.Func] = append(own, f)
			}
		}
	}
	return all
}

// FragmentSuffix is what a fragment's symbol adds to its function's name. It is
// empty for the fragment with the entry, which keeps the function's own symbol.
func FragmentSuffix(f *addrmap.Fragment) string {
	switch {
	case f.EntryThunk:
		return ".gate"
	case f.Index == 1:
		return ".cold"
	case f.Index > 1:
		return fmt.Sprintf(".cold.%d", f.Index)
	}
	return ""
}
