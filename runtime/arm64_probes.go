package runtime

import (
	"encoding/binary"

	"github.com/twitchyliquid64/golang-asm/obj/arm64"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// A probe's unwind rules can only say how deep the stack is. So it changes none but these
// registers, in which no compiler keeps a frame's address or a return address.
const (
	arm64Spare  = arm64.REG_R6 // takes the counter's number to the target routine
	arm64Link   = arm64.REG_R7 // the counter's address, or the target routine's way back
	arm64Status = arm64.REG_R8 // of a stxr, or the target routine's address
)

// A probe's frame has those three, and then a branch's target.
const (
	arm64SavedStatus = 2 * wordSize
	arm64SavedTarget = 3 * wordSize
	arm64ProbeFrame  = 4 * wordSize
)

// arm64Branch is what the probe for an indirect branch depends on.
type arm64Branch struct {
	target int16
	signed bool
}

func (c *arm64Code) count() {
	c.pushPair(arm64Spare, arm64Link, arm64ProbeFrame)
	c.emit(arm64.AMOVD, register(arm64Status), memory(arm64.REGSP, arm64SavedStatus))
	c.loadAddress(arm64Link, c.withLink(isa.ToCounter))
	c.addAtomically(arm64Link, immediate(1))
	c.leaveProbe()
}

// countTarget stores the target before it changes a register, which may be the branch's own.
func (c *arm64Code) countTarget(b arm64Branch) {
	c.pushPair(arm64Spare, arm64Link, arm64ProbeFrame)
	c.emit(arm64.ASTP, arm64Pair(arm64Status, b.target), memory(arm64.REGSP, arm64SavedStatus))
	if b.signed {
		c.emit(arm64.AMOVD, register(b.target), register(arm64Spare))
		c.word(arm64StripSignature | uint32(arm64Number(arm64Spare)))
		c.emit(arm64.AMOVD, register(arm64Spare), memory(arm64.REGSP, arm64SavedTarget))
	}
	back := c.newLabel()
	c.loadNumber(arm64Spare, 32, c.withLink(isa.ToCounterNumber))
	c.loadAddress(arm64Status, c.withLink(isa.ToTargetRoutine))
	c.loadLabel(arm64Link, back)
	c.jumpThrough(arm64Status)
	c.mark(back)
	c.word(arm64MarkJump)
	c.leaveProbe()
}

func (c *arm64Code) leaveProbe() {
	c.emit(arm64.AMOVD, memory(arm64.REGSP, arm64SavedStatus), register(arm64Status))
	c.popPair(arm64Spare, arm64Link, arm64ProbeFrame)
}

// Count implements Machine. No probe changes the flags.
func (m *arm64Machine) Count(bool) *isa.Snippet { return m.count }

// CountSharded implements Machine.
func (m *arm64Machine) CountSharded(bool) *isa.Snippet { return nil }

// CountInLoop implements Machine.
func (m *arm64Machine) CountInLoop(bool) *isa.Snippet { return nil }

// Suits implements Machine.
func (m *arm64Machine) Suits([]byte) bool { return true }

// CountTarget implements Machine.
func (m *arm64Machine) CountTarget(code []byte, _ addr.In) *isa.Snippet {
	if len(code) < arm64InstSize {
		return nil
	}
	w := binary.LittleEndian.Uint32(code)
	plain := w&0xffdffc1f == 0xd61f0000     // br, blr
	signed := w&0xffdff81f == 0xd61f081f || // braaz, brabz, blraaz, blrabz
		w&0xffdff800 == 0xd71f0800 // braa, brab, blraa, blrab
	if !plain && !signed {
		return nil
	}
	return m.countTarget[arm64Branch{arm64.REG_R0 + int16(w>>5&31), signed}]
}
