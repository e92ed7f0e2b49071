package passes

import (
	"math/bits"

	"github.com/gobolt/gobolt/internal/program"
)

const (
	functionAlign = 16
	loopAlign     = 16
	// minLoopTrips is how often a loop must go round for each time that its padding runs.
	minLoopTrips = 16
	// minRigidAlign keeps loops and small data in code that moves whole where they were in their cache lines.
	minRigidAlign = 64
)

// alignLoops aligns the blocks that hot jumps go back to.
func alignLoops(_ *Config, f *program.Function) {
	hot := f.Layout[0]
	position := make([]int, len(f.Blocks))
	for i, id := range hot {
		position[id] = i + 1
	}
	backward := make([]uint64, len(f.Blocks))
	for i, id := range hot {
		for e := range f.Blocks[id].Edges {
			if e.To != program.Outside && position[e.To] != 0 && position[e.To] <= i+1 {
				backward[e.To] += e.Count
			}
		}
	}
	for i, id := range hot[1:] {
		b, before := &f.Blocks[id], &f.Blocks[hot[i]]
		if entries := b.Count - min(b.Count, backward[id]); !before.Sticky && backward[id] > minLoopTrips*max(entries, 64) {
			b.Align = loopAlign
		}
	}
}

// alignmentOf returns the alignment that a piece needs.
func alignmentOf(piece *program.Piece) uint64 {
	if piece.Func == nil {
		return max(piece.Parts[0].Section.Align, minRigidAlign)
	}
	if piece.Index > 0 {
		return 1
	}
	// Whoever takes a function's address may count on an alignment that its source asked for.
	entry, align := piece.Func.Parts[0], uint64(functionAlign)
	if entry.Ways&(program.ByAddress|program.ByPointer|program.ByExport) != 0 {
		align = max(align, min(entry.Section.Align, 1<<bits.TrailingZeros32(uint32(entry.Start))))
	}
	return align
}
