package lift

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
)

// With paged addressing, code builds an address from a page and an offset, in instructions that
// may lie far apart and be shared. Each is re-aimed on its own if its relocation fits its bytes.
// If one does not fit, the code that it names stays, so that the others do not change either.
// A page without a relocation is never re-aimed, and what it may lead to is kept valid.

// visitPaged takes note of the fields of the instruction at hand.
func (s *scanner) visitPaged(use program.Use) {
	inst, code := &s.inst, s.frag.Bytes(s.at)
	r, kind := s.takeOwnReloc()
	if r != nil && kind.Field >= isa.Page && (s.addRelaxed(r, kind) || s.addHalf(r, kind)) {
		return
	}
	isPage := inst.Field == isa.Page || inst.TakesAddress && r != nil && kind.Field != isa.PackedShort && kind.Field != isa.LowBits &&
		s.paging.IsPage(inst.Target)
	switch {
	case isPage:
		s.addRef(s.at, inst.Target, isa.Page, program.Locates, r)
		s.found.hasPages = s.found.hasPages || r == nil
	case inst.Field == isa.NoField:
	case use == program.Jumps && s.frag.Contains(inst.Target):
		s.targets = append(s.targets, inst.Target)
	case use.Transfers():
		s.addRef(s.at, inst.Target, inst.Field, use, r)
		s.noteVeneer(r, kind)
	case use == program.TakesAddress && r == nil && s.addCompactTable():
	default:
		s.addRef(s.at, inst.Target, inst.Field, use, r)
		s.found.hasPages = s.found.hasPages || r == nil && s.paging.IsPage(inst.Target)
		if s.sure && s.paging.Widen(code[:inst.Len], s.at) == nil && !s.namesSigner(code) {
			s.frag.Restrict(program.Rigid, reason.NearLiteral)
		}
	}
}

// takeOwnReloc uses up the relocations at the instruction at hand, and returns the one that is meant for an instruction.
func (s *scanner) takeOwnReloc() (own *input.Reloc, ownKind isa.RelocKind) {
	for s.strayRelocs(s.at); s.hasReloc(); s.relocs = s.relocs[1:] {
		r := &s.relocs[0]
		if kind := s.p.Arch.Reloc(r.Type()); r.At == s.at && kind.Class != isa.UnknownReloc && (kind.Field == isa.NoField || !kind.Field.IsInteger()) {
			own, ownKind = r, kind
		} else {
			s.strayReloc(r)
		}
	}
	return own, ownKind
}

// addRelaxed records a page and a fragment that the linker made into a nop and a short distance, and reports whether these are such.
func (s *scanner) addRelaxed(r *input.Reloc, kind isa.RelocKind) bool {
	size := addr.In(s.inst.Len)
	if kind.Field != isa.LowBits || !s.inst.TakesAddress || s.at < s.frag.Start+size {
		return false
	}
	pair := addr.Range{Start: s.at - size, End: s.at + size}
	var first isa.Inst
	s.p.Arch.Decode(s.frag.Bytes(pair.Start), pair.Start, &first)
	if first.Flow != isa.Nop {
		return false
	}
	s.found.relaxed = append(s.found.relaxed, pair)
	s.addRef(pair.Start, s.inst.Target, isa.Relaxed, program.TakesAddress, r)
	return true
}

// addHalf records a page or a fragment of an address, and reports whether the instruction holds that of its relocation.
func (s *scanner) addHalf(r *input.Reloc, kind isa.RelocKind) bool {
	symbols, code := &s.p.File.Symbols, s.frag.Bytes(s.at)
	symbol := &symbols.All[r.Symbol()]
	target := symbol.Value + addr.In(r.Addend)
	holds := symbol.IsDefined() && !symbol.IsIndirect() && isa.Holds(s.p.Arch, kind.Field, code, s.at, target)
	if kind.Class == isa.GOTSlot && kind.Field == isa.Page {
		// A linker relaxes a load from the GOT only if it directly follows its page.
		holds = holds && isa.Holds(s.p.Arch, isa.LowBits, code[s.inst.Len:], s.at+addr.In(s.inst.Len), target)
	}
	switch {
	case holds && kind.Field == isa.AccessLowBits:
		s.addRef(s.at, target, kind.Field, program.Accesses, r)
	case holds:
		s.addRef(s.at, target, kind.Field, program.TakesAddress, r)
	case kind.Class == isa.Direct && symbols.InCode(r.Symbol()) && s.inst.Flow != isa.Nop:
		s.found.notes = append(s.found.notes, note{target: target, why: reason.MismatchedRelocation, reloc: r})
	}
	return holds
}

