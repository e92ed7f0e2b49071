package convert

import (
	"maps"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/lift"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/program"
)

// maxSkipped bounds a chain of blocks that only jump, which may be a cycle.
const maxSkipped = 16

// unthread replaces each branch of a rewrite that skips padding, or blocks that only jump, by the program's own edges through them.
func unthread(pool parallel.Pool, p *program.Program, m *addrmap.Map, prof *profile.Profile) error {
	byFunction := map[*program.Function][]profile.Branch{}
	var others []profile.Branch
	for _, b := range prof.Branches {
		frag := p.FragmentAt(b.From)
		if b.From != profile.Outside && frag != nil && frag.Func.Treatment == program.Free {
			byFunction[frag.Func] = append(byFunction[frag.Func], b)
		} else {
			others = append(others, b)
		}
	}
	functions := slices.Collect(maps.Keys(byFunction))
	found := make([][]profile.Branch, len(functions))
	err := parallel.EachWith(pool, len(functions), func(builder *lift.Builder, i int) error {
		f := builder.Sketch(p, functions[i])
		for _, b := range byFunction[functions[i]] {
			if edges := skippedEdges(p, m, f, b); edges != nil {
				found[i] = append(found[i], edges...)
			} else {
				found[i] = append(found[i], b)
			}
		}
		return nil
	})
	prof.Branches = slices.Concat(append(found, others)...)
	return err
}

// skippedEdges returns the edges that a branch stands for, or nil if it is one itself or no path is found.
func skippedEdges(p *program.Program, m *addrmap.Map, f *program.Graph, branch profile.Branch) []profile.Branch {
	id := f.BlockAt(branch.From)
	if id == program.Outside {
		return nil
	}
	b := &f.Blocks[id]
	// A call within the block may lead to where the block's jump does.
	if branch.From < lift.LastInstruction(p, f, b) {
		return nil
	}
	for e := range b.Edges {
		if e.Target == branch.To && (e != &b.Next || b.PadSize == 0) {
			return nil
		}
	}
	for e := range b.Edges {
		if edges := chain(p, f, b, e, branch.To, branch.Count); edges != nil {
			return edges
		}
	}
	// A case of a switch that became empty has the address of the block behind it.
	if b.Last == isa.IndirectJump && p.RefKindsAt(branch.To)&^program.ByOwnJump == 0 {
		for id := range f.Blocks {
			via := &f.Blocks[id]
			isEmptyCase := onlyJumps(via) && via.RefKinds&^program.ByOwnJump != 0
			if isEmptyCase && m.Entry(via.Start) == m.Entry(branch.To) {
				if edges := chain(p, f, via, &via.Next, branch.To, branch.Count); edges != nil {
					return append(edges, profile.Branch{From: branch.From, To: via.Start, Count: branch.Count})
				}
			}
		}
	}
	return nil
}

func onlyJumps(b *program.Block) bool { return b.BodySize == 0 && b.Exit == program.Goto }

// chain returns the records of a path that starts with the edge e of a block, and leads
// to target through blocks that only jump. It returns nil if there is no such path.
func chain(p *program.Program, f *program.Graph, from *program.Block, e *program.Edge, target addr.In, count uint64) (edges []profile.Branch) {
	for range maxSkipped {
		if e == &from.Next && (from.JumpSize == 0 || from.Exit == program.Branch) {
			edges = appendFallThrough(edges, p, f, from, count)
		} else {
			edges = append(edges, profile.Branch{From: from.Body().End, To: e.Target, Count: count})
		}
		if e.Target == target {
			return edges
		}
		if e.To == program.Outside || !onlyJumps(&f.Blocks[e.To]) {
			break
		}
		from = &f.Blocks[e.To]
		e = &from.Next
	}
	return nil
}
