package convert

import (
	"maps"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/lift"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/program"
)

// followRuns replaces a profile's runs by the fall-throughs that they pass. Only free functions have any.
func followRuns(pool parallel.Pool, p *program.Program, prof *profile.Profile) error {
	byFunction := map[*program.Function][]profile.Run{}
	for _, run := range prof.Runs {
		frag := p.FragmentAt(run.Start)
		if frag != nil && frag.Func.Treatment == program.Free && run.Start <= run.Last && frag.Contains(run.Last) {
			byFunction[frag.Func] = append(byFunction[frag.Func], run)
		}
	}
	functions := slices.Collect(maps.Keys(byFunction))
	found := make([][]profile.Branch, len(functions))
	err := parallel.EachWith(pool, len(functions), func(builder *lift.Builder, i int) error {
		found[i] = fallThroughs(p, builder.Sketch(p, functions[i]), byFunction[functions[i]])
		return nil
	})
	prof.Runs = nil
	prof.Branches = append(prof.Branches, slices.Concat(found...)...)
	return err
}

func fallThroughs(p *program.Program, f *program.Graph, runs []profile.Run) (edges []profile.Branch) {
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
		first, last := f.BlockAt(run.Start), f.BlockAt(run.Last)
		if first != program.Outside && last != program.Outside && stops[first] == stops[last] {
			change[first] += run.Count
			change[last] -= run.Count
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
func appendFallThrough(edges []profile.Branch, p *program.Program, f *program.Graph, b *program.Block, count uint64) []profile.Branch {
	from := lift.LastInstruction(p, f, b)
	if padding := b.Code().End; b.PadSize > 0 {
		if b.JumpSize > 0 {
			edges = append(edges, profile.Branch{From: from, To: padding, Count: count})
		}
		from = padding + addr.In(isa.LastIn(p.Arch, f.Fragments[b.Fragment].Bytes(padding)[:b.PadSize]))
	}
	return append(edges, profile.Branch{From: from, To: b.Next.Target, Count: count})
}
