package passes

import (
	"slices"

	"github.com/gobolt/gobolt/internal/program"
)

// farJumpCost is how many bytes a jump grows by when its target leaves the fragment.
const farJumpCost = 4

// splitCold moves the blocks that never ran to a fragment of their own, if that makes the hot fragment smaller.
func splitCold(c *planner, f *program.Graph) {
	isLandingPad := func(id program.BlockID) bool { return f.Blocks[id].RefKinds&program.ByUnwinder != 0 }
	chains := chainsOf(f)
	lastHot := 0
	for i, ch := range chains {
		if ch.count(f) > 0 {
			lastHot = i
		}
	}
	var hot, cold []chain
	var coldSize, growth uint64
	isCold := make([]bool, len(f.Blocks))
	for i, ch := range chains {
		if i == 0 || ch.count(f) > 0 || !c.SplitAllCold && i < lastHot || c.KeepLandingPads && slices.ContainsFunc(ch, isLandingPad) {
			hot = append(hot, ch)
			continue
		}
		cold, coldSize = append(cold, ch), coldSize+ch.size(f)
		for _, id := range ch {
			isCold[id] = true
		}
	}
	for id := range f.Blocks {
		for e := range f.Blocks[id].Edges {
			if !isCold[id] && e.To != program.Outside && isCold[e.To] {
				growth += farJumpCost
			}
		}
	}
	if coldSize > growth {
		f.Layout = [][]program.BlockID{join(hot), join(cold)}
	}
}

// splitAsCompiled keeps apart what the compiler set apart, in a function whose blocks have no counts.
func splitAsCompiled(_ *planner, f *program.Graph) {
	var hot, cold []chain
	for i, ch := range chainsOf(f) {
		if i == 0 || f.Blocks[ch[0]].Fragment == 0 {
			hot = append(hot, ch)
		} else {
			cold = append(cold, ch)
		}
	}
	if len(cold) > 0 {
		f.Layout = [][]program.BlockID{join(hot), join(cold)}
	}
}
