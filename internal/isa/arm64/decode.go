package arm64

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// Decode implements isa.Reader. Of the words that are no instruction, it knows only the groups that have none.
func (Arch) Decode(code []byte, at addr.In, inst *isa.Inst) {
	w := wordAt(code, 0)
	*inst = isa.Inst{Len: uint8(max(1, min(len(code), instSize))), Flow: isa.Plain}
	switch group := w.bits(25, 4); {
	case w.hasSignerDistance():
		inst.Field, inst.TakesAddress = isa.PackedShort, true
		if w.isRetSPPC() {
			inst.Flow = isa.Return
		}
	case w == paciasppc, w == pacibsppc:
		inst.Flow = isa.LandingMark
	case group>>1 == 0b101:
		decodeBranchOrSystem(w, inst)
	case w.isADRP():
		inst.Field = isa.Page
	case w.isADR():
		inst.Field, inst.TakesAddress = isa.PackedShort, true
	case w.isLiteralLoad():
		inst.Field = isa.PackedShort
	case w == 0:
		inst.Flow = isa.Breakpoint
	case group == 0b0001, group == 0b0011, group == 0 && !w.bit(31):
		inst.Flow = isa.Invalid
	}
	if inst.Field != isa.NoField {
		inst.Target = w.target(at)
	}
}

func decodeBranchOrSystem(w word, inst *isa.Inst) {
	const always = 14 // and 15
	switch {
	case w.isB():
		inst.Flow, inst.Field = isa.Jump, isa.Packed
	case w.isBL():
		inst.Flow, inst.Field = isa.Call, isa.Packed
	case w.isBCond() && w.bits(0, 4) >= always:
		inst.Flow, inst.Field = isa.Jump, isa.PackedShort
	case w.isBCond(), w.isCompareBranch(), w.isTestBranch():
		// A condition is the instruction without its distance.
		cond, _ := w.aimed(0)
		inst.Flow, inst.Field, inst.Cond = isa.Branch, isa.PackedShort, isa.Cond(cond)
	case w.isRegisterBranch():
		inst.Flow = registerBranchFlow(w)
	case w == nop:
		inst.Flow = isa.Nop
	case w&^0xc0 == btiC&^0xc0 && w.bits(6, 2) != 0, w == paciasp, w == pacibsp:
		inst.Flow = isa.LandingMark
	case w == brk0, w == lldFill:
		inst.Flow = isa.Breakpoint
	case w&0xffe0001f == brk0, w&0xffe0001f == 0xd4400000: // brk, hlt
		inst.Flow = isa.Trap
	case w>>24 != 0xd4 && w>>24 != 0xd5:
		// Newer branches lie here, which must not pass for plain instructions.
		inst.Flow = isa.Invalid
	}
}

func registerBranchFlow(w word) isa.Flow {
	switch w.bits(21, 4) {
	case 0b0000, 0b1000:
		return isa.IndirectJump
	case 0b0001, 0b1001:
		return isa.IndirectCall
	case 0b0010, 0b0100, 0b0101:
		return isa.Return
	}
	return isa.Invalid
}

// Effects implements isa.Reader. Probes change no flags here, so each instruction sets all that they change.
func (Arch) Effects(code []byte) isa.Effects {
	const clrex, svc = 0xd503305f, 0xd4000001
	w := wordAt(code, 0)
	isExclusive := w&0x3f800000 == 0x08000000 && (!w.bit(21) || w.bit(31)) // the rest is casp
	switch {
	case isExclusive && w.bit(22):
		return isa.SetsFlags | isa.OpensExclusive
	case isExclusive, w&^0xf00 == clrex:
		return isa.SetsFlags | isa.ClosesExclusive
	case w&0xffe0001f == svc:
		return isa.SetsFlags | isa.SystemCall
	}
	return isa.SetsFlags
}

// IsSystemCall implements isa.Reader.
func (a Arch) IsSystemCall(inst []byte) bool { return a.Effects(inst)&isa.SystemCall != 0 }

// PLTSlot implements isa.Reader.
func (Arch) PLTSlot(code []byte, at addr.In) addr.In {
	if wordAt(code, 0) == btiC {
		code, at = code[instSize:], at+instSize
	}
	if page, load := wordAt(code, 0), wordAt(code, instSize); page.isADRP() && load.isOffsetAccess() && load.rn() == page.rd() {
		return page.target(at) + load.low()
	}
	return 0
}

// Fingerprint implements isa.Reader. The offset in a page cannot be told from other numbers, so no large one counts.
func (Arch) Fingerprint(code []byte, inst *isa.Inst) (placeless, operation uint64) {
	const leastLow = 256
	w := wordAt(code, 0)
	switch {
	case inst.Field != isa.NoField:
		w, _ = w.aimed(0)
	case w.isAddLow() && w.rd() == w.rn(), (w.isAddLow() || w.isOffsetAccess()) && w.low() >= leastLow && w.rn() != spOrZero:
		w = w.withBits(10, 12, 0)
	}
	if spills := w.isLoadStore() && w.rn() == spOrZero; w.isMove() || spills {
		return uint64(w), 0
	}
	return uint64(w), uint64(w>>22) + 1
}
