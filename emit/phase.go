package emit

import "github.com/gobolt/gobolt/internal/addr"

// A call of a function touches more or fewer cache lines, depending on where in
// a line the function starts. Each line counts by the share of the calls that
// reach it, and a start is worth its padding if it saves enough of them.

const cacheLine = 64

// maxPhasedBlocks bounds the work for a large function, in which gains and losses cancel out.
const maxPhasedBlocks = 256

// bestStart returns the best address for a unit that may start at first, or up to a cache line later.
func (u *unit) bestStart(first addr.Out) addr.Out {
	if u.Func == nil || u.Index > 0 || u.Func.Blocks[0].Count == 0 {
		return first
	}
	best, least := first, u.linesTouched(first)
	for start := first + addr.Out(u.Align); start <= addr.AlignUp(first, cacheLine); start += addr.Out(u.Align) {
		if cost := u.linesTouched(start) + float32(start-first)/cacheLine; cost < least {
			best, least = start, cost
		}
	}
	return best
}

// linesTouched estimates the lines that one call touches if the unit starts at the given address.
func (u *unit) linesTouched(start addr.Out) float32 {
	order, calls := u.Func.Layout[0], u.Func.Blocks[0].Count
	var sum, inLine uint64
	line := start / cacheLine
	for _, id := range order[:min(len(order), maxPhasedBlocks)] {
		b, s := &u.Func.Blocks[id], &u.slots[id]
		size, count := addr.Out(s.body)+addr.Out(s.conditional)+addr.Out(s.always), min(b.Count, calls)
		if size == 0 {
			continue
		}
		if first := (start + s.at) / cacheLine; first > line {
			sum, line, inLine = sum+inLine, first, 0
		}
		inLine = max(inLine, count)
		if last := (start + s.at + size - 1) / cacheLine; last > line {
			sum, line, inLine = sum+inLine+uint64(last-line-1)*count, last, count
		}
	}
	return float32(sum+inLine) / float32(calls)
}
