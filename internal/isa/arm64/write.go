package arm64

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// Patch implements isa.Writer. It fails on an instruction that has no such field.
func (Arch) Patch(field isa.Field, b []byte, place, target isa.Move) bool {
	if field.IsInteger() {
		return field.Shift(b, place, target)
	}
	w, fits, low := wordAt(b, 0), false, uint32(target.To%pageSize)
	switch {
	case field == isa.Relaxed && w == nop && wordAt(b, instSize).isADR():
		r := wordAt(b, instSize).rd()
		opAdd.with(r, r).withBits(10, 12, low).put(b[instSize:])
		w = opADRP.with(r, 0)
		fallthrough
	case field == isa.Page && (w.isADRP() || w.isADR()): // a linker makes an adr of it to avoid an erratum
		w, fits = (w | opADRP).aimed(int64(target.To&^(pageSize-1) - place.To&^(pageSize-1)))
	case field == isa.Packed && (w.isB() || w.isBL()),
		field == isa.PackedShort && (w.isBCond() || w.isCompareBranch() || w.isTestBranch() || w.isADR() || w.isLiteralLoad() || w.hasSignerDistance()):
		w, fits = w.aimed(int64(target.To - place.To))
	case field == isa.LowBits && w.isAddLow():
		w = w.withBits(10, 12, low)
		fits = true
	case (field == isa.Slice || field == isa.LowBits) && w.isMoveWide():
		w = w.withBits(5, 16, uint32(target.To>>(16*w.bits(21, 2))))
		fits = true
	case field == isa.AccessLowBits && w.isOffsetAccess():
		fits = low%(1<<w.accessScale()) == 0
		w = w.withBits(10, 12, low>>w.accessScale())
	}
	if fits {
		w.put(b)
	}
	return fits
}

// JumpSize implements isa.Writer. A condition that is out of reach is inverted, to skip a jump.
func (Arch) JumpSize(cond isa.Cond, distance int64) int {
	if _, fits := word(cond).aimed(distance &^ (instSize - 1)); fits || cond == isa.Always {
		return instSize
	}
	return 2 * instSize
}

// PutJump implements isa.Writer.
func (a Arch) PutJump(b []byte, cond isa.Cond, at, target addr.Out) bool {
	jump := opB
	if len(b) > instSize {
		skip, _ := word(a.Invert(cond)).aimed(2 * instSize)
		skip.put(b)
		b, at = b[instSize:], at+instSize
	} else if cond != isa.Always {
		jump = word(cond)
	}
	jump, fits := jump.aimed(int64(target - at))
	jump.put(b)
	return fits
}

// Invert implements isa.Writer.
func (Arch) Invert(cond isa.Cond) isa.Cond {
	if word(cond).isBCond() {
		return cond ^ 1
	}
	return cond ^ 1<<24
}

// BypassPLT implements isa.Writer. An entry's work takes four instructions, which is no gain in each caller.
func (Arch) BypassPLT([]byte, []byte, addr.In) *isa.Snippet { return nil }

// BypassGOT implements isa.Writer. No single instruction calls through a slot.
func (Arch) BypassGOT([]byte, addr.In) *isa.Snippet { return nil }

// WidePatchSite implements isa.Writer. Only kernels have such sites.
func (Arch) WidePatchSite(isa.Flow, addr.In) *isa.Snippet { return nil }

// PlainMark implements isa.Writer.
func (Arch) PlainMark(code []byte) []byte {
	if w := wordAt(code, 0); w == paciasp || w == pacibsp || w == paciasppc || w == pacibsppc {
		return assemble(btiC)
	}
	return code[:instSize]
}

// TrapSize implements isa.Writer.
func (Arch) TrapSize() int { return instSize }

// FillTraps implements isa.Writer.
func (Arch) FillTraps(b []byte) { fill(b, brk0) }

// FillNops implements isa.Writer.
func (Arch) FillNops(b []byte) { fill(b, nop) }

func fill(b []byte, w word) {
	for i := range b {
		b[i] = byte(w >> (8 * (i % instSize)))
	}
}
