package probes

import (
	"slices"

	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/profile/counters"
	"github.com/gobolt/gobolt/internal/program"
)

// thunk counts the entries of a function that is not free, and stays as it is.
// What led to it now leads to a probe elsewhere, which jumps on to it.
func (pl *placer) thunk(f *program.Function) probed {
	entry := f.Fragments[0]
	kind := program.ThunkForCalls
	if pl.mayHaveAnotherAddress(f) {
		kind = program.ThunkForAll
	} else if entry.RefKinds&(program.ByCall|program.ByJump) == 0 {
		return probed{}
	}
	if entry.Unexplained || entry.NoProbes || pl.p.Far != program.Near {
		return probed{}
	}
	thunk := &program.Graph{Function: &program.Function{Fragments: f.Fragments[:1], Index: f.Index}, Layout: [][]program.BlockID{{0}}, Blocks: []program.Block{
		{Start: entry.Start, Exit: program.Goto, Next: program.Edge{Target: entry.Start, To: program.Outside}, Added: true},
	}}
	var first isa.Inst
	pl.p.Arch.Decode(entry.Bytes(entry.Start), entry.Start, &first)
	if first.Flow == isa.LandingMark {
		thunk.AddEdit(0, program.Edit{At: entry.Start, Code: &isa.Snippet{Bytes: pl.p.Arch.PlainMark(entry.Bytes(entry.Start))}})
	}
	thunk.AddEdit(0, program.Edit{At: entry.Start, Code: pl.count(pl.flagsRead(entry.Start, cautious))})
	pl.reset(2)
	pl.Edges = append(pl.Edges, counters.Edge{To: 1, Target: entry.Start}, counters.Edge{From: 1, How: counters.Counted})
	return probed{f: thunk.Function, unassembled: thunk, thunk: kind, graph: pl.encode(), counters: 1, outFrags: 1}
}

// mayHaveAnotherAddress reports whether nothing is found by its distance from the function's address.
func (pl *placer) mayHaveAnotherAddress(f *program.Function) bool {
	entry := f.Fragments[0]
	namesItself := func(r program.Ref) bool { return !r.Use.Transfers() && entry.Room().Contains(r.Target) }
	isNamed := func(l program.Label) bool {
		return l.RefKinds&^(program.ByOwnJump|program.ByTable|program.ByUnwinder) != 0
	}
	return f.Treatment == program.Rigid && !entry.HasData && !entry.Glued && (entry.Index == 0 || !pl.p.Fragments[entry.Index-1].Glued) &&
		!slices.ContainsFunc(entry.Refs, namesItself) && !slices.ContainsFunc(entry.Labels, isNamed)
}
