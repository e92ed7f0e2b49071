package arm64

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// convention is that of the AAPCS64.
var convention = isa.Convention{First: 1 << 0, Second: 1 << 1, Arguments: 0xff, Preserved: isa.RegisterSet(^callerSaved), Result: 1 << 0}

// Receive implements isa.Reader.
func (Arch) Receive(code []byte) (isa.Holders, isa.AddressUse) {
	w := wordAt(code, 0)
	return isa.Holders{Registers: isa.RegisterSet(w.rd().orZero() & w.writes())}, isa.Passed
}

// Carry implements isa.Reader.
func (Arch) Carry(code []byte, h *isa.Holders) isa.AddressUse {
	w, held := wordAt(code, 0), registers(h.Registers)
	// Without optimization, a comparison keeps its result too.
	compares := w.bit(29) && (w.rd() == spOrZero || wordAt(code, instSize).readsCondition())
	addsRegister := w&0x1f000000 == 0x0b000000 && !compares && held&(w.rn().orZero()|w.rm().orZero()) != 0
	addsImmediate := w&0x1f800000 == 0x11000000 && !compares && held.has(w.rn())
	copies := w.isMove() && held.has(w.rm()) || w.isSelect() && held&w.copies() != 0
	if w.isMoveWide() && w.bit(29) { // movk goes on building it
		return isa.Passed
	}
	h.Set(isa.RegisterSet(w.writes()), false)
	switch {
	case addsRegister || addsImmediate:
		h.Set(isa.RegisterSet(w.rd().orZero()), true)
		if addsImmediate && w.bits(10, 13) == 1 {
			return isa.Stepped
		}
		return isa.Offset
	case copies:
		h.Set(isa.RegisterSet(w.rd().orZero()), true)
	case !w.isLoadStore() || w.isLiteralLoad():
	case !held.has(w.rn()):
		w.carrySpills(held, h)
	case w.writes().has(w.rn()) && w.rn() != w.rd(), w&0x3b200c00 == 0x38200800: // it steps on, or has a register's offset
		return isa.Indexed
	default:
		return isa.Read
	}
	return isa.Passed
}

// carrySpills follows an address to and from the stack.
func (w word) carrySpills(held registers, h *isa.Holders) {
	slots, count, loads := w.stackAccess()
	for i, r := range []register{w.rd(), w.r2()}[:count] {
		spill := isa.Spill{Base: isa.RegisterSet(slots[i].register.orSP()), Offset: slots[i].offset}
		if loads {
			h.Set(isa.RegisterSet(r.orZero()), h.IsSpilled(spill))
		} else {
			h.SetSpill(spill, held&r.orZero() != 0)
		}
	}
}

// PossibleRefs implements isa.Reader. Instructions have one size, so none hides another.
func (Arch) PossibleRefs([]byte, addr.In, func(place, target addr.In, transfers bool)) {}
