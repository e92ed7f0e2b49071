package lift

import (
	"debug/elf"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
)

// Without relocations, any number may be an address. It is never changed, so
// whatever it would name must stay valid.

// operand is a number in an instruction that is wide enough for an address.
type operand struct {
	offset uint8
	field  isa.Field
}

// numbersOf returns the immediate and the displacement, with NoField for one that is lacking.
func numbersOf(inst *isa.Inst) [2]operand {
	fields := [9]isa.Field{4: isa.Abs32S, 8: isa.Abs64}
	return [2]operand{{inst.ImmOffset, fields[inst.ImmSize]}, {inst.DispOffset, fields[inst.DispSize]}}
}

// hasNumber reports whether the instruction at hand may hold an address that no relocation shows.
func (s *scanner) hasNumber() bool { return s.p.NoRelocs && s.inst.ImmSize|s.inst.DispSize >= 4 }

// noteNumbers notes the operands of the instruction at hand that may name code.
func (s *scanner) noteNumbers() {
	for i, operand := range numbersOf(&s.inst) {
		field := operand.field
		if field == isa.NoField {
			continue
		}
		number := addr.In(field.Get(s.frag.Bytes(s.at)[operand.offset:]))
		switch isImmediate := i == 0; {
		case s.p.PositionIndependent():
			// The large code model measures from the GOT.
			if field == isa.Abs64 && s.p.FragmentAt(s.got+number) != nil {
				s.found.notes = append(s.found.notes, note{target: s.got + number, why: reason.PossiblePointer, place: s.at})
			}
		case s.mayBeAddress(number, isImmediate):
			s.found.notes = append(s.found.notes, note{target: number, why: reason.PossiblePointer, place: s.at})
		}
	}
}

// mayBeAddress tells the numbers that matter in a file with fixed addresses. A displacement that leads into a
// function is nearly always an offset in some record, so it counts only where no old copy would catch its use.
func (s *scanner) mayBeAddress(number addr.In, isImmediate bool) bool {
	if s.p.FragmentAt(number) != nil && (isImmediate || !s.p.MayKeepOldCopies || s.isStart(number)) {
		return true
	}
	return s.p.KeepsAllOldCopies() && (isImmediate && s.p.FragmentAt(number-1) != nil || s.isFixedData(number))
}

// isFixedData tells an address in a section that a rewrite would move or drop if nothing named it.
func (s *scanner) isFixedData(a addr.In) bool {
	section := s.p.File.SectionAt(a)
	if section == nil {
		return false
	}
	isLoaderTable := section.Type != elf.SHT_PROGBITS && section.Flags&elf.SHF_WRITE == 0
	return isLoaderTable || section.Name == ".eh_frame" || section.Name == ".eh_frame_hdr" || section.Name == ".interp"
}

// AddPossiblePointer records a number that may be the address of code. Where the old copy
// stays, any use of it still works, but for comparing it with where the code runs.
func (l *Lifter) AddPossiblePointer(target addr.In) {
	frag := l.p.FragmentAt(target)
	switch {
	case frag == nil:
		if s := l.p.File.SectionAt(target); s != nil && !s.IsCode() {
			l.p.NameData(target)
		}
	case l.isDisposable(frag): // the number is older than the copy
	case target == frag.Start && !l.p.MayKeepOldCopies:
		frag.RefKinds |= program.ByExport // which keeps it a function of its own
	case target == frag.Start:
		frag.KeepsAddress = true
	case !l.isInstruction(frag, target):
	case !l.p.MayKeepOldCopies || !l.facts[frag.Index].jumpsIndirect:
		frag.Restrict(program.Pinned, reason.PossiblePointer)
	default:
		l.facts[frag.Index].labelMayBeNamed = true
		l.addPossibleEntry(target)
	}
}

// addPossibleEntry records that control may arrive in the old copy at target.
func (l *Lifter) addPossibleEntry(target addr.In) {
	if frag := l.p.FragmentAt(target); frag != nil && target != frag.Start && l.isInstruction(frag, target) {
		frag.FirstTarget = min(frag.FirstTarget, target)
	}
}

// keepOldCopies keeps the old copy of every function, for whatever unknown may reach it,
// and the old address of each to which not all pointers are surely known.
func (l *Lifter) keepOldCopies() {
	// Such a fixed address shows in no one operand.
	builtInPieces := l.paging != nil && !l.p.PositionIndependent()
	for _, frag := range l.p.Fragments {
		frag.KeepsAddress = frag.KeepsAddress || builtInPieces && frag.IsHeld() && !l.isDisposable(frag)
		frag.KeepsBody = frag.KeepsBody || !l.isDisposable(frag)
		if frag.Treatment == program.Rigid {
			frag.Treatment = program.Pinned
		}
	}
	l.keepCopiedCases()
}