// noteVeneer looks for a call that the linker led through code of its own, which has no relocations.
func (s *scanner) noteVeneer(r *input.Reloc, kind isa.RelocKind) {
	veneer := s.p.FragmentAt(s.inst.Target)
	if r == nil || kind.Field != isa.Packed || veneer == nil || veneer == s.frag {
		return
	}
	if target := s.p.File.Symbols.All[r.Symbol()].Value + addr.In(r.Addend); target != s.inst.Target {
		s.found.notes = append(s.found.notes, note{target: s.inst.Target, why: reason.Veneer}, note{target: target, why: reason.BehindVeneer})
	}
}

// isIdleVeneer tells what GNU ld leaves among its veneers: padding, and jumps with at most one instruction before, that nothing leads to.
func (l *Lifter) isIdleVeneer(frag *program.InputFragment) bool {
	if l.paging == nil || !frag.Unexplained || frag.RefKinds != 0 || len(frag.Labels) > 0 || frag.Index > 0 && l.p.Fragments[frag.Index-1].Falls {
		return false
	}
	var inst isa.Inst
	for at := frag.Start; at < frag.End; at += addr.In(inst.Len) {
		displaced := inst.Flow == isa.Plain
		l.p.Arch.Decode(frag.Bytes(at), at, &inst)
		inert := inst.Field == isa.NoField && (inst.Flow == isa.Plain || inst.Flow == isa.Nop || inst.Flow == isa.Breakpoint)
		if inst.Flow != isa.Jump && (displaced || !inert) {
			return false
		}
	}
	return inst.Flow != isa.Plain
}

// addCompactTable records the compact switch that the instruction at hand takes the label of, if there is one.
func (s *scanner) addCompactTable() bool {
	for _, start := range [...]addr.In{s.at, max(s.frag.Start, s.at-addr.In(s.inst.Len))} {
		if d, is := s.paging.ReadCompactJumpTable(s.frag.Bytes(start), start); is && d.Base == s.inst.Target && s.frag.Start <= d.Base && d.Base <= s.frag.Limit {
			s.found.compactTables = append(s.found.compactTables, d)
			return true
		}
	}
	return false
}

// finishPaged acts on what can only be seen in the whole fragment.
func (s *scanner) finishPaged() {
	frag := s.frag
	s.keepSigners()
	slices.Sort(s.targets)
	if len(s.found.compactTables) > 0 && slices.ContainsFunc(s.targets, s.found.isInsideCompactJump) {
		frag.Restrict(program.Rigid, reason.UnknownJumpTable)
	}
	for _, pair := range s.found.relaxed {
		if _, entered := slices.BinarySearch(s.targets, pair.End-addr.In(pair.Size()/2)); entered {
			frag.Restrict(program.Pinned, reason.BundleCrossed)
			frag.Frozen = true
		}
	}
	if !s.found.hasPages || s.p.Described {
		return
	}
	relocs := s.p.Relocs(frag.Section)
	s.paging.Completions(frag.Bytes(frag.Start), frag.Start, s.mayChange, func(c isa.Completion) {
		switch {
		case len(input.RelocsIn(relocs, addr.Range{Start: c.Page, End: c.Page + 1})) > 0:
		case c.Possible || !s.isInstruction(frag, c.Place):
			if s.p.FragmentAt(c.Target) != nil || s.isFixedData(c.Target) {
				s.found.notes = append(s.found.notes, note{target: c.Target, why: reason.BuiltAddress})
			}
		case c.Reads:
			s.at, s.sure = c.Place, true
			s.addRef(c.Place, c.Target, isa.NoField, program.Accesses, nil)
		default:
			s.at, s.sure = c.Place, true
			s.addRef(c.Place, c.Target, isa.NoField, program.TakesAddress, nil)
		}
	})
}

// mayChange reports whether a range has code, or data that a rewrite moves or drops if nothing names it.
func (s *scanner) mayChange(r addr.Range) bool {
	return slices.ContainsFunc(s.p.File.LoadedSections(), func(section *input.Section) bool {
		return section.Overlaps(r) && (section.IsCode() || s.isFixedData(section.Start))
	})
}

// keepPossible keeps a place valid that code may name in a way that cannot be rewritten.
func (l *Lifter) keepPossible(target addr.In) {
	frag := l.p.FragmentAt(target)
	if frag == nil {
		l.AddPossiblePointer(target)
		return
	}
	frag.KeepsBody, frag.KeepsAddress = true, frag.KeepsAddress || target == frag.Start
	l.addPossibleEntry(target)
}
