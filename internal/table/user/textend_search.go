package user

import (
	"bytes"
	"cmp"
	"debug/elf"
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
