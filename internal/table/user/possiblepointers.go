package user

import (
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/table"
)

// searchDataForPointers takes the place of the static relocations of data, in a
// file that has none. It rewrites nothing: it only keeps valid what a word may
// name, as an address or as a distance.
func searchDataForPointers(in *table.Input) {
	for _, s := range in.File.LoadedSections() {
		switch {
		case s.IsCode() || in.IsClaimed(s) || !s.HoldsVariables() || s.Name == ".eh_frame_hdr" || s.Name == ".interp":
		case !isOrdinaryData(s) && pinTable(in, s):
		case !in.PositionIndependent() && strings.HasPrefix(s.Name, ".got"): // its pointers are known
		default:
			in.Lifter.SearchData(s)
		}
	}
}

// pinTable pins the instructions that a section with no known purpose names, if
// they are too many to be chance, and reports whether they were.
func pinTable(in *table.Input, s *input.Section) bool {
	const largestEntry = 128
	var hits []addr.In
	try := func(target addr.In) {
		// Nops before a function are padding, to which patchable entries point.
		home, frag := in.File.SectionAt(target), in.FragmentAt(target)
		if home != nil && home.IsCode() && (frag == nil || target >= frag.End || in.Lifter.IsInstruction(target)) {
			hits = append(hits, target)
		}
	}
	for at := s.Start; at+4 <= s.End; at += 4 {
		try(at + addr.In(isa.Rel32.Get(s.From(at))))
		if !in.PositionIndependent() {
			try(addr.In(isa.Abs32.Get(s.From(at))))
		}
	}
	if uint64(len(hits))*largestEntry < s.Size() {
		return false
	}
	for _, target := range hits {
		in.Pin(target, unknownSection(s))
	}
	return true
}
