package program

import (
	"fmt"
	"slices"
)

// Check tests what every pass must keep true of a function with blocks.
func (f *Graph) Check() error {
	for id := range f.Blocks {
		for e := range f.Blocks[id].Edges {
			if e.To < Outside || int(e.To) >= len(f.Blocks) {
				return fmt.Errorf("block %d has an edge to block %d, which does not exist", id, e.To)
			}
		}
	}
	if len(f.Layout) == 0 || len(f.Layout[0]) == 0 || f.Layout[0][0] != 0 {
		return fmt.Errorf("the layout does not start with the entry")
	}
	placed := make([]bool, len(f.Blocks))
	for _, outFrag := range f.Layout {
		for i, id := range outFrag {
			if placed[id] {
				return fmt.Errorf("block %d is placed twice", id)
			}
			placed[id] = true
			if b := &f.Blocks[id]; b.Sticky && (i+1 == len(outFrag) || outFrag[i+1] != b.Next.To) {
				return fmt.Errorf("block %d is parted from block %d, which must follow it", id, b.Next.To)
			}
		}
	}
	if id := slices.Index(placed, false); id >= 0 {
		return fmt.Errorf("block %d is not placed", id)
	}
	return nil
}
