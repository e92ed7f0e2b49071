package table

import (
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/program"
)

// FragmentsByFunction returns the fragments that hold each moved function's code, or its entry thunk, in output order.
func (out *Output) FragmentsByFunction() map[*program.Function][]*addrmap.Fragment {
	all := map[*program.Function][]*addrmap.Fragment{}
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
