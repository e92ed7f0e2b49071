package verify

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
)

// Tables that outgrow their places, and counters, go behind a kernel's .bss, and
// the brk moves up. The references that must follow are changed in a private copy
// of the original, so that every other check can take it that data never moves.

func brkSymbols() []string {
	return []string{"__brk_limit", "_end", "__brk_base", "__end_of_kernel_reserve"}
}

// sectionShift is how far a section of the original has moved.
func (p *pair) sectionShift(s *input.Section) int64 {
	if now := p.new.Section(s.Name); now != nil {
		return int64(now.Start - s.Start)
	}
	return 0
}

// extensionShifts returns a function that says how far a symbol of the original's data has moved, if it may.
func (p *pair) extensionShifts() func(input.SymbolIndex) int64 {
	brk, symbols := p.old.Section(".brk"), &p.old.Symbols
	if brk == nil || p.sectionShift(brk) == 0 {
		return func(input.SymbolIndex) int64 { return 0 }
	}
	byName := map[*input.Symbol]int64{}
	for _, name := range append(brkSymbols(), "__start_orc_unwind_ip", "__stop_orc_unwind_ip", "__start_orc_unwind", "__stop_orc_unwind",
		"kallsyms_offsets", "kallsyms_names", "kallsyms_markers", "kallsyms_seqs_of_names") {
		if was, now := symbols.Lookup(name), p.new.Symbols.Lookup(name); was != nil && now != nil {
			byName[was] = int64(now.Value - was.Value)
		}
	}
	return func(i input.SymbolIndex) int64 {
		s := &symbols.All[i]
		if shift, has := byName[s]; has {
			return shift
		}
		if home := symbols.Home(i); home != nil && home.Loaded() && home.End > brk.Start && s.Value >= home.Start {
			return p.sectionShift(home)
		}
		return 0
	}
}

// followBSSExtension replaces p.old by that copy, if one is needed. release frees it.
func (p *pair) followBSSExtension() (release func(), err error) {
	brk := p.old.Section(".brk")
	if !p.kernel || brk == nil || p.sectionShift(brk) == 0 {
		return func() {}, nil
	}
	data, release, err := p.old.Draft(addr.Offset(len(p.old.Data)))
	if err != nil {
		return nil, err
	}
	draft, err := input.Parse(data)
	if err == nil {
		text := p.old.Section(".text")
		relocated := text != nil && text.Relocs != nil
		p.checkBrk(brk, relocated)
		p.checkScratch(brk)
		if relocated {
			err = p.shiftReferences(draft)
		} else {
			p.shiftBrkLimits(draft, p.sectionShift(brk))
		}
	}
	if err != nil {
		release()
		return nil, fmt.Errorf("in its original: %w", err)
	}
	p.old = draft
	return release, nil
}

// checkBrk wants the brk's symbols to move with it, and all that is new up there to lie in the room that this makes.
func (p *pair) checkBrk(brk *input.Section, relocated bool) {
	room := addr.Range{Start: brk.Start, End: brk.Start + addr.In(p.sectionShift(brk))}
	if !slices.ContainsFunc(brk.Data, func(b byte) bool { return b != 0 }) {
		p.claim(brk.Range) // an earlier rewrite may have stored its zeros
	}
	for i, name := range brkSymbols() {
		was, now, want := p.old.Symbols.Lookup(name), p.new.Symbols.Lookup(name), addr.In(room.Size())
		if !relocated && i >= 2 {
			want = 0 // the room is then the first that the brk hands out
		}
		if was == nil || now == nil || now.Value-was.Value != want {
			p.differ(brk.Start, "%s has not moved by %d bytes", name, uint64(want))
		}
	}
	for _, s := range p.new.LoadedSections() {
		if s.End > room.End && p.old.Section(s.Name) == nil || s.Overlaps(room) && s.End > room.End {
			p.differ(brk.Start, "the section %s lies outside the memory that the kernel keeps for it", s.Name)
		}
	}
}

// checkScratch claims the sections behind the brk that have moved, such as .init.scratch.
// They must be all zeros, which the output need not store, and stay clear of the brk and aligned as they were.
func (p *pair) checkScratch(brk *input.Section) {
	const hugePage = 2 << 20
	nonZero := func(b byte) bool { return b != 0 }
	for _, s := range p.old.LoadedSections() {
		shift := p.sectionShift(s)
		if s.Start < brk.End || shift == 0 {
			continue
		}
		p.claim(s.Range)
		now := p.new.Section(s.Name)
		holds := func(h input.Segment) bool {
			return h.Type == elf.PT_LOAD && h.Addr <= now.Start && uint64(now.End-h.Addr) <= h.MemSize
		}
		switch {
		case now.Size() != s.Size() || slices.ContainsFunc(s.Data, nonZero) || slices.ContainsFunc(now.Data, nonZero):
			p.differ(s.Start, "the section %s has moved, and is not the same empty space", s.Name)
		case shift%hugePage != 0 || now.Start < p.new.Section(brk.Name).End || !slices.ContainsFunc(p.new.Segments, holds):
			p.differ(s.Start, "the section %s has moved to where the kernel cannot use it", s.Name)
		}
	}
}

func (p *pair) shiftField(draft *input.File, at addr.In, field isa.Field, shift int64) {
	if b := draft.BytesAt(at, field.Size()); field == isa.NoField || b == nil || !field.Put(b, field.Get(b)+shift) {
		p.differ(at, "a reference to data that moved cannot follow it")
	}
	p.checked("references to kernel data that moved", 1)
}

func (p *pair) shiftReferences(draft *input.File) error {
	shiftOf := p.extensionShifts()
	for _, s := range p.old.LoadedSections() {
		relocs, err := p.old.StaticRelocs(s)
		if err != nil {
			return err
		}
		for _, r := range relocs {
			if shift := shiftOf(r.Symbol()); shift != 0 {
				p.shiftField(draft, r.At, p.arch.Reloc(r.Type()).Field, shift)
			}
		}
	}
	return nil
}

// shiftBrkLimits is for a kernel without relocations, in which the brk starts out partly used and has a higher limit.
func (p *pair) shiftBrkLimits(draft *input.File, shift int64) {
	symbols := &p.old.Symbols
	if used := symbols.Lookup("_brk_end"); used != nil {
		p.shiftField(draft, used.Value, isa.Abs64, shift)
	}
	for _, use := range [][2]string{{"extend_brk", "__brk_limit"}, {"proc_kcore_init", "_end"}} {
		if function, limit := symbols.Lookup(use[0]), symbols.Lookup(use[1]); function != nil && limit != nil {
			code := p.old.BytesAt(function.Value, int(uint16(function.Size)))
			field := binary.LittleEndian.AppendUint32(nil, uint32(limit.Value))
			if bytes.Count(code, field) == 1 {
				p.shiftField(draft, function.Value+addr.In(bytes.Index(code, field)), isa.Abs32S, shift)
			}
		}
	}
}
