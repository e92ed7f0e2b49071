package convert

import (
	"maps"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/lift"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/profile/trace"
	"github.com/gobolt/gobolt/internal/program"
)

// followRuns adds to a trace's branches the fall-throughs that its runs pass. Only free functions have any.
func followRuns(pool parallel.Pool, p *program.Program, t *trace.Trace) error {
	byFunction := map[*program.Function][]trace.Run{}
	for run := range t.Runs {
		if frag := p.FragmentAt(run.Start); frag != nil && frag.Func.Treatment == program.Free && run.Start <= run.Last && frag.Contains(run.Last) {
			byFunction[frag.Func] = append(byFunction[frag.Func], run)
		}
	}
	functions := slices.Collect(maps.Keys(byFunction))
	found := make([][]program.Call, len(functions))
	err := parallel.EachWith(pool, len(functions), func(builder *lift.Builder, i int) error {
		found[i] = fallThroughs(p, builder.Sketch(p, functions[i]), byFunction[functions[i]], t.Runs)
		return nil
	})
	for _, edge := range slices.Concat(found...) {
		addBranch(t, edge.From, edge.To, trace.Taken{Count: edge.Count})
	}
	return err
}

func fallThroughs(p *program.Program, f *program.Graph, runs []trace.Run, counts map[trace.Run]uint64) (edges []program.Call) {
	// stops counts the blocks before each one that control cannot fall out of.
	stops := make([]int32, len(f.Blocks)+1)
	for id := range f.Blocks {
		b := &f.Blocks[id]
		stops[id+1] = stops[id]
		if b.Exit != program.Branch && (b.Exit != program.Goto || b.JumpSize > 0) {
			stops[id+1]++
		}
	}
	change := make([]uint64, len(f.Blocks))
	for _, run := range runs {
		// A run past a jump joins two branches that did not follow each other, as around an interrupt.
		if first, last := f.BlockAt(run.Start), f.BlockAt(run.Last); first != program.Outside && last != program.Outside && stops[first] == stops[last] {
			change[first] += counts[run]
			change[last] -= counts[run]
		}
	}
	var count uint64
	for id := range f.Blocks {
		count += change[id]
		if count > 0 {
			edges = appendFallThrough(edges, p, f, &f.Blocks[id], count)
		}
	}
	return edges
}

// appendFallThrough goes through a block's padding, since llvm-bolt drops a record that steps over it.
func appendFallThrough(edges []program.Call, p *program.Program, f *program.Graph, b *program.Block, count uint64) []program.Call {
	from := lift.LastInstruction(p, f, b)
	if padding := b.Code().End; b.PadSize > 0 {
		if b.JumpSize > 0 {
			edges = append(edges, program.Call{From: from, To: padding, Count: count})
		}
		from = padding + addr.In(isa.LastIn(p.Arch, f.Fragments[b.Fragment].Bytes(padding)[:b.PadSize]))
	}
	return append(edges, program.Call{From: from, To: b.Next.Target, Count: count})
}
