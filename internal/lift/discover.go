// Package lift turns an ELF file into the program model. Discover cuts the
// code into fragments; Scan decodes them; the tables then state their needs; and
// Classify joins the fragments into functions and gives each its treatment. Blocks
// builds the control-flow graph of a function that is going to change.
package lift

import (
	"bytes"
	"cmp"
	"debug/elf"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
)

// MaxCodeSize is the largest section of code that is taken. No relative call reaches further.
const MaxCodeSize = 1 << 31

// claim is a symbol's or an unwind entry's word that a range is code.
type claim struct {
	addr.Range // empty if a symbol has no size
	symbol     input.SymbolIndex
	rank       uint8 // among claims of one address, the lowest gives the name
}

// The ranks of claims that have no symbol: an unwind entry, and code that was seen to be called.
const frameRank, foundRank = 3, 4

// Discover cuts the file's code into fragments, going by its function symbols and
// by frames, the ranges of its unwind entries.
func Discover(f *input.File, arch isa.Arch, frames []addr.Range, constraints program.Constraints) (*program.Draft, error) {
	claims := collectClaims(f, frames)
	frags, err := cutSections(f, arch, claims)
	if err == nil && constraints.KeepsAllOldCopies() {
		if found := findByCalls(f, arch, frags); len(found) > 0 {
			frags, err = cutSections(f, arch, sortClaims(append(claims, found...)))
		}
	}
	if err != nil {
		return nil, err
	}
	p, err := newDraft(f, arch, frags, constraints)
	if err != nil {
		return nil, err
	}
	if constraints.Validated {
		trustFragments(p)
	} else {
		noteSymbols(p)
	}
	return p, namePLTEntries(p)
}

func newDraft(f *input.File, arch isa.Arch, frags []*program.InputFragment, constraints program.Constraints) (*program.Draft, error) {
	p, err := program.New(f, arch, frags)
	if err != nil {
		return nil, err
	}
	p.Constraints = constraints
	return &program.Draft{Program: p}, nil
}

func cutSections(f *input.File, arch isa.Arch, claims []claim) ([]*program.InputFragment, error) {
	var frags []*program.InputFragment
	for _, s := range f.LoadedSections() {
		if !s.IsCode() || s.IsPLT() {
			continue
		}
		if s.Size() > MaxCodeSize {
			return nil, fmt.Errorf("section %q has %d bytes of code; the limit is %d", s.Name, s.Size(), MaxCodeSize)
		}
		first, _ := slices.BinarySearchFunc(claims, s.Start, func(c claim, a addr.In) int { return cmp.Compare(c.Start, a) })
		end, _ := slices.BinarySearchFunc(claims, s.End, func(c claim, a addr.In) int { return cmp.Compare(c.Start, a) })
		frags = append(frags, cutSection(f, arch, s, claims[first:end])...)
	}
	return frags, nil
}

func collectClaims(f *input.File, frames []addr.Range) []claim {
	claims := make([]claim, 0, len(frames)+len(f.Guides.All))
	for i := range f.Guides.All {
		s, index := &f.Guides.All[i], input.SymbolIndex(i)
		if !s.IsFunc() || !f.Guides.InCode(index) {
			continue
		}
		end := s.Value + addr.In(min(s.Size, uint64(f.Guides.Home(index).End-s.Value)))
		c := claim{Range: addr.Range{Start: s.Value, End: end}, symbol: index}
		if s.IsLocal() {
			c.rank = 2
		} else if elf.ST_BIND(s.Info) == elf.STB_WEAK {
			c.rank = 1
		}
		claims = append(claims, c)
	}
	for _, r := range frames {
		if r.End > r.Start {
			claims = append(claims, claim{Range: r, rank: frameRank})
		}
	}
	return sortClaims(claims)
}

func sortClaims(claims []claim) []claim {
	slices.SortFunc(claims, func(a, b claim) int {
		if a.Start != b.Start {
			return cmp.Compare(a.Start, b.Start)
		}
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.symbol, b.symbol))
	})
	return claims
}

