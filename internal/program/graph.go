package program

import (
	"slices"
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// Graph is the control-flow graph of a free function. Only a function that is going to change gets one.
type Graph struct {
	*Function
	// Block 0 is the entry, and those of the input come first, fragment by fragment and by address.
	Blocks []Block
	// Layout is the new order of the blocks, cut into the fragments that are
	// placed apart. The first fragment starts with block 0.
	Layout [][]BlockID
	// Indirect are the edges that the profile saw its indirect jumps take.
	Indirect []IndirectEdge
	// Weighted says that the profile gave counts to its blocks.
	Weighted bool
	// Phases are the counts of its hottest blocks in each phase of the run, by phase and block, if the profile tells any.
	Phases []PhaseCount

	edits []Edit
}

// Clone returns a graph that can be changed without changing this one.
func (f *Graph) Clone() *Graph {
	clone := *f
	// The passes add a few blocks, and a list that had to grow for them would stay up to twice its size.
	clone.Blocks = append(slices.Grow([]Block(nil), len(f.Blocks)+len(f.Blocks)/16), f.Blocks...)
	clone.edits = slices.Clone(f.edits)
	clone.Layout = make([][]BlockID, len(f.Layout))
	for i, order := range f.Layout {
		clone.Layout[i] = slices.Clone(order)
	}
	return &clone
}

// BlockAt returns the input's block that holds a, padding included, or Outside.
func (f *Graph) BlockAt(a addr.In) BlockID {
	for i, frag := range f.Fragments {
		if !frag.Contains(a) {
			continue
		}
		n := sort.Search(len(f.Blocks), func(j int) bool {
			b := &f.Blocks[j]
			return b.Added || int(b.Fragment) > i || int(b.Fragment) == i && b.Start > a
		})
		if n > 0 && f.Blocks[n-1].Start <= a && a < f.Blocks[n-1].End() {
			return BlockID(n - 1)
		}
	}
	return Outside
}

// BlockNear is BlockAt for a caller that knows in which blocks a is likely to be. A guess may be no block at all.
func (f *Graph) BlockNear(a addr.In, guesses ...BlockID) BlockID {
	for _, id := range guesses {
		if uint(id) >= uint(len(f.Blocks)) {
			continue
		}
		if b := &f.Blocks[id]; b.Start <= a && a < b.End() && !b.Added {
			return id
		}
	}
	return f.BlockAt(a)
}

// DirectCalls returns the calls and jumps to other functions that its blocks' counts imply.
func (f *Graph) DirectCalls(arch isa.Arch) (calls []Call) {
	var inst isa.Inst
	for id := range f.Blocks {
		b := &f.Blocks[id]
		if b.Count == 0 {
			continue
		}
		for at := b.Start; at < b.Body().End; at += addr.In(inst.Len) {
			arch.Decode(f.Fragments[b.Fragment].Bytes(at), at, &inst)
			if inst.Flow == isa.Call {
				calls = append(calls, Call{at, inst.Target, b.Count})
			}
		}
		for e := range b.Edges {
			if e.To == Outside && e.Count > 0 {
				calls = append(calls, Call{min(b.Body().End, b.Code().End-1), e.Target, e.Count})
			}
		}
	}
	return calls
}
