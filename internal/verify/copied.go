package verify

import (
	"bytes"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
)

// stretch is input code that the output has too, at the same or another address.
type stretch struct {
	addr.Range
	shift    addr.Out
	was, now []byte
	relocs   []input.Reloc
	// mayHoldData says that a decoder cannot be trusted with all of it.
	mayHoldData bool
	// sure are the instructions that control reaches from the start at root. They are found when needed.
	sure map[addr.In]bool
	root addr.In
}

// copied compares r with its copy at to, and returns the flow of its last instruction.
func (w *walker) copied(r addr.Range, to addr.Out, mayHoldData bool) isa.Flow {
	section := w.old.SectionAt(r.Start)
	if r.Size() == 0 {
		return isa.Trap
	}
	s := stretch{Range: r, shift: to - r.Start.Unmoved(), was: section.From(r.Start)[:r.Size()], now: w.newBytes(to)[:r.Size()],
		relocs: w.relocs[section], mayHoldData: mayHoldData}
	var inst isa.Inst
	last := isa.Trap
	// No instruction is decoded across limit, the next function. Hidden references have been looked for up to searched.
	limit, searched := r.Start, r.Start
	for at := r.Start; at < r.End; at += addr.In(inst.Len) {
		if at >= limit {
			limit = r.End
			if i, _ := slices.BinarySearch(w.starts, at+1); mayHoldData && i < len(w.starts) {
				limit = min(limit, w.starts[i])
			}
		}
		// Some linkers pad with zeros, and decoding an odd number of those would run into what follows.
		if mayHoldData && w.anyAlignment && at > r.Start && last.Ends() && s.was[at-r.Start] == 0 && s.now[at-r.Start] == 0 {
			inst.Len = 1
			continue
		}
		w.arch.Decode(s.was[at-r.Start:limit-r.Start], at, &inst)
		if inst.Flow == isa.Invalid {
			inst = isa.Inst{Len: uint8(min(w.arch.Traits().Align, uint64(limit-at)))}
			if !mayHoldData {
				w.differ(at, "the map cuts an instruction in two")
				return isa.Trap
			}
			if at >= searched && !w.kernel {
				w.hiddenRefs(&s, addr.Range{Start: at, End: limit})
				searched = limit
			}
		}
		if !w.instruction(&s, at, &inst) && !w.isClaimed(addr.Range{Start: at, End: at + addr.In(inst.Len)}) {
			if start, found := w.realign(&s, at, &inst); found {
				at = start
			} else {
				w.changed(at, at.Unmoved()+s.shift)
			}
		}
		// Padding behind the end of the flow is not reached.
		if inst.Flow != isa.Nop || !mayHoldData && last != isa.Call || last == isa.Trap && at == r.Start {
			last = inst.Flow
		}
	}
	if w.paging != nil {
		w.fixedAddresses(&s)
	}
	if mayHoldData && last == isa.Plain && !w.isSure(&s, r.End) {
		return isa.Invalid
	}
	return last
}

// instruction reports whether the copy of an instruction does the same.
func (w *walker) instruction(s *stretch, at addr.In, inst *isa.Inst) bool {
	w.instructions++
	was, now := s.was[at-s.Start:][:inst.Len], s.now[at-s.Start:][:inst.Len]
	if w.paging != nil {
		return w.pagedInstruction(s, at, inst, was, now)
	}
	if inst.Field == isa.NoField && inst.DispSize < 4 && inst.ImmSize < 4 {
		return bytes.Equal(was, now)
	}
	var buffer [32]byte
	rest := append(buffer[:0], now...)
	if inst.Field != isa.NoField {
		offset := inst.FieldOffset
		copy(rest[offset:], was[offset:][:inst.Field.Size()])
		change := inst.Field.Get(now[offset:]) - inst.Field.Get(was[offset:])
		if !w.relative(s, at, inst, inst.Target.Unmoved()+s.shift+addr.Out(change)) {
			if change != 0 || !s.mayHoldData || s.relocAt(at+addr.In(offset)) != nil || w.isSure(s, at) {
				return false
			}
			w.maybeData++
		}
	}
	if inst.ImmSize == 4 && !w.isPositionIndependent() {
		w.noteOperand(s, operand{at: at, target: addr.In(isa.Abs32.Get(was[inst.ImmOffset:]))})
	}
	for _, operand := range [...]struct{ offset, size uint8 }{{inst.DispOffset, inst.DispSize}, {inst.ImmOffset, inst.ImmSize}} {
		if from, to := operand.offset, operand.offset+operand.size; operand.size >= 4 {
			copy(rest[from:], was[from:to])
			if !w.absolute(s, at+addr.In(from), was[from:to], now[from:to]) {
				return false
			}
		}
	}
	return bytes.Equal(was, rest)
}

