package program

import "github.com/gobolt/gobolt/internal/addr"

// Function is a part that can be called, with those that were split from it.
type Function struct {
	// Parts[0] holds the entry.
	Parts []*Part
	// Index is its position in Program.Functions.
	Index int
	Verdict
}

// Name is the name of the function's entry.
func (f *Function) Name() string { return f.Parts[0].Name }

// Entry is the function's address in the input.
func (f *Function) Entry() addr.In { return f.Parts[0].Start }

// Size is the number of bytes in all of its parts.
func (f *Function) Size() uint64 {
	var size uint64
	for _, part := range f.Parts {
		size += part.Size()
	}
	return size
}
