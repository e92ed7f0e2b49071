package user

import (
	"debug/elf"
	"encoding/binary"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
)

// searchData finds the pointers that the loader sets, and those that the linker has.
func (s *textEndSearch) searchData() error {
	f := s.File
	addends := map[addr.In]addr.In{} // where each pointer's relocation holds its value
	record := func(at, value, addendAt addr.In) {
		if value == s.end {
			addends[at] = addendAt
		}
		if value == s.end || isGOT(f.SectionAt(at)) {
			s.words[at] = value
		}
	}
	for _, section := range f.LoadedSections() {
		var places []addr.In
		var relocs []input.Reloc
		var err error
		switch {
		case section.IsDynamicRelocs():
			relocs, err = f.DynamicRelocs(section)
		case section.Type == input.TypeRELR:
			places, err = f.PackedRelocs(section)
		case !s.PositionIndependent() && section.Type == elf.SHT_PROGBITS && !section.IsCode() && !s.IsClaimed(section):
			for at := addr.AlignUp(section.Start, 8); at+8 <= section.End; at += 8 {
				if isGOT(section) || addr.In(binary.LittleEndian.Uint64(section.From(at))) == s.end {
					places = append(places, at)
				}
			}
		}
		if err != nil {
			return err
		}
		for _, at := range places {
			word, _ := f.WordAt(at)
			record(at, addr.In(word), at)
		}
		for i := range relocs {
			r := &relocs[i]
			if class := s.Arch.Reloc(r.Type()).Class; class == isa.LoadBase {
				record(r.At, addr.In(r.Addend), section.AddendPlace(i, r))
			} else if class != isa.NoAddress && r.Symbol() != 0 && f.SymbolsOf(section).All[r.Symbol()].IsDefined() {
				s.words[r.At] = f.SymbolsOf(section).All[r.Symbol()].Value // which follows its symbol
			}
		}
	}
	for at, addendAt := range addends {
		s.addPointer(at, addendAt)
	}
	return nil
}

// addPointer takes a word that holds the address as a use, if it means etext by it.
func (s *textEndSearch) addPointer(at, addendAt addr.In) {
	home := s.File.SectionAt(at)
	if home == nil || !s.means(addr.Range{Start: at, End: at + 1}, func() []addr.In { return s.peersOfWord(at) }) {
		return
	}
	// With fixed addresses and no relocations, it may be a number in a table.
	isNumber := s.NoRelocs && !s.PositionIndependent() && !isGOT(home)
	if isNumber && !slices.Contains(s.peersOfWord(at), s.imageStart()) && !s.isVariable(at) {
		s.obstacle = reason.MaybeEtext
	}
	if word, _ := s.File.WordAt(at); addr.In(word) == s.end && addendAt != at {
		s.uses = append(s.uses, textEndUse{at, s.end, isa.Abs64})
	}
	s.uses = append(s.uses, textEndUse{addendAt, s.end, isa.Abs64})
}

// peersOfWord returns the words beside one. The slots of the GOT are in no order, so there only __start_X counts.
func (s *textEndSearch) peersOfWord(at addr.In) (peers []addr.In) {
	if isGOT(s.File.SectionAt(at)) {
		for _, value := range s.words {
			if value == s.File.SectionAt(s.end-1).Start {
				return []addr.In{value}
			}
		}
		return nil
	}
	for _, beside := range []addr.In{at - 8, at + 8} {
		if word, _ := s.File.WordAt(beside); word != 0 {
			peers = append(peers, addr.In(word))
		}
	}
	return peers
}

// isVariable reports whether code reads the very word at an address.
func (s *textEndSearch) isVariable(at addr.In) bool {
	return slices.ContainsFunc(s.Fragments, func(frag *program.InputFragment) bool {
		return slices.ContainsFunc(frag.Refs, func(ref program.Ref) bool { return ref.Target == at && ref.Use == program.Accesses })
	})
}