// relative reports whether now is the right target for a PC-relative field.
func (w *walker) relative(s *stretch, at addr.In, inst *isa.Inst, now addr.Out) bool {
	was := inst.Target
	along := now == was.Unmoved()+s.shift // the target moved along with the instruction
	switch inst.Flow {
	case isa.Call, isa.Jump, isa.Branch, isa.FixedBranch:
		w.transfers++
		if along && s.Contains(was) {
			return true
		}
		// A kernel patches the padding before its functions, so a call must not slide through it.
		if w.kernel && inst.Flow == isa.Call && now != w.m.Transfer(was) && now != w.m.Entry(was) && now != was.Unmoved() {
			return false
		}
		return w.reaches(now, was)
	}
	w.operands++
	w.noteOperand(s, operand{at, was, !inst.TakesAddress})
	if inst.TakesAddress {
		w.names = append(w.names, was)
		w.goJumpTable(at, was)
	}
	// The runtime knows a function only by its new address.
	if now == was.Unmoved() && w.isKeptGoEntry(was) && w.isGoCode(at) {
		return false
	}
	// Only Go's runtime reads its table, so these bytes of foreign code are data.
	if now == was.Unmoved() && w.golang != nil && w.isRetired(was) && !w.isGoCode(at) {
		return true
	}
	return w.points(now, was) || w.namesCopy(now, was) || along && s.mayHoldData && s.Start < was && was <= s.End
}

func (s *stretch) relocAt(a addr.In) *input.Reloc {
	if found := input.RelocsIn(s.relocs, addr.Range{Start: a, End: a + 1}); len(found) > 0 {
		return &found[0]
	}
	return nil
}

// absolute compares an immediate or displacement, which is an address only if a relocation says so.
func (w *walker) absolute(s *stretch, at addr.In, was, now []byte) bool {
	field := isa.Abs32S
	if len(was) == 8 {
		field = isa.Abs64
	}
	old, value := addr.In(field.Get(was)), addr.Out(field.Get(now))
	if w.textEndValues(old) != nil && (len(w.relocs) == 0 && !w.isPositionIndependent() || s.relocAt(at) != nil) {
		return w.points(value, old)
	}
	same := value == old.Unmoved()
	if same && field != isa.Abs64 && !w.m.Moved(old) {
		return true
	}
	if !same && !w.isPositionIndependent() && w.namesCopy(value, old) {
		w.operands++
		return true
	}
	r := s.relocAt(at)
	if r == nil {
		return same && !w.isLostGoEntry(at, old)
	}
	w.operands++
	symbol := &w.old.Symbols.All[r.Symbol()]
	target := symbol.Value + addr.In(r.Addend)
	switch kind := w.arch.Reloc(r.Type()); {
	case kind.Class == isa.FromGOT:
		w.names = append(w.names, target)
		return w.points(target.Unmoved()+value-old.Unmoved(), target)
	case kind.Class == isa.ToGOT:
		return value == old.Unmoved()-s.shift
	case kind.Class == isa.Direct && kind.Field.Relative():
		return w.points(target.Unmoved()+value-old.Unmoved()+s.shift, target)
	case kind.Class == isa.Direct || kind.Class == isa.GOTSlot:
		return w.points(value, old) || same && !w.old.Symbols.InCode(r.Symbol())
	}
	return same
}

// isSure reports whether direct branches alone lead to a from the start of its function, or Go's tables show it to be code.
func (w *walker) isSure(s *stretch, a addr.In) bool {
	if a < s.End && w.isCompiledGoInstruction(a) {
		return true
	}
	i, _ := slices.BinarySearch(w.starts, min(a+1, s.End))
	if i == 0 {
		return false
	}
	if root := w.starts[i-1]; s.sure == nil || s.root != root {
		s.root, s.sure = root, map[addr.In]bool{}
		end := s.End
		if i < len(w.starts) {
			end = min(end, w.starts[i])
		}
		var inst isa.Inst
		for work := []addr.In{root}; len(work) > 0; {
			at := work[len(work)-1]
			work = work[:len(work)-1]
			if s.sure[at] || at < root || at > end {
				continue
			}
			s.sure[at] = true
			w.arch.Decode(w.oldBytes(at), at, &inst)
			if inst.Flow == isa.Branch || inst.Flow == isa.Jump || inst.Flow == isa.FixedBranch {
				work = append(work, inst.Target)
			}
			// Data may follow a call that does not return, but not inside an FDE or a Go function.
			next := at + addr.In(inst.Len)
			if inst.Flow != isa.Invalid && !inst.Flow.Ends() && (inst.Flow != isa.Call || w.oldFrames.at(next) != nil || w.isGoCode(next)) {
				work = append(work, next)
			}
		}
	}
	return s.sure[a]
}
