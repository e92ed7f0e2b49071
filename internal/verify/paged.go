package verify

import (
	"bytes"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/isa"
)

// pagedInstruction is instruction where fields are bits of an instruction, and an address takes several.
func (w *walker) pagedInstruction(s *stretch, at addr.In, inst *isa.Inst, was, now []byte) bool {
	place := isa.Move{From: at, To: at.Unmoved() + s.shift}
	aimedAt := func(field isa.Field, target addr.Out) bool {
		want := slices.Clone(was)
		return w.arch.Patch(field, want, place, isa.Move{To: target}) && bytes.Equal(want, now)
	}
	aimedAtTextEnd := func(field isa.Field, end addr.In) bool {
		return slices.ContainsFunc(w.textEndValues(end), func(to addr.Out) bool { return aimedAt(field, to) })
	}
	if half, is := w.textEndHalves[at]; is {
		return aimedAtTextEnd(half.field, half.of)
	}
	if target, is := w.relaxed(s, at, inst); is {
		was, now = s.was[at-s.Start:][:inst.Len], s.now[at-s.Start:][:inst.Len]
		w.operands++
		w.names = append(w.names, target)
		var made isa.Inst
		w.arch.DecodeMade(now, addr.In(place.To), &made)
		if w.namesSigner(at) {
			signer := w.signerFor(s, target)
			return aimedAt(isa.Relaxed, signer) || bytes.Equal(was, now) && signer == target.Unmoved()+s.shift
		}
		return aimedAt(isa.Relaxed, made.Target.Unmoved()) && w.points(made.Target.Unmoved(), target) ||
			bytes.Equal(was, now) && w.points(target.Unmoved()+s.shift, target)
	}
	if field, target, is := w.half(s, at); is {
		w.operands++
		w.names = append(w.names, target)
		if w.textEndValues(target) != nil {
			return aimedAtTextEnd(field, target)
		}
		if home := w.old.SectionAt(target); home == nil || !home.IsCode() {
			return aimedAt(field, w.dataAddress(target)) && !w.isRetired(target)
		}
		if w.namesSigner(at) {
			return aimedAt(field, w.signerFor(s, target))
		}
		// All halves must agree, so only one value will do.
		want := w.m.Pointer(target)
		if w.isKeptGoEntry(target) && !w.isGoCode(at) {
			want = target.Unmoved()
		}
		return aimedAt(field, want) && w.points(want, target)
	}
	if inst.Field == isa.NoField {
		return bytes.Equal(was, now) || w.isWordOfPointer(s, at)
	}
	var made isa.Inst
	w.arch.Decode(now, addr.In(place.To), &made)
	right := false
	if made.Field == isa.Page {
		w.operands++
		right = made.Target == inst.Target && aimedAt(isa.Page, inst.Target.Unmoved())
	} else if w.namesSigner(at) {
		w.operands++
		right = aimedAt(inst.Field, w.signerFor(s, inst.Target))
	} else {
		right = aimedAt(inst.Field, made.Target.Unmoved()) && w.relative(s, at, inst, made.Target.Unmoved())
	}
	if !right && bytes.Equal(was, now) && s.mayHoldData && s.relocAt(at) == nil && !w.isSure(s, at) {
		w.maybeData++
		return true
	}
	return right || w.isWordOfPointer(s, at)
}

// relaxed tells a nop that a linker put before a short distance, and then makes one instruction of both.
func (w *walker) relaxed(s *stretch, at addr.In, inst *isa.Inst) (target addr.In, is bool) {
	next := at + addr.In(inst.Len)
	if inst.Flow != isa.Nop || next >= s.End {
		return 0, false
	}
	var second isa.Inst
	w.arch.Decode(s.was[next-s.Start:], next, &second)
	if r := s.relocAt(next); r == nil || !second.TakesAddress || w.arch.Reloc(r.Type()).Field != isa.LowBits {
		return 0, false
	}
	inst.Flow, inst.Len = isa.Plain, inst.Len+second.Len
	return second.Target, true
}

// half returns the part of an address that an instruction holds, by its relocation.
func (w *walker) half(s *stretch, at addr.In) (field isa.Field, target addr.In, is bool) {
	r := s.relocAt(at)
	if r == nil && w.golang != nil {
		return w.goHalf(s, at)
	}
	if r == nil {
		return 0, 0, false
	}
	kind, symbol, code := w.arch.Reloc(r.Type()), &w.old.Symbols.All[r.Symbol()], w.oldBytes(at)
	target = symbol.Value + addr.In(r.Addend)
	is = kind.Field >= isa.Page && symbol.IsDefined() && !symbol.IsIndirect() && isa.Holds(w.arch, kind.Field, code, at, target)
	if size := kind.Field.Size(); is && kind.Class == isa.GOTSlot && kind.Field == isa.Page {
		is = isa.Holds(w.arch, isa.LowBits, code[size:], at+addr.In(size), target)
	}
	return kind.Field, target, is
}

// isWordOfPointer reports whether the bytes at an address are part of a pointer among the code, which is right.
func (w *walker) isWordOfPointer(s *stretch, at addr.In) bool {
	for _, start := range [...]addr.In{at, at - 4} {
		if r := s.relocAt(start); r != nil && start >= s.Start && start+8 <= s.End && w.arch.Reloc(r.Type()).Field == isa.Abs64 {
			return w.absolute(s, start, s.was[start-s.Start:][:8], s.now[start-s.Start:][:8])
		}
	}
	return false
}

// fixedAddresses checks that what two adjacent instructions name without a relocation is still there.
func (w *walker) fixedAddresses(s *stretch) {
	w.paging.Completions(s.was, s.Start, func(addr.Range) bool { return false }, func(c isa.Completion) {
		adjacent := uint64(c.Place-c.Page) == w.arch.Traits().Align
		if !adjacent || s.relocAt(c.Page) != nil || w.textEndValues(c.Target) != nil || w.isGoCode(c.Page) {
			return
		}
		if !w.points(c.Target.Unmoved(), c.Target) && (!s.mayHoldData || w.isSure(s, c.Page)) {
			w.differ(c.Page, "builds the address %s, which is no longer that of what it named", c.Target)
		}
	})
}

// widened compares an instruction or a CompactJumpTable with a longer form, which starts by taking an address.
func (w *walker) widened(s addrmap.Span, was, now []byte, named addr.Out) {
	var old isa.Inst
	w.arch.Decode(was, s.In, &old)
	right, size := false, uint64(old.Len)
	if d, is := w.paging.ReadCompactJumpTable(was, s.In); is {
		t := w.copyAt[named]
		right, size = t.Base == d.Base && t.Entry == d.Entry, d.Size()
	} else {
		right = w.points(named, old.Target)
		w.names = append(w.names, old.Target)
	}
	want := w.paging.Widen(was, s.In)
	w.operands++
	if right && want != nil && size == uint64(len(was)) {
		for _, l := range want.Links {
			w.arch.Patch(l.Field, want.Bytes[l.Offset:], isa.Move{To: s.Out + addr.Out(l.Offset)}, isa.Move{To: named})
		}
		if bytes.Equal(want.Bytes, now) {
			return
		}
	}
	w.changed(s.In, s.Out)
}
