package program

import "github.com/gobolt/gobolt/internal/addr"

// Function is a fragment that can be called, with those that were split from it.
type Function struct {
	// Fragments[0] holds the entry.
	Fragments []*InputFragment
	// Index is its position in Program.Functions.
	Index int
	Verdict
}

// Name is the name of the function's entry.
func (f *Function) Name() string { return f.Fragments[0].Name }

// Entry is the function's address in the input.
func (f *Function) Entry() addr.In { return f.Fragments[0].Start }

// Size is the number of bytes in all of its fragments.
func (f *Function) Size() uint64 {
	var size uint64
	for _, frag := range f.Fragments {
		size += frag.Size()
	}
	return size
}
