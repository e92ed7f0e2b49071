package passes

import (
	"iter"
	"slices"

	"github.com/gobolt/gobolt/internal/program"
)

// chain is blocks that must stay in a row. Nearly all are of one block.
type chain []program.BlockID

// chainsOf cuts a function that is not yet split into chains, in its present order.
func chainsOf(f *program.Graph) []chain {
	return slices.AppendSeq(make([]chain, 0, len(f.Layout[0])), eachChain(f))
}

// eachChain is chainsOf for a caller that needs no list.
func eachChain(f *program.Graph) iter.Seq[chain] {
	return func(yield func(chain) bool) {
		order := f.Layout[0]
		start := 0
		for i, id := range order {
			if f.Blocks[id].Sticky {
				continue
			}
			if !yield(order[start : i+1]) {
				return
			}
			start = i + 1
		}
	}
}

// join makes one fragment of a layout from chains.
func join(chains []chain) []program.BlockID { return slices.Concat(chains...) }

// size estimates a chain's bytes in the output.
func (c chain) size(f *program.Graph) (size uint64) {
	for _, id := range c {
		if b := &f.Blocks[id]; b.Exit != program.Stop || b.BodySize > 0 {
			size += b.Code().Size()
		}
	}
	return size
}

func (c chain) count(f *program.Graph) (count uint64) {
	for _, id := range c {
		count = max(count, f.Blocks[id].Count)
	}
	return count
}
