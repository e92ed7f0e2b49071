package emit

import (
	"math"
	"slices"

	"github.com/gobolt/gobolt/internal/program"
)

// Alignment by profile. A cache line costs as much as its hottest block, so it can pay to
// close a line early and start a hot block on the next. Which blocks should start a line is
// found by dynamic programming: going through the blocks in order, it keeps the few cheapest
// ways to have laid them out, and before each block tries padding the best of those.

const (
	// minAlignedCount is how often some block must run for its function to be worth any padding.
	minAlignedCount = 256
	// paddingCost is the cost of a line of padding, and nopCost that of running through
	// padding, each as a share of the heat of the code around.
	paddingCost, nopCost = 0.1, 0.5
	// maxFillings keeps the search linear.
	maxFillings = 16
)

// heatOf is what a line costs. The more often it runs, the more of its runs find it in the cache.
func heatOf(count uint64) float32 { return float32(math.Sqrt(math.Sqrt(float64(count)))) }

// A filling is a way to lay out the blocks so far.
type filling struct {
	// cost is that of the full lines, and heat that of the open one, which has phase bytes.
	cost, heat float32
	phase      uint32
	// last is its latest padding, as an index in the list of all, or -1.
	last int32
}

// A padding lies before a block, and knows the one before it in its filling.
type padding struct {
	slot   *slot
	before int32
}

func (w *filling) add(size uint32, heat float32) {
	if size == 0 {
		return
	}
	w.heat = max(w.heat, heat)
	w.phase = w.phase + size
	if full := w.phase / cacheLine; full > 0 {
		w.cost, w.phase, w.heat = w.cost+w.heat+float32(full-1)*heat, w.phase%cacheLine, heat
		if w.phase == 0 {
			w.heat = 0
		}
	}
}

func (w filling) total() float32 { return w.cost + w.heat }

// mayPad reports whether a function may be padded, and runs often enough for that to pay.
func mayPad(p *program.Program, f *program.Graph) bool {
	return f.Weighted && p.MayPad &&
		slices.ContainsFunc(f.Layout[0], func(id program.BlockID) bool { return f.Blocks[id].Count >= minAlignedCount })
}

// alignBlocks marks the blocks of the first fragment that are to start a line, and reports whether there are any.
func (as *assembly) alignBlocks() bool {
	ways, paddings := []filling{{last: -1}}, as.paddings[:0]
	entryHeat := heatOf(as.f.Blocks[0].Count)
	var before placedBlock
	as.blocks(0, func(b placedBlock) {
		heat := heatOf(b.Count)
		if before.Block != nil && !before.Sticky && b.Count > 0 {
			if padded, ok := closeLine(ways, paddingCost*(entryHeat+heat)); ok {
				paddings = append(paddings, padding{b.slot, padded.last})
				ways = append(ways, filling{cost: padded.cost + nopCost*heatOf(before.fallsThrough()), last: int32(len(paddings) - 1)})
			}
		}
		for i := range ways {
			ways[i].add(b.body+b.tailSize(), heat)
		}
		// A way that lags by more than a line cannot win by much, as the best could be padded.
		least, kept := cheapest(ways).total(), ways[:0]
		for _, w := range ways {
			if w.cost <= least+heat && (len(kept) < maxFillings || w.total() == least) && len(kept) < 2*maxFillings {
				kept = append(kept, w)
			}
		}
		ways, before = kept, b
	})
	as.paddings = paddings
	last := cheapest(ways).last
	for at := last; at >= 0; at = paddings[at].before {
		paddings[at].slot.startsLine = true
	}
	return last >= 0
}

// closeLine returns the way that is cheapest once its open line is padded, if any has one.
func closeLine(ways []filling, costOfLine float32) (best filling, ok bool) {
	for _, w := range ways {
		if cost := w.total() + costOfLine*float32(cacheLine-w.phase)/cacheLine; w.phase > 0 && (!ok || cost < best.cost) {
			best, ok = filling{cost: cost, last: w.last}, true
		}
	}
	return best, ok
}

func cheapest(ways []filling) filling {
	best := ways[0]
	for _, w := range ways[1:] {
		if w.total() < best.total() {
			best = w
		}
	}
	return best
}

// fallsThrough is how often control runs on into what lies behind the block.
func (b placedBlock) fallsThrough() uint64 {
	switch {
	case b.otherwise != nil || b.Exit == program.Stop || b.Exit == program.Trap:
		return 0
	case b.ifTaken == &b.Next:
		return b.Taken.Count
	}
	return b.Next.Count
}
