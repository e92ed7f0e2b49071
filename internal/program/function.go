package program

import (
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// Function is a part that can be called, with those that were split from it.
type Function struct {
	// Parts[0] holds the entry.
	Parts []*Part
	Verdict

	// Blocks is the control-flow graph. Only a free function that is going to
	// change has one. Block 0 is the entry, and those of the input come first,
	// part by part and by address.
	Blocks []Block
	// Layout is the new order of the blocks, cut into the pieces that are
	// placed apart. The first piece starts with block 0.
	Layout [][]BlockID
	edits  []Edit

	// Indirect are the edges that the profile saw its indirect jumps take.
	Indirect []IndirectEdge

	// Ran says that the profile saw the function, and Weighted that it gave counts to its blocks.
	Ran, Weighted bool
	// Moves says that the function gets a new place.
	Moves bool
	// Evicted says that it moves only to make room.
	Evicted bool
	// AsIs says that it moves part by part, although it is free.
	AsIs bool
}

// Name is the name of the function's entry.
func (f *Function) Name() string { return f.Parts[0].Name }

// Entry is the function's address in the input.
func (f *Function) Entry() addr.In { return f.Parts[0].Start }

// Reshaped reports whether the function's blocks are laid out anew.
func (f *Function) Reshaped() bool { return f.Moves && f.Treatment == Free && !f.AsIs }

// Size is the number of bytes in all of its parts.
func (f *Function) Size() uint64 {
	var size uint64
	for _, part := range f.Parts {
		size += part.Size()
	}
	return size
}

// BlockID is a position in Function.Blocks.
type BlockID int32

// Outside stands for the end of an edge that is not in the function.
const Outside BlockID = -1

// Block is a run of input bytes that is copied, and the jumps that follow it,
// which are made anew.
type Block struct {
	Start       addr.In
	Taken, Next Edge
	Count       uint64
	Part        uint32 // position in Function.Parts
	Cond        isa.Cond

	firstEdit, editCount uint32 // in Function.edits

	BodySize uint32 // bytes that are copied
	PadSize  uint32 // padding at the very end, which is dropped
	JumpSize uint8  // the input's direct jump between the two, if any
	Exit     Exit

	Ways Way // how Start is named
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
// unconditional one. Either may be nil. next is Outside at the end of a piece.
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
func (f *Function) BlockAt(a addr.In) BlockID {
	for i, part := range f.Parts {
		if !part.Contains(a) {
			continue
		}
		n := sort.Search(len(f.Blocks), func(j int) bool {
			b := &f.Blocks[j]
			return b.Added || int(b.Part) > i || int(b.Part) == i && b.Start > a
		})
		if n > 0 && f.Blocks[n-1].Start <= a && a < f.Blocks[n-1].End() {
			return BlockID(n - 1)
		}
	}
	return Outside
}

// Piece is code that is placed as one: a piece of a function's layout, or a
// run of parts that move as they are.
type Piece struct {
	Func  *Function // nil for a run of parts
	Index int       // in Func.Layout
	Parts []*Part
	Align uint64
	Cold  bool
	Gate  Gate
	// FirstCounter is added to the counter numbers of its edits.
	FirstCounter uint32
	// Worth ranks the functions, for when not all fit.
	Worth uint64
}

// Owner is the function that the piece, or its last part, is of.
func (piece *Piece) Owner() *Function {
	if piece.Func != nil {
		return piece.Func
	}
	return piece.Parts[len(piece.Parts)-1].Func
}

// Gate says that a piece is no function of the input, but runs before the one
// that it has the parts of, and what is to lead there.
type Gate uint8

// The kinds of gate.
const (
	NoGate       Gate = iota
	GateForCalls      // direct calls and jumps
	GateForAll        // pointers too
)

// DirectCalls returns the calls and jumps to other functions that its blocks' counts imply.
func (f *Function) DirectCalls(arch isa.Arch) (calls []Call) {
	var inst isa.Inst
	for id := range f.Blocks {
		b := &f.Blocks[id]
		if b.Count == 0 {
			continue
		}
		for at := b.Start; at < b.Body().End; at += addr.In(inst.Len) {
			if arch.Decode(f.Parts[b.Part].Bytes(at), at, &inst); inst.Flow == isa.Call {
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

// Call is how often one place transferred control to another function.
type Call struct {
	From, To addr.In
	Count    uint64
}
