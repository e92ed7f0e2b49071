package user

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
	"github.com/gobolt/gobolt/internal/table"
)

// textEndSearch finds the fields that hold etext. Its address may also be the start of the next
// section, or a label at the end of the last. A static relocation tells which is meant. Without one,
// the evidence is the kind of those sections, and the other addresses that are used with it: its peers.
type textEndSearch struct {
	*table.Input
	end addr.In

	symbols []*input.Symbol
	// words are the GOT's slots, and the other words of data that hold etext, with their values.
	words map[addr.In]addr.In
	// users are the fragments that name etext.
	users map[*program.InputFragment]bool

	uses []textEndUse
	// obstacle says why etext cannot be raised, if so.
	obstacle reason.Reason
}

func (s *textEndSearch) run() error {
	s.symbols = s.File.Symbols.TextEndSymbols()
	s.words = map[addr.In]addr.In{}
	s.users = map[*program.InputFragment]bool{}
	if err := s.searchData(); err != nil {
		return err
	}
	for _, frag := range s.Fragments {
		s.searchCode(frag)
	}
	if len(s.symbols) > 0 {
		s.checkRelocs()
	}
	for frag := range s.users {
		if s.boundsData(s.peersIn(frag)) {
			s.obstacle = reason.EtextStartsData
		} else if frag.Frozen || s.touchesText(frag) {
			s.obstacle = reason.ReadToEtext
		}
	}
	return nil
}

// means reports whether the field at a place, which holds the address, means etext by it.
func (s *textEndSearch) means(place addr.Range, peers func() []addr.In) bool {
	f := s.File
	if !s.NoRelocs && !isGOT(f.SectionAt(place.Start)) {
		return slices.ContainsFunc(input.RelocsIn(s.Relocs(f.SectionAt(place.Start)), place), func(r input.Reloc) bool {
			// An earlier rewrite names it by its section.
			isMade := f.Symbols.Home(r.Symbol()) == f.SectionAt(s.end-1) && f.Symbols.All[r.Symbol()].IsSection() && f.EndsToolSection(s.end)
			return isMade || isTextEnd(f, s.symbols, &r)
		})
	}
	others, last, next := peers(), f.SectionAt(s.end-1), f.SectionAt(s.end)
	isStartSymbol := !strings.HasPrefix(last.Name, ".") && slices.Contains(others, last.Start)
	switch {
	case slices.Contains(others, s.imageStart()) && !isStartSymbol:
		return true
	case next != nil && !startsUnnamed(next) && !isGOT(f.SectionAt(place.Start)), !last.IsCode() && !f.EndsToolSection(s.end):
		if len(s.symbols) > 0 {
			s.obstacle = reason.MaybeEtext
		}
		return false
	case f.EndsToolSection(s.end):
		return true
	case isStartSymbol:
		return false
	case slices.ContainsFunc(others, s.mayStartRange):
		s.obstacle = reason.MaybeEtext
	}
	return true
}

// startsUnnamed tells the read-only data of a glibc program, whose first word is only for the library to find.
func startsUnnamed(s *input.Section) bool {
	return bytes.HasPrefix(s.Data, []byte{1, 0, 2, 0}) // _IO_stdin_used
}

// mayStartRange tells an address that may open a stretch of hand-written code which a label at the end closes.
func (s *textEndSearch) mayStartRange(a addr.In) bool {
	frag := s.FragmentAt(a)
	return frag != nil && a != s.File.Entry && frag.Section.Contains(s.end-1) && (!frag.Framed || frag.Limit >= s.end)
}

func (s *textEndSearch) imageStart() addr.In { return s.File.Segment(elf.PT_LOAD).Addr }

