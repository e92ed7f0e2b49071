package program

import (
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// Atom is whole instructions that a table knows by their bytes or their length.
// They are copied as they are, jumps included, and nothing is put between them.
// Atoms that overlap become one.
type Atom struct {
	addr.Range
	Traits AtomTraits
	// Wider takes the place of a short jump, or of a nop that may become one,
	// once the blocks are laid out anew. Its link names the target.
	Wider *isa.Snippet
}

// AtomTraits say how an atom differs from plain instructions.
type AtomTraits uint8

// The traits. Where control may leave for, the table must Enter ByTable.
const (
	// AtomLeaves says that control may leave from inside: by a fault, or a jump that is patched in.
	AtomLeaves AtomTraits = 1 << iota
	// AtomRewritten says that other instructions may be there at run time, so control may go on even behind a jump.
	AtomRewritten
	// AtomSticks says that the code behind it must directly follow it.
	AtomSticks
	// AtomFirst says that nothing may be put before it, and that it does not count as a call.
	AtomFirst
)

// AddAtom records an atom. It is not safe for concurrent use.
func (p *Draft) AddAtom(a Atom) {
	if part := p.PartAt(a.Start); part != nil && a.End <= part.End {
		part.Atoms = append(part.Atoms, a)
	} else {
		p.PinRange(a.Range, "a table names bytes that reach past its end")
	}
}

// AtomAt returns the atom that holds an address, or nil. The program must be classified.
func (part *Part) AtomAt(a addr.In) *Atom {
	if i := sort.Search(len(part.Atoms), func(i int) bool { return part.Atoms[i].End > a }); i < len(part.Atoms) && part.Atoms[i].Start <= a {
		return &part.Atoms[i]
	}
	return nil
}

// Zone numbers a stretch of code that its functions must not leave, and no other may enter. 0 is all the rest.
type Zone uint8
