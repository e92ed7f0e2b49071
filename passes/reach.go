package passes

import (
	"debug/elf"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
)

// WithinReach returns the program itself, unless calls between old code and new code of that size may be out of
// reach. It then returns a copy in which every old function is kept for the old code, and only what can be given long calls moves.
func WithinReach(p *program.Program, newSize, hugePage uint64) *program.Program {
	traits := p.Arch.Traits()
	// Functions that move together stay as near to each other as they can be.
	if traits.BranchRange == nil || p.MovesTogether {
		return p
	}
	first := slices.IndexFunc(p.File.LoadedSections(), (*input.Section).IsCode)
	end := addr.In(0)
	for _, s := range p.File.Segments {
		if s.Type == elf.PT_LOAD {
			end = max(end, s.Addr+addr.In(s.MemSize))
		}
	}
	span := uint64(end-p.File.LoadedSections()[first].Start) + max(p.Arch.PageSize(), hugePage) + newSize
	if span < traits.Reach {
		return p
	}
	p = p.Revise().Program
	p.Far = program.OldFar
	if newSize >= traits.Reach {
		p.Far = program.AllFar
	}
	for _, f := range p.Functions {
		leaves := func(frag *program.InputFragment) bool { return leavesUncalled(p, frag) }
		stays := f.Treatment != program.Free || f.Size() > traits.Reach/16 || slices.ContainsFunc(f.Fragments, leaves)
		for _, frag := range f.Fragments {
			frag.KeepsBody = true
			if stays {
				frag.Restrict(program.Pinned, reason.OutOfReach)
				f.Restrict(program.Pinned, reason.OutOfReach)
			}
		}
	}
	return p
}

// leavesUncalled tells a fragment that goes on in another function in some way that, unlike a call, must keep every register.
func leavesUncalled(p *program.Program, frag *program.InputFragment) bool {
	return frag.Falls || slices.ContainsFunc(frag.Refs, func(ref program.Ref) bool {
		to := p.FragmentAt(ref.Target)
		return ref.Use == program.Jumps && to != nil && to.Func != frag.Func && (ref.Target != to.Func.Entry() || to.Unexplained)
	})
}

// joinFragments leaves a function unsplit, where two fragments might lie too far apart.
func joinFragments(_ *planner, f *program.Graph) {
	f.Layout = [][]program.BlockID{slices.Concat(f.Layout...)}
}
