package x86

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

const (
	shortJumpSize = 2
	nearJumpSize  = 5
	nearJccSize   = 6
)

// Patch implements isa.Writer.
func (Arch) Patch(field isa.Field, b []byte, place, target isa.Move) bool {
	return field.Shift(b, place, target)
}

// JumpSize implements isa.Writer.
func (Arch) JumpSize(cond isa.Cond, distance int64) int {
	switch d := distance - shortJumpSize; {
	case d == int64(int8(d)):
		return shortJumpSize
	case cond == isa.Always:
		return nearJumpSize
	}
	return nearJccSize
}

// PutJump implements isa.Writer.
func (Arch) PutJump(b []byte, cond isa.Cond, at, target addr.Out) bool {
	field := isa.Rel32
	switch {
	case len(b) == shortJumpSize && cond == isa.Always:
		b[0], field = 0xeb, isa.Rel8
	case len(b) == shortJumpSize:
		b[0], field = 0x70|byte(cond), isa.Rel8
	case cond == isa.Always:
		b[0] = 0xe9
	default:
		b[0], b[1] = 0x0f, 0x80|byte(cond)
	}
	return field.Put(b[len(b)-field.Size():], int64(target-at)-int64(len(b)))
}

// Invert implements isa.Writer.
func (Arch) Invert(cond isa.Cond) isa.Cond { return cond ^ 1 }

// BypassPLT implements isa.Writer. It takes only entries that do nothing but
// jump through their slot: mold's also load a register for lazy binding.
func (a Arch) BypassPLT(inst []byte, pltEntry []byte, entryAt addr.In) *isa.Snippet {
	var jump isa.Inst
	a.Decode(pltEntry, entryAt, &jump)
	if jump.Flow == isa.LandingMark {
		a.Decode(pltEntry[jump.Len:], entryAt+addr.In(jump.Len), &jump)
	}
	if inst[0] != 0xe8 || jump.Flow != isa.IndirectJump || jump.Field != isa.Rel32 {
		return nil
	}
	code := []byte{0xff, 0x15, 0, 0, 0, 0}
	isa.Rel32.Put(code[2:], -int64(len(code)))
	return &isa.Snippet{Bytes: code, Links: []isa.Link{{Offset: 2, Field: isa.Rel32, To: isa.ToInput, Input: jump.Target}}}
}

// BypassGOT implements isa.Writer. It takes only the forms without a prefix.
func (Arch) BypassGOT(inst []byte, callee addr.In) *isa.Snippet {
	code := make([]byte, nearJumpSize)
	switch string(inst[:min(2, len(inst))]) {
	case "\xff\x15":
		code[0] = 0xe8
	case "\xff\x25":
		code[0] = 0xe9
	default:
		return nil
	}
	isa.Rel32.Put(code[1:], -nearJumpSize)
	return &isa.Snippet{Bytes: code, Links: []isa.Link{{Offset: 1, Field: isa.Rel32, To: isa.ToCallee, Input: callee}}}
}

// WidePatchSite implements isa.Writer.
func (a Arch) WidePatchSite(flow isa.Flow, target addr.In) *isa.Snippet {
	code := make([]byte, nearJumpSize)
	if flow == isa.Nop {
		a.FillNops(code)
		return &isa.Snippet{Bytes: code}
	}
	a.PutJump(code, isa.Always, 0, 0)
	return &isa.Snippet{Bytes: code, Links: []isa.Link{{Offset: 1, Field: isa.Rel32, To: isa.ToInput, Input: target}}}
}

// PlainMark implements isa.Writer.
func (Arch) PlainMark(code []byte) []byte { return code[:len("\xf3\x0f\x1e\xfa")] }

// TrapSize implements isa.Writer.
func (Arch) TrapSize() int { return 1 }

// FillTraps implements isa.Writer.
func (Arch) FillTraps(b []byte) {
	const int3 = 0xcc
	if len(b) == 0 {
		return
	}
	b[0] = int3
	for done := 1; done < len(b); done *= 2 {
		copy(b[done:], b[:done])
	}
}

// nops are the forms that the processor manuals recommend, by length.
var nops = [...]string{
	1: "\x90",
	2: "\x66\x90",
	3: "\x0f\x1f\x00",
	4: "\x0f\x1f\x40\x00",
	5: "\x0f\x1f\x44\x00\x00",
	6: "\x66\x0f\x1f\x44\x00\x00",
	7: "\x0f\x1f\x80\x00\x00\x00\x00",
	8: "\x0f\x1f\x84\x00\x00\x00\x00\x00",
	9: "\x66\x0f\x1f\x84\x00\x00\x00\x00\x00",
}

// FillNops implements isa.Writer.
func (Arch) FillNops(b []byte) {
	for len(b) > 0 {
		b = b[copy(b, nops[min(len(b), len(nops)-1)]):]
	}
}
