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

	edits []Edit
}

// Clone returns a graph that can be changed without changing this one.
func (f *Graph) Clone() *Graph {
	clone := *f
	clone.Blocks = slices.Clone(f.Blocks)
	clone.edits = slices.Clone(f.edits)
	clone.Layout = make([][]BlockID, len(f.Layout))
	for i, order := range f.Layout {
		clone.Layout[i] = slices.Clone(order)
	}
	return &clone
}

// BlockID is a position in Graph.Blocks.
type BlockID int32

// Outside stands for the end of an edge that is not in the function.
const Outside BlockID = -1

// Block is a run of input bytes that is copied, and the jumps that follow it,
// which are made anew.
type Block struct {
	Start       addr.In
	Taken, Next Edge
	Count       uint64
	Fragment    uint32 // position in Function.Fragments
	Cond        isa.Cond

	firstEdit, editCount uint32 // in Graph.edits

	BodySize uint32 // bytes that are copied
	PadSize  uint32 // padding at the very end, which is dropped
	JumpSize uint8  // the input's direct jump between the two, if any
	Exit     Exit

	RefKinds RefKind // how Start is named
	// Last is the flow of the last instruction before the padding.
	Last isa.Flow
	// Sticky says that Next must directly follow, with nothing between.
	Sticky bool
	// KeepsJump says that the jump to Next is made even where control could fall there.
	KeepsJump bool
	// Added marks a block that the input lacks. Start is then the address whose unwind rules hold in it.
	Added bool
}

// Exit is how control leaves a block.
type Exit uint8

// The exits.
const (
	Stop   Exit = iota // the body's last instruction returns or jumps
	Goto               // to Next
	Branch             // to Taken if Cond holds, else to Next
	Trap               // it should not, so a trap follows
)

// Edge leads to a block, or out of the function.
type Edge struct {
	Target addr.In
	Count  uint64
	To     BlockID
}

// IndirectEdge is how often an indirect jump went to a block of its own function.
type IndirectEdge struct {
	From, To BlockID
	Count    uint64
}

// Body is the range of the bytes that are copied.
func (b *Block) Body() addr.Range {
	return addr.Range{Start: b.Start, End: b.Start + addr.In(b.BodySize)}
}

// Code is the range of the body and the input's jump.
func (b *Block) Code() addr.Range {
	return addr.Range{Start: b.Start, End: b.Start + addr.In(b.BodySize) + addr.In(b.JumpSize)}
}

// End is the first input address behind the block and its padding.
func (b *Block) End() addr.In { return b.Code().End + addr.In(b.PadSize) }

// Edges yields the block's direct successors.
func (b *Block) Edges(yield func(*Edge) bool) {
	if b.Exit == Branch && !yield(&b.Taken) {
		return
	}
	if b.Exit == Branch || b.Exit == Goto {
		yield(&b.Next)
	}
}

// Jumps returns the jumps that must follow the block's body when next is placed
// behind it: a conditional one, to be inverted if invert is set, and then an
// unconditional one. Either may be nil. next is Outside at the end of a fragment.
func (b *Block) Jumps(next BlockID) (conditional *Edge, invert bool, always *Edge) {
	follows := func(e *Edge) bool { return e.To == next && next != Outside }
	switch {
	case b.Exit == Goto && (b.KeepsJump || !follows(&b.Next)):
		return nil, false, &b.Next
	case b.Exit != Branch:
		return nil, false, nil
	case follows(&b.Next):
		return &b.Taken, false, nil
	case follows(&b.Taken):
		return &b.Next, true, nil
	case b.Next.Count > b.Taken.Count:
		return &b.Next, true, &b.Taken
	}
	return &b.Taken, false, &b.Next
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
