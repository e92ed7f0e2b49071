package program

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// Edit puts other code before, or in the place of, an instruction of a block's body.
type Edit struct {
	At   addr.In // may be the end of the body
	Code *isa.Snippet
	// Counter is the number of the counter that the code's links may name.
	Counter uint32
	// Replaces is the number of input bytes that it stands for.
	Replaces uint8
}

func (e Edit) follows(other Edit) bool {
	return e.At > other.At || e.At == other.At && e.Replaces > 0
}

// EditsOf returns the edits of one of the function's blocks, by address.
func (f *Graph) EditsOf(b *Block) []Edit { return f.edits[b.firstEdit:][:b.editCount] }

// AddEdit adds an edit to a block, behind those that it has at the same address or before.
func (f *Graph) AddEdit(id BlockID, e Edit) {
	b := &f.Blocks[id]
	if own := f.EditsOf(b); int(b.firstEdit)+len(own) != len(f.edits) {
		b.firstEdit = uint32(len(f.edits))
		f.edits = append(f.edits, own...)
	}
	f.edits = append(f.edits, e)
	b.editCount++
	for own := f.EditsOf(b); len(own) > 1 && own[len(own)-2].follows(e); own = own[:len(own)-1] {
		own[len(own)-2], own[len(own)-1] = e, own[len(own)-2]
	}
}

// LendEdits gives the graph a buffer to keep its edits in, which the caller takes back when it is done with the graph.
func (f *Graph) LendEdits(buffer []Edit) { f.edits = append(buffer[:0], f.edits...) }
