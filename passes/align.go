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

// Align gives a fragment the alignment that it needs.
func Align(p *program.Program, outFrag *program.OutputFragment) {
	switch {
	case p.FunctionAlign != 0 && outFrag.Index == 0:
		outFrag.Align = statedAlign(p, outFrag)
	case outFrag.Func == nil:
		outFrag.Align = max(outFrag.Fragments[0].Section.Align, minRigidAlign)
	case outFrag.Index > 0:
		outFrag.Align = p.Arch.Traits().Align
	default:
		outFrag.Align = max(minFunctionAlign, p.Arch.Traits().Align)
		// Whoever takes a function's address may count on an alignment that its source asked for.
		if entry := outFrag.Func.Fragments[0]; entry.RefKinds&(program.ByAddress|program.ByPointer|program.ByExport) != 0 {
			outFrag.Align = max(outFrag.Align, min(entry.Section.Align, 1<<bits.TrailingZeros32(uint32(entry.Start))))
		}
	}
}

// statedAlign is the alignment in a file that says what its functions need.
func statedAlign(p *program.Program, outFrag *program.OutputFragment) uint64 {
	switch f := outFrag.Owner(); {
	case f.Treatment != program.Free && p.Described:
		// Its source may have asked for any alignment up to the section's.
		return max(p.FunctionAlign, f.Fragments[0].Section.Align)
	case f.Treatment != program.Free:
		return minRigidAlign
	case outFrag.Func == nil && outFrag.Fragments[len(outFrag.Fragments)-1] != f.Fragments[0]:
		return 1
	}
	return p.FunctionAlign
}
