package passes

import (
	"slices"

	"github.com/gobolt/gobolt/internal/program"
)

// MoveRest ends a plan with all functions that can move and do not yet, each as it is, if the program's functions must stay together.
func MoveRest(plan *program.Plan) {
	if !plan.MovesTogether {
		return
	}
	rest := make([]*program.Function, 0, len(plan.Fragments))
	plan.OutputFragments = slices.Grow(plan.OutputFragments, len(plan.Fragments))
	for i := 0; i < len(plan.Fragments); i++ {
		first := i
		if f := plan.Fragments[i].Func; plan.Moves.Has(f) || f.Treatment == program.Pinned {
			continue
		}
		for plan.Fragments[i].Glued {
			i++
		}
		outFrag := program.OutputFragment{Fragments: plan.Fragments[first : i+1], Cold: true, Tight: true}
		Align(plan.Program, &outFrag)
		plan.OutputFragments = append(plan.OutputFragments, outFrag)
		for _, frag := range outFrag.Fragments {
			rest = append(rest, frag.Func)
		}
	}
	for _, f := range rest {
		plan.Moves[f.Index] = program.Move{Kind: program.Whole, Evicted: true}
	}
}
