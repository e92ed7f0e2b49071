package golang

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
)

// A word that may be either a number or an address stays as it is, and so must what it leads to. For a compiled
// function, a jump at the old entry does that. Assembly may be entered anywhere, also at a distance from what the word holds,
// as a row of callbacks is. Only pinning serves there, and it takes a sign that the word is meant: one pin keeps all the old text.

// keepValid sees to such a word.
func (s *pointerSearch) keepValid(place addr.In) {
	target := s.Pointer(place)
	frag, function := s.in.FragmentAt(target), s.instructionOf(target)
	switch {
	case frag.Handwritten && s.seemsMeant(place, frag):
		frag.Restrict(program.Pinned, reason.PossiblePointer)
	case s.namesEntry(place):
		frag.KeepsEntry = true
	// Only an indirect jump leads to the middle of compiled code, and by a table that has more than one entry.
	case function == nil || function != s.instructionOf(s.Pointer(place+wordSize)) || !s.in.Lifter.JumpsIndirect(frag):
	case !s.switches[function] || s.in.Lifter.HasUnreachedCode(frag):
		frag.Restrict(program.Pinned, reason.UnknownJumpTable)
	}
}

// seemsMeant judges a word that leads into assembly.
func (s *pointerSearch) seemsMeant(place addr.In, frag *program.InputFragment) bool {
	target := s.Pointer(place)
	hasUnexplainedBytes := frag.HasData || s.in.Lifter.HasUnreachedCode(frag)
	if target == frag.Start {
		return s.used.has(place) || frag.RefKinds&program.ByAddress != 0 || hasUnexplainedBytes
	}
	isPlace := target < frag.End && (hasUnexplainedBytes || s.instructionOf(target) != nil)
	return isPlace && (s.usedByAssembly.has(place) || s.used.has(place) && !isRound(target))
}

// isRound tells the sizes and limits that programs have, of which many lie within AArch64's low text.
func isRound(number addr.In) bool { return number%1000 == 0 || number%1024 == 0 }
