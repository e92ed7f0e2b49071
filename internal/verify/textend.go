package verify

import (
	"debug/elf"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
)

// Programs tell their own code by comparing with etext, so it must rise with the code that moves beyond it.

// textEnd is an address that etext has, or may have, in the input.
type textEnd struct {
	was addr.In
	// allowed are the values that a reference to it may have now. The old one is among them if it may mean something else.
	allowed []addr.Out
}

// textEndHalf is an instruction that helps to build such an address, and has no relocation.
type textEndHalf struct {
	field isa.Field
	of    addr.In
}

// checkTextEnd works out where etext must be, and checks the symbols and the words of data that no relocation shows.
// The other references are checked with all the rest, through textEndValues.
func checkTextEnd(p *pair) error {
	// In a Go program, etext bounds only the foreign code, which stays.
	if p.kernel || p.golang != nil {
		return nil
	}
	for _, was := range p.old.TextEnds() {
		raised := p.raisedTextEnd(was)
		if raised == was.Unmoved() {
			continue
		}
		end := textEnd{was, []addr.Out{raised}}
		if !p.isOnlyTextEnd(was) {
			end.allowed = append(end.allowed, was.Unmoved())
		}
		p.textEnds = append(p.textEnds, end)
		for _, s := range slices.Concat(p.new.Symbols.TextEndSymbols(), p.new.Dynsyms.TextEndSymbols()) {
			if s.Value.Unmoved() != raised {
				p.differ(was, "etext is at %s, but the code now ends at %s", s.Value, raised)
			}
		}
		if len(p.relocs) == 0 {
			p.checkTextEndWords(was)
			p.findTextEndHalves(was)
		}
	}
	return nil
}

func (p *pair) raisedTextEnd(was addr.In) addr.Out {
	var last *input.Section
	passed := false
	for i := range p.m.Fragments {
		if f := &p.m.Fragments[i]; !f.EntryThunk && f.Size() > 0 {
			last = p.new.SectionAt(addr.In(f.Start))
			passed = passed || f.Owner < was && f.End > was.Unmoved()
		}
	}
	if !passed || last == nil {
		return was.Unmoved()
	}
	return last.End.Unmoved()
}

// isOnlyTextEnd reports whether an address can stand for nothing else.
func (p *pair) isOnlyTextEnd(a addr.In) bool {
	if p.old.SectionAt(a) != nil || p.old.HasOtherSymbolAt(a) {
		return false
	}
	symbols := p.old.Symbols.TextEndSymbols()
	for _, relocs := range p.relocs {
		if slices.ContainsFunc(relocs, func(r input.Reloc) bool { return slices.Contains(symbols, &p.old.Symbols.All[r.Symbol()]) }) {
			return true
		}
	}
	return p.old.EndsToolSection(a)
}

// textEndValues returns what a reference to an address may now be, or nil if that is no etext which had to rise.
func (p *pair) textEndValues(was addr.In) []addr.Out {
	for _, end := range p.textEnds {
		if end.was == was {
			return end.allowed
		}
	}
	return nil
}

func (p *pair) checkTextEndWords(end addr.In) {
	for _, s := range p.old.LoadedSections() {
		if p.isPositionIndependent() || s.Type != elf.SHT_PROGBITS || s.IsCode() || isFrameSection(s) || s.Name == ".gcc_except_table" {
			continue
		}
		for at := addr.AlignUp(s.Start, 8); at+8 <= s.End; at += 8 {
			if addr.In(isa.Abs64.Get(s.From(at))) == end {
				p.pointer(at, isa.Abs64)
			}
		}
	}
}

func (p *pair) findTextEndHalves(end addr.In) {
	if p.paging == nil {
		return
	}
	if p.textEndHalves == nil {
		p.textEndHalves = map[addr.In]textEndHalf{}
	}
	for _, s := range p.old.LoadedSections() {
		if !s.IsCode() {
			continue
		}
		p.paging.Completions(s.Data, s.Start, func(addr.Range) bool { return false }, func(c isa.Completion) {
			if c.Target == end && !c.Reads {
				p.textEndHalves[c.Page], p.textEndHalves[c.Place] = textEndHalf{isa.Page, end}, textEndHalf{isa.LowBits, end}
			}
		})
	}
}