// cutSection makes a fragment of each claim that does not start inside a sized
// symbol, and of each gap between them that is more than padding.
func cutSection(f *input.File, arch isa.Arch, s *input.Section, claims []claim) []*program.InputFragment {
	var frags []*program.InputFragment
	var last *program.InputFragment
	var symbolEnd addr.In // how far the symbols of the last fragment reach
	var slab []program.InputFragment
	add := func(frag program.InputFragment) *program.InputFragment {
		const slabSize = 128
		if len(slab) == cap(slab) {
			slab = make([]program.InputFragment, 0, min(slabSize, len(claims)+1))
		}
		slab = append(slab, frag)
		frags = append(frags, &slab[len(slab)-1])
		return frags[len(frags)-1]
	}
	closeAt := func(limit addr.In) {
		gap := addr.Range{Start: s.Start, End: limit}
		if last != nil {
			if last.End == last.Start {
				last.End = last.Start + addr.In(sizeWithoutPadding(arch, s.From(last.Start)[:limit-last.Start]))
			}
			last.End = min(last.End, limit)
			last.Limit = limit
			gap.Start = last.End
		}
		if gap.Size() > 0 && !isPadding(arch, s.From(gap.Start)[:gap.Size()]) {
			gap = withoutFill(arch, s, gap)
			if last != nil {
				last.Limit = gap.Start
			}
			add(program.InputFragment{Range: gap, Limit: limit, Section: s, Unexplained: true})
		}
	}
	for _, c := range claims {
		if last == nil || c.Start != last.Start && c.Start >= symbolEnd {
			closeAt(c.Start)
			last = add(program.InputFragment{Range: c.Range, Section: s})
		}
		last.End = max(last.End, c.End)
		switch {
		case c.rank == frameRank:
			last.Framed = true
			continue
		case c.rank == foundRank:
			continue
		case c.Start != last.Start:
			last.Enter(c.Start, program.BySymbol)
		case last.Name == "":
			last.Name = f.Guides.Name(&f.Guides.All[c.symbol])
		}
		symbolEnd = max(symbolEnd, c.End)
		last.Sized = last.Sized || c.End > c.Start
	}
	closeAt(s.End)
	why, fixed := sectionKeepsCode(s)
	for _, frag := range frags {
		if frag.Name == "" {
			frag.Name = addressName(frag.Start)
		}
		if fixed {
			frag.Restrict(program.Pinned, why)
		}
	}
	return frags
}

func addressName(a addr.In) string { return "sub_" + strconv.FormatUint(uint64(a), 16) }

// withoutFill takes the pages of traps or nops that a linker has put at either end of a gap off it.
func withoutFill(arch isa.Arch, s *input.Section, gap addr.Range) addr.Range {
	const page = 4096
	isFill := func(from addr.In) bool {
		b := s.From(from)[:page]
		return b[0] != 0 && bytes.Count(b, b[:1]) == page && isPadding(arch, b[:1])
	}
	for gap.Size() > 2*page && isFill(gap.Start) && isFill(gap.Start+page) {
		gap.Start += page
	}
	for gap.Size() > 2*page && isFill(gap.End-page) && isFill(gap.End-2*page) {
		gap.End -= page
	}
	return gap
}

// sizeWithoutPadding finds the end of a function whose symbol has no size.
func sizeWithoutPadding(arch isa.Arch, code []byte) int {
	var inst isa.Inst
	for size := 0; size < len(code); {
		arch.Decode(code[size:], 0, &inst)
		size += int(inst.Len)
		if inst.Flow.Ends() && isPadding(arch, code[size:]) {
			return size
		}
	}
	return len(code)
}

func isPadding(arch isa.Arch, code []byte) bool {
	var inst isa.Inst
	align := int(arch.Traits().Align)
	for len(code) > 0 {
		if code[0] == 0 && (align == 1 || len(code)%align != 0) {
			code = code[1:]
			continue
		}
		arch.Decode(code, 0, &inst)
		// Linkers fill with traps of their own choice. A whole word of one is not data by chance.
		isFill := inst.Flow == isa.Trap && align > 1
		if inst.Flow != isa.Nop && inst.Flow != isa.Breakpoint && !isFill {
			return false
		}
		size := int(inst.Len)
		for inst.Len == 1 && size < len(code) && code[size] == code[0] { // a kernel has megabytes of one byte
			size++
		}
		code = code[size:]
	}
	return true
}

// sectionKeepsCode tells the sections whose code must stay in them.
func sectionKeepsCode(s *input.Section) (reason.Reason, bool) {
	if s.Flags&elf.SHF_WRITE != 0 {
		return reason.WritableSection, true
	}
	name := s.LinkedName()
	return reason.OwnSection, name != ".text" && name != ".ltext" && name != ".bolt.text" && !strings.HasPrefix(name, ".text.")
}
