package program

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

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
