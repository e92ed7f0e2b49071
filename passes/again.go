package passes

import (
	"slices"

	"github.com/gobolt/gobolt/internal/program"
)

// This file keeps a file from growing each time that it is rewritten.

// inAddedSections returns the functions of each section that an earlier rewrite added, if all
// can leave it. The section then goes, so that the file does not grow with each rewrite.
func inAddedSections(p *program.Program) (leaving []*program.Function) {
	added := p.File.AddedSections()
	if len(added) == 0 || p.MovesTogether {
		return nil
	}
	canMove := func(f *program.Function) bool { return f.Treatment != program.Pinned }
	kept := p.Kept(canMove)
	for _, s := range added {
		frags := p.FragmentsIn(s.Range)
		if !slices.ContainsFunc(frags, func(frag *program.InputFragment) bool { return !canMove(frag.Func) || kept[frag.Func] }) {
			for _, frag := range frags {
				leaving = append(leaving, frag.Func)
			}
		}
	}
	return leaving
}

// settledByEarlierRewrites returns the functions that stay in a file without relocations, since moving
// them would only add a further copy: old copies that have a new one, and new ones that must be kept.
func settledByEarlierRewrites(p *program.Program) map[*program.Function]bool {
	if !p.KeepsAllOldCopies() || len(p.Fragments) == 0 || p.Fragments[len(p.Fragments)-1].Start < p.CopiesFrom {
		return nil
	}
	settled := map[*program.Function]bool{}
	kept := p.Kept(func(f *program.Function) bool { return f.Treatment != program.Pinned })
	for _, f := range p.Functions {
		if f.Entry() >= p.CopiesFrom {
			settled[f] = kept[f]
		} else {
			settled[f] = isSuperseded(p, f.Fragments[0])
		}
	}
	return settled
}

// isSuperseded tells an entry that jumps to its copy, or that has no room to and is no longer called.
func isSuperseded(p *program.Program, entry *program.InputFragment) bool {
	const forwarderEnd = 9 // a landing mark and a jump
	if len(entry.Refs) > 0 {
		if first := entry.Refs[0]; first.Use == program.Jumps && first.Offset < forwarderEnd && first.Target >= p.CopiesFrom {
			return true
		}
	}
	return entry.RefKinds&(program.ByCall|program.ByJump) == 0 && min(entry.FirstTarget, entry.End) < entry.Start+forwarderEnd
}

// refills reports whether moved code is to fill the holes in what earlier rewrites added. Holes scatter hot
// code. That is no matter in a shuffle, and without relocations they lie among hot code that stays.
func (c *planner) refills() bool {
	p := c.plan
	return (c.Shuffle || p.KeepsAllOldCopies() && c.Reuse) && c.HugePage == 0 && p.MayReuseText && len(p.File.AddedSegments()) > 0
}
