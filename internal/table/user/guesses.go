package user

import (
	"encoding/binary"
	"slices"

	"debug/elf"
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elffile"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table"
)

// guessDataReferences takes the place of the static relocations of data, in a
// file that has none. It rewrites nothing: it only keeps valid what a word may
// name, as an address or as a distance.
func guessDataReferences(in *table.Input) {
	for _, s := range in.File.LoadedSections() {
		switch {
		case s.IsCode() || in.IsClaimed(s) || s.Type != elf.SHT_PROGBITS || s.Name == ".eh_frame_hdr" || s.Name == ".interp":
		case !isOrdinaryData(s) && pinTable(in, s):
		case in.PositionIndependent():
			guessOwnDistances(in, s)
		default:
			guessAddresses(in, s)
		}
	}
	if in.PositionIndependent() {
		guessTableDistances(in)
	}
}

// pinTable pins the instructions that a section with no known purpose names, if
// they are too many to be chance, and reports whether they were.
func pinTable(in *table.Input, s *elffile.Section) bool {
	const largestEntry = 128
	var hits []addr.In
	try := func(target addr.In) {
		// Nops before a function are padding, to which patchable entries point.
		home, part := in.File.SectionAt(target), in.PartAt(target)
		if home != nil && home.IsCode() && (part == nil || target >= part.End || in.Lifter.IsInstruction(target)) {
			hits = append(hits, target)
		}
	}
	for at := s.Start; at+4 <= s.End; at += 4 {
		if try(at + addr.In(isa.Rel32.Get(s.From(at)))); !in.PositionIndependent() {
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

// guessAddresses looks for labels. One alone is often a short string; two close together describe a range of code.
func guessAddresses(in *table.Input, s *elffile.Section) {
	const together = 32
	var lastAt addr.In
	var last *program.Part
	for at := addr.AlignUp(s.Start, 8); at+8 <= s.End; at += 8 {
		target := addr.In(binary.LittleEndian.Uint64(s.From(at)))
		part := in.PartAt(target)
		if part == nil || !in.Lifter.IsInstruction(target) {
			continue
		}
		if in.Lifter.GuessEntry(target); part == last && at-lastAt <= together && s.Flags&elf.SHF_WRITE != 0 {
			in.Lifter.GuessRange(target)
		}
		lastAt, last = at, part
	}
}

// guessOwnDistances looks for words that hold their own distance from a function.
func guessOwnDistances(in *table.Input, s *elffile.Section) {
	for at := addr.AlignUp(s.Start, 4); at+4 <= s.End; at += 4 {
		guessFunction(in, at+addr.In(isa.Rel32.Get(s.From(at))))
	}
}

// guessTableDistances looks, behind each address of data that something holds, for distances from there to functions.
func guessTableDistances(in *table.Input) {
	// A relative vtable starts with offsets that are none.
	const maxMisses = 2
	slices.Sort(in.DataNames)
	bases := slices.Compact(in.DataNames)
	for i, base := range bases {
		s := in.File.SectionAt(base)
		end := s.End
		if i+1 < len(bases) {
			end = min(end, bases[i+1]+4*maxMisses)
		}
		for at, misses := base, 0; at+4 <= end && misses <= maxMisses && base%4 == 0; at += 4 {
			target := base + addr.In(isa.Rel32.Get(s.From(at)))
			if home := in.File.SectionAt(target); home == nil || !home.IsCode() {
				misses++
			}
			guessFunction(in, target)
		}
	}
	in.DataNames = nil
}

func guessFunction(in *table.Input, target addr.In) {
	if part := in.PartAt(target); part != nil && part.Start == target {
		part.KeepsAddress = true
	}
}
