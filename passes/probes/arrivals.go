package probes

import (
	"slices"

	"github.com/gobolt/gobolt/internal/program"
)

// A function that only counted code calls needs no counter for how often it is
// entered: the reader adds up its callers' counts. They must be solved first,
// so the graphs are written callers first, and one function of each cycle of
// calls does without the saving.

// callersFirst returns the functions in reverse postorder of the call graph.
func callersFirst(p *program.Program) []*program.Function {
	type visit struct {
		f         *program.Function
		frag, ref int
	}
	seen := make([]bool, len(p.Fragments))
	order := make([]*program.Function, 0, len(p.Functions))
	var stack []visit
	push := func(f *program.Function) {
		if i := f.Fragments[0].Index; !seen[i] {
			seen[i] = true
			stack = append(stack, visit{f: f})
		}
	}
	for _, root := range slices.Backward(p.Functions) {
		for push(root); len(stack) > 0; {
			switch top := &stack[len(stack)-1]; {
			case top.frag == len(top.f.Fragments):
				order = append(order, top.f)
				stack = stack[:len(stack)-1]
			case top.ref == len(top.f.Fragments[top.frag].Refs):
				top.frag, top.ref = top.frag+1, 0
			default:
				ref := top.f.Fragments[top.frag].Refs[top.ref]
				top.ref++
				if ref.Use.Transfers() {
					if to := p.FragmentAt(ref.Target); to != nil {
						push(to.Func)
					}
				}
			}
		}
	}
	slices.Reverse(order)
	return order
}

// findArrivals tells, by the fragment with its entry, each function whose callers all count and come before it.
func findArrivals(p *program.Program, order []*program.Function) []bool {
	known := make([]bool, len(p.Fragments))
	if !p.MayGrow {
		return known // any caller may yet be left as it was
	}
	if p.RecoversFromFaults {
		return known // a callee that ends early would seem to have run on
	}
	for _, f := range order {
		entry := f.Fragments[0]
		fallenInto := entry.Index > 0 && p.Fragments[entry.Index-1].Falls
		known[entry.Index] = entry.RefKinds&^(program.ByCall|program.ByJump|program.ByOwnJump) == 0 && !fallenInto && !entry.KeepsBody
	}
	done := make([]bool, len(p.Fragments))
	for _, f := range order {
		done[f.Fragments[0].Index] = true
		counts := f.Treatment == program.Free && !mayRunOldCopy(p, f)
		for _, frag := range f.Fragments {
			for _, ref := range frag.Refs {
				if to := p.FragmentAt(ref.Target); to != nil && (!counts || done[to.Index] && (to.Func != f || ref.Use == program.Calls)) {
					known[to.Index] = false
				}
			}
		}
	}
	return known
}

// mayRunOldCopy errs towards yes: it takes any short jump from a neighbour to keep the old copy.
func mayRunOldCopy(p *program.Program, f *program.Function) bool {
	return slices.ContainsFunc(f.Fragments, func(frag *program.InputFragment) bool {
		stays := func(i int) bool {
			return i >= 0 && i < len(p.Fragments) && p.Fragments[i].Func.Treatment != program.Free
		}
		return frag.KeepsBody || frag.KeepsAddress || stays(frag.Index-1) || stays(frag.Index+1)
	})
}
