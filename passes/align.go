package passes

import (
	"math/bits"

	"github.com/gobolt/gobolt/internal/program"
)

const (
	// minFunctionAlign leaves the lowest bit free, by which a C++ member pointer tells a virtual function.
	minFunctionAlign = 2
	// minRigidAlign keeps loops and small data in code that moves whole where they were in their cache lines.
	minRigidAlign = 64
)

// Align gives a piece the alignment that it needs.
func Align(p *program.Program, piece *program.Piece) {
	switch {
	case p.FunctionAlign != 0 && piece.Index == 0:
		piece.Align = statedAlign(piece, p.FunctionAlign)
	case piece.Func == nil:
		piece.Align = max(piece.Parts[0].Section.Align, minRigidAlign)
	case piece.Index > 0:
		piece.Align = p.Arch.Traits().Align
	default:
		piece.Align = max(minFunctionAlign, p.Arch.Traits().Align)
		// Whoever takes a function's address may count on an alignment that its source asked for.
		if entry := piece.Func.Parts[0]; entry.Ways&(program.ByAddress|program.ByPointer|program.ByExport) != 0 {
			piece.Align = max(piece.Align, min(entry.Section.Align, 1<<bits.TrailingZeros32(uint32(entry.Start))))
		}
	}
}

// statedAlign is the alignment in a file that says what its functions need.
func statedAlign(piece *program.Piece, functionAlign uint64) uint64 {
	switch f := piece.Owner(); {
	case f.Treatment != program.Free:
		return minRigidAlign
	case piece.Func == nil && piece.Parts[len(piece.Parts)-1] != f.Parts[0]:
		return 1
	}
	return functionAlign
}