// boundsData tells code that takes etext for the start of the data, which a raised one would lie behind.
// It also names edata, or names _end and nothing that the code starts at.
func (s *textEndSearch) boundsData(peers []addr.In) bool {
	for _, segment := range slices.Backward(s.File.Segments) {
		if segment.Type == elf.PT_LOAD && segment.Flags&elf.PF_W != 0 {
			end := segment.Addr + addr.In(segment.MemSize)
			namesEnd := slices.Contains(peers, end) || slices.Contains(peers, addr.AlignUp(end, 8))
			return slices.Contains(peers, segment.Stored().End) || namesEnd && !slices.Contains(peers, s.imageStart())
		}
	}
	return false
}

// touchesText tells code that may read or remap all up to etext, which would then take in the data and the gaps around it.
func (s *textEndSearch) touchesText(frag *program.InputFragment) bool {
	actsOnRange := []string{"mprotect", "madvise", "mlock", "mlock2", "mmap", "mmap64", "mremap", "munmap", "memcpy", "memmove", "memcmp"}
	isText := func(a addr.In) bool {
		return a == s.imageStart() || a == s.end || s.FragmentAt(a) != nil && !frag.Contains(a)
	}
	var inst isa.Inst
	for at := frag.Start; at < frag.End; at += addr.In(inst.Len) {
		s.Arch.Decode(frag.Bytes(at), at, &inst)
		namesText := s.hasNumbers() && inst.ImmSize == 4 && isText(addr.In(isa.Abs32.Get(frag.Bytes(at)[inst.ImmOffset:])))
		for _, ref := range frag.RefsIn(addr.Range{Start: at, End: at + addr.In(inst.Len)}) {
			if ref.Use.Transfers() && slices.Contains(actsOnRange, cmp.Or(s.PLT[ref.Target], s.Describe(ref.Target))) {
				return true
			}
			namesText = namesText || ref.Use == program.TakesAddress && ref.Field != isa.Page && isText(ref.Target)
		}
		if namesText && isa.FollowAddress(s.Arch, frag.Bytes(at)) == isa.Read {
			return true
		}
	}
	return false
}

func isGOT(s *input.Section) bool { return s != nil && strings.HasPrefix(s.Name, ".got") }

// searchData finds the pointers that the loader sets, and those that the linker has.
func (s *textEndSearch) searchData() error {
	f := s.File
	addends := map[addr.In]addr.In{} // where each pointer's relocation holds its value
	note := func(at, value, addendAt addr.In) {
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
			note(at, addr.In(word), at)
		}
		for i := range relocs {
			r := &relocs[i]
			if class := s.Arch.Reloc(r.Type()).Class; class == isa.LoadBase {
				note(r.At, addr.In(r.Addend), addendPlace(section, i, r))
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

func (s *textEndSearch) searchCode(frag *program.InputFragment) {
	var found []textEndUse
	hasPage := false
	for _, ref := range frag.Refs {
		switch {
		case ref.Use == program.Locates:
			hasPage = hasPage || ref.Target == s.end&^(narrowPage-1)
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

// narrowPage is the size of what a Page field names.
const narrowPage = 4096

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
func (s *textEndSearch) numbersIn(frag *program.InputFragment) func(yield func(textEndUse) bool) {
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

// checkRelocs looks for relocations that name etext in a way that was not found, as with an offset.
func (s *textEndSearch) checkRelocs() {
	found := map[addr.In]bool{}
	for _, use := range s.uses {
		found[use.at], found[use.at+addr.In(use.field.Size()-1)&^3] = true, true // a relaxed pair has two
	}
	for _, section := range s.File.LoadedSections() {
		relocs := s.Relocs(section)
		for i := range relocs {
			r := &relocs[i]
			if !isTextEnd(s.File, s.symbols, r) {
				continue
			}
			if frag := s.FragmentAt(r.At); frag != nil {
				s.users[frag] = true
			}
			if s.Arch.Reloc(r.Type()).Class == isa.Direct && !found[r.At] && s.words[r.At] != s.end {
				s.obstacle = reason.MaybeEtext
			}
		}
	}
}
