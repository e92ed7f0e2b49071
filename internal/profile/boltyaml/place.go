package boltyaml

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
)

// A block's number means something only in the graph of the llvm-bolt that wrote it,
// but its hash holds its offset, less any multiple of 64 KiB. So numbers are used
// where our cut agrees with all of the offsets, and the offsets alone where it
// does not. A block with neither is found from an edge that leads to it.

// offsetPeriod is the first offset that does not fit in a hash.
const offsetPeriod = 1 << 16

// placement says at which instruction each block starts.
type placement map[blockNumber]position

func (f *function) hasHashes() bool {
	return slices.ContainsFunc(f.blocks, func(b block) bool { return b.hash != 0 })
}

// place finds the blocks of f in c. It returns nil if they do not fit.
func (c *code) place(f *function, depthFirst bool) placement {
	sameCount := f.blockCount == c.blockCount()
	if sameCount && !depthFirst && !slices.ContainsFunc(f.blocks, func(b block) bool { return !c.agrees(&b) }) {
		places := make(placement, len(c.starts))
		for n, start := range c.starts {
			places[blockNumber(n)] = start
		}
		return places
	}
	places := placement{0: 0}
	if f.hasHashes() && !c.placeByOffset(f, depthFirst, places) || !f.hasHashes() && !(sameCount && depthFirst) {
		return nil
	}
	c.placeByEdges(f, depthFirst, places)
	return places
}

// agrees reports whether our block of that number may be b.
func (c *code) agrees(b *block) bool {
	return int(b.number) < len(c.starts) &&
		(b.hash == 0 || uint64(c.insts[c.starts[b.number]].at-c.Start)%offsetPeriod == b.hash%offsetPeriod)
}

func (c *code) placeByOffset(f *function, depthFirst bool, places placement) bool {
	lowest := position(0)
	for i := range f.blocks {
		b := &f.blocks[i]
		if b.hash == 0 {
			continue
		}
		candidates := c.candidates(b, lowest)
		switch {
		case len(candidates) == 0:
			return false
		case !depthFirst:
			places[b.number] = candidates[0]
			lowest = candidates[0] + 1
		case len(candidates) == 1:
			places[b.number] = candidates[0]
		}
	}
	return true
}

// candidates returns the instructions from lowest on at which b may start: those
// that start one of our blocks with as many instructions, else any of our blocks, else any.
func (c *code) candidates(b *block, lowest position) []position {
	var all, starts, alike []position
	for at := c.Start + addr.In(b.hash%offsetPeriod); at < c.End; at += offsetPeriod {
		i := c.find(at)
		if i < lowest {
			continue
		}
		all = append(all, i)
		if c.startsBlock(i) {
			starts = append(starts, i)
			if uint32(c.end(c.blockOf(i))-i) == b.instructions {
				alike = append(alike, i)
			}
		}
	}
	if len(alike) > 0 {
		return alike
	} else if len(starts) > 0 {
		return starts
	}
	return all
}

// placeByEdges places the successors of placed blocks, as far as their order tells them apart.
func (c *code) placeByEdges(f *function, depthFirst bool, places placement) {
	waiting := map[blockNumber]*block{}
	var work []*block
	for i := range f.blocks {
		b := &f.blocks[i]
		if _, placed := places[b.number]; placed {
			work = append(work, b)
		} else {
			waiting[b.number] = b
		}
	}
	cases := c.cases()
	for ; len(work) > 0; work = work[1:] {
		b := work[0]
		n := c.blockOf(places[b.number])
		ours := c.successors(n)
		if c.insts[c.end(n)-1].flow == isa.IndirectJump {
			ours = cases
		}
		for i, s := range b.successors {
			switch _, placed := places[s.number]; {
			case placed:
				continue
			case !depthFirst && s.number == b.number+1 && slices.Contains(ours, c.end(n)):
				places[s.number] = c.end(n)
			case !depthFirst && len(ours) == 2 && ours[1] == c.end(n):
				places[s.number] = ours[0]
			case len(ours) == len(b.successors):
				places[s.number] = ours[i]
			default:
				continue
			}
			if next := waiting[s.number]; next != nil {
				work = append(work, next)
			}
		}
	}
}

// cases returns the instructions that tables of addresses lead to, in order.
func (c *code) cases() []position {
	var all []position
	for _, label := range c.frag.Labels {
		if i := c.find(label.At); i != nowhere && label.RefKinds&(program.ByTable|program.ByPointer) != 0 {
			all = append(all, i)
		}
	}
	return all
}
