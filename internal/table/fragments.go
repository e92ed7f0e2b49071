package table

import (
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/program"
)

// FragmentsByFunction returns the fragments that hold each moved function's code, or its gate, in output order.
func (out *Output) FragmentsByFunction() map[*program.Function][]*addrmap.Fragment {
	all := map[*program.Function][]*addrmap.Fragment{}
	for i := range out.Map.Fragments {
		f := &out.Map.Fragments[i]
		parts := []*program.Part{out.Program.PartAt(f.Owner)}
		if f.Whole {
			span := f.Span(0)
			parts = out.Program.PartsIn(span.InRange())
		}
		for _, part := range parts {
			if own := all[part.Func]; len(own) == 0 || own[len(own)-1] != f {
				all[part.Func] = append(own, f)
			}
		}
	}
	return all
}
