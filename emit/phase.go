package emit

import "github.com/gobolt/gobolt/internal/addr"

// A call of a function touches more or fewer cache lines, depending on where in
// a line the function starts. Each line counts by the share of the calls that
// reach it, and a start is worth its padding if it saves enough of them.

const cacheLine = 64

// leadCost is what a line of padding before a function costs, as a share of one that runs.
const leadCost = 0.4

// maxPhasedBlocks bounds the work for a large function, in which gains and losses cancel out.
const maxPhasedBlocks = 256

// bestStart returns the best address for code that may start at first, or up to a cache line later.
func (c *code) bestStart(first addr.Out, align uint64) addr.Out {
	if c.lines == nil {
		return first
	}
	best, least := first, c.lines[first%cacheLine]
	for start := first + addr.Out(align); start <= addr.AlignUp(first, cacheLine); start += addr.Out(align) {
		if cost := c.lines[start%cacheLine] + float32(start-first)/cacheLine*leadCost; cost < least {
			best, least = start, cost
		}
	}
	return best
}

// linesByPhase returns linesTouched for each even start in a line, if the function was called.
func (as *assembly) linesByPhase() *[cacheLine]float32 {
	if as.f.Blocks[0].Count == 0 {
		return nil
	}
	var lines [cacheLine]float32
	for start := addr.Out(0); start < cacheLine; start += 2 {
		lines[start] = as.linesTouched(start)
	}
	return &lines
}

// linesTouched estimates the lines that one call touches if the function starts at the given address.
func (as *assembly) linesTouched(start addr.Out) float32 {
	order, calls := as.f.Layout[0], as.f.Blocks[0].Count
	var sum, inLine uint64
	line := start / cacheLine
	for _, id := range order[:min(len(order), maxPhasedBlocks)] {
		s := &as.slots[id]
		size, count := addr.Out(s.body)+addr.Out(s.conditional)+addr.Out(s.always), min(as.f.Blocks[id].Count, calls)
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
