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
	var lastHot program.BlockID // the first block of the last chain that ran
	for ch := range eachChain(f) {
		if ch.count(f) > 0 {
			lastHot = ch[0]
		}
	}
	var coldBlocks int
	var coldSize, growth uint64
	isCold := make([]bool, len(f.Blocks))
	amongHot := true
	for ch := range eachChain(f) {
		stays := ch[0] == 0 || ch.count(f) > 0 || !c.SplitAllCold && amongHot || c.KeepLandingPads && slices.ContainsFunc(ch, isLandingPad)
		amongHot = amongHot && ch[0] != lastHot
		if stays {
			continue
		}
		coldBlocks += len(ch)
		coldSize += ch.size(f)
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
	if coldSize <= growth {
		return
	}
	hot, cold := make([]program.BlockID, 0, len(f.Layout[0])-coldBlocks), make([]program.BlockID, 0, coldBlocks)
	for _, id := range f.Layout[0] {
		if isCold[id] {
			cold = append(cold, id)
		} else {
			hot = append(hot, id)
		}
	}
	f.Layout = [][]program.BlockID{hot, cold}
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
