package user

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
)

// searchCode finds the uses in a fragment's instructions.
func (s *textEndSearch) searchCode(frag *program.InputFragment) {
	var found []textEndUse
	hasPage := false
	for _, ref := range frag.Refs {
		switch {
		case ref.Use == program.Locates:
			hasPage = hasPage || ref.Target == s.end&^(pageFieldSize-1)
		case ref.Use == program.Accesses && s.words[ref.Target] == s.end:
			s.users[frag] = true
		case ref.Use == program.TakesAddress && ref.Target == s.end && ref.Field != isa.NoField:
			found = append(found, textEndUse{frag.PlaceOf(ref), s.end, ref.Field})
		}
	}
	if s.mayHoldNumber(frag) {
		for number := range s.numbersIn(frag) {
			if number.end == s.end {
				found = append(found, number)
			}
		}
	}
	isUnsure := s.mayMeasureFromGOT(frag)
	if hasPage && s.NoRelocs {
		var halves []textEndUse
		halves, isUnsure = s.halvesIn(frag)
		found = append(found, halves...)
	}
	peers := func() []addr.In { return s.peersIn(frag) }
	if isUnsure && s.means(frag.Range, peers) {
		s.obstacle = reason.MaybeEtext
	}
	for _, use := range found {
		if !s.means(addr.Range{Start: use.at, End: use.at + addr.In(use.field.Size())}, peers) {
			continue
		}
		s.uses = append(s.uses, use)
		s.users[frag] = true
		if use.field.Short() && !s.isSmall() {
			s.obstacle = reason.MaybeEtext
		}
	}
}

// pageFieldSize is the size of what a Page field names.
const pageFieldSize = 4096

// isSmall reports whether a short distance reaches all new code, even if probes have made it many times larger.
func (s *textEndSearch) isSmall() bool {
	const shortReach, growth = 1 << 20, 8
	size := growth*uint64(s.end-s.imageStart()) + s.Arch.PageSize()
	for _, segment := range slices.Backward(s.File.Segments) {
		if segment.Type == elf.PT_LOAD {
			return size+uint64(segment.Addr-s.imageStart())+segment.MemSize < shortReach
		}
	}
	return false
}

// halvesIn returns the instructions that build the address from its page, and whether others may.
func (s *textEndSearch) halvesIn(frag *program.InputFragment) (halves []textEndUse, isUnsure bool) {
	var possible []addr.In
	wanted := func(page addr.Range) bool { return page.Contains(s.end) }
	s.Arch.Traits().PagedAddressing.Completions(frag.Bytes(frag.Start), frag.Start, wanted, func(c isa.Completion) {
		switch {
		case c.Target != s.end || c.Reads || c.Place == c.Page:
		case c.Possible:
			possible = append(possible, c.Place)
		default:
			halves = append(halves, textEndUse{c.Page, s.end, isa.Page}, textEndUse{c.Place, s.end, isa.LowBits})
		}
	})
	return halves, slices.ContainsFunc(possible, func(at addr.In) bool { return !slices.Contains(halves, textEndUse{at, s.end, isa.LowBits}) })
}

// hasNumbers reports whether instructions may hold addresses that no reference shows.
func (s *textEndSearch) hasNumbers() bool { return s.NoRelocs && !s.PositionIndependent() }

func (s *textEndSearch) mayHoldNumber(frag *program.InputFragment) bool {
	var number [4]byte
	binary.LittleEndian.PutUint32(number[:], uint32(s.end))
	return s.hasNumbers() && bytes.Contains(frag.Bytes(frag.Start), number[:])
}

// mayMeasureFromGOT reports whether a fragment holds the distance from the GOT to the address, as code of the large model would.
func (s *textEndSearch) mayMeasureFromGOT(frag *program.InputFragment) bool {
	got := s.File.DynamicEntry(elf.DT_PLTGOT)
	if got == nil || !s.NoRelocs || !s.PositionIndependent() {
		return false
	}
	var distance [8]byte
	binary.LittleEndian.PutUint64(distance[:], uint64(s.end)-got.Value)
	return bytes.Contains(frag.Bytes(frag.Start), distance[:])
}

// numbersIn yields the operands of a fragment that may be addresses, each with its value as the end.
func (s *textEndSearch) numbersIn(frag *program.InputFragment) iter.Seq[textEndUse] {
	return func(yield func(textEndUse) bool) {
		var inst isa.Inst
		for at := frag.Start; at < frag.End; at += addr.In(inst.Len) {
			s.Arch.Decode(frag.Bytes(at), at, &inst)
			offset, size := inst.ImmOffset, inst.ImmSize
			if inst.TakesAddress {
				offset, size = inst.DispOffset, inst.DispSize
			}
			field, place := [...]isa.Field{4: isa.Abs32S, 8: isa.Abs64}[size], at+addr.In(offset)
			if field != isa.NoField && !yield(textEndUse{place, addr.In(field.Get(frag.Bytes(place))), field}) {
				return
			}
		}
	}
}

// peersIn returns the addresses that a fragment takes, or loads from the GOT.
func (s *textEndSearch) peersIn(frag *program.InputFragment) (peers []addr.In) {
	for _, ref := range frag.Refs {
		if value, has := s.words[ref.Target]; has && ref.Use == program.Accesses {
			peers = append(peers, value)
		} else if ref.Use == program.TakesAddress && ref.Field != isa.Page {
			peers = append(peers, ref.Target)
		}
	}
	for _, r := range input.RelocsIn(s.Relocs(frag.Section), frag.Range) {
		if symbol := &s.File.Symbols.All[r.Symbol()]; symbol.IsDefined() && s.Arch.Reloc(r.Type()).Class == isa.GOTSlot {
			peers = append(peers, symbol.Value)
		}
	}
	if s.hasNumbers() {
		for number := range s.numbersIn(frag) {
			peers = append(peers, number.end)
		}
	}
	return peers
}
