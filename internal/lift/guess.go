package lift

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
)

// Without relocations, any number may be an address. It is never changed, so
// whatever it would name must stay valid.

// noteNumbers notes the operands of the instruction at hand that may name code.
func (s *scanner) noteNumbers() {
	for _, operand := range [...][2]uint8{{s.inst.ImmOffset, s.inst.ImmSize}, {s.inst.DispOffset, s.inst.DispSize}} {
		if operand[1] < 4 {
			continue
		}
		field := isa.Abs32S
		if operand[1] == 8 {
			field = isa.Abs64
		}
		if target := addr.In(field.Get(s.part.Bytes(s.at + addr.In(operand[0])))); s.p.PartAt(target) != nil {
			s.found.notes = append(s.found.notes, note{target: target, why: reasonGuessed})
		}
	}
}

// Guess records a number that may be the address of code.
func (l *Lifter) Guess(target addr.In) {
	if part := l.p.PartAt(target); part != nil && target != part.Start && l.isInstruction(part, target) {
		part.Restrict(program.Pinned, reasonGuessed)
	} else if part != nil && target == part.Start {
		part.Ways |= program.ByExport // which keeps it a function of its own
	}
}
