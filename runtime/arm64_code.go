package runtime

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/twitchyliquid64/golang-asm/obj"
	"github.com/twitchyliquid64/golang-asm/obj/arm64"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	a64 "github.com/gobolt/gobolt/internal/isa/arm64"
)

// arm64Code is AArch64 code in the making. It gives golang-asm only operands
// that fit their instruction, as for others that would silently use x27.
type arm64Code struct{ *draft }

const (
	arm64InstSize = 4
	arm64PairSize = 2 * wordSize
	// arm64MaxAddend is the largest immediate of an addition or a comparison.
	arm64MaxAddend = 4095
)

// Instructions that golang-asm lacks.
const (
	arm64MarkJump       = 0xd503249f // bti j
	arm64MarkJumpOrCall = 0xd50324df // bti jc
	arm64StripSignature = 0xdac143e0 // xpaci x0
)

func newARM64Code() *arm64Code {
	arm64Tables()
	return &arm64Code{&draft{assembler: newAssembler(&arm64.Linkarm64)}}
}

// arm64Number is a general register's number, in instructions and in unwind rules.
func arm64Number(r int16) byte { return byte(r - arm64.REG_R0) }

// arm64Immediate does for 0 what the pass of golang-asm that is not run would do.
func arm64Immediate(value int64) obj.Addr {
	if value == 0 {
		return register(arm64.REGZERO)
	}
	return immediate(value)
}

func arm64Pair(first, second int16) obj.Addr {
	return obj.Addr{Type: obj.TYPE_REGREG, Reg: first, Offset: int64(second)}
}

func (c *arm64Code) word(w uint32) { c.emit(arm64.AWORD, obj.Addr{}, immediate(int64(w))) }

// patch sets a field of the instruction that ends at end.
func (c *arm64Code) patch(code []byte, end int64, field isa.Field, target addr.Out) {
	start := end - arm64InstSize
	if !(a64.Arch{}).Patch(field, code[start:], isa.Move{To: c.origin + addr.Out(start)}, isa.Move{To: target}) {
		c.fail(errors.New("the output spans more than 4 GiB"))
	}
}

// filler settles a field of the last instruction.
type filler func(isa.Field)

func (c *arm64Code) with(value addr.Out) filler {
	return func(field isa.Field) {
		c.later(func(code []byte, end int64) { c.patch(code, end, field, value) })
	}
}

func (c *arm64Code) withText(s string) filler {
	offset := c.addText(s)
	return func(field isa.Field) {
		c.later(func(code []byte, end int64) { c.patch(code, end, field, c.origin+addr.Out(len(code)+offset)) })
	}
}

func (c *arm64Code) withLink(to isa.Anchor) filler {
	return func(field isa.Field) {
		c.with(0)(field)
		c.later(func(_ []byte, end int64) {
			c.links = append(c.links, isa.Link{Offset: uint8(end - arm64InstSize), Field: field, To: to})
		})
	}
}

// loadLabel patches the distance in, as golang-asm leaves that of an adr at 0.
func (c *arm64Code) loadLabel(dst int16, l label) {
	c.emit(arm64.AADR, obj.Addr{Type: obj.TYPE_BRANCH}, register(dst))
	c.later(func(code []byte, end int64) { c.patch(code, end, isa.PackedShort, c.origin+addr.Out(l.Pc)) })
}

// loadAddress has no load or store behind its adrp, which Cortex-A53 erratum 843419 would take.
func (c *arm64Code) loadAddress(dst int16, fill filler) {
	c.emit(arm64.AADRP, obj.Addr{Type: obj.TYPE_BRANCH}, register(dst))
	fill(isa.Page)
	c.emit(arm64.AADD, immediate(1), register(dst))
	fill(isa.LowBits)
}

// loadNumber sets the low bits of dst, 16 at a time, and clears the rest.
func (c *arm64Code) loadNumber(dst int16, bits int, fill filler) {
	op := arm64.AMOVZ
	for shift := 0; shift < bits; shift += 16 {
		c.emit(op, immediate(1<<shift), register(dst))
		fill(isa.LowBits)
		op = arm64.AMOVK
	}
}

func (c *arm64Code) branchOn(op obj.As, r int16, to label) {
	c.emitBranch(op, to)
	c.last.From = register(r)
}

func (c *arm64Code) jumpThrough(r int16) { c.emit(obj.AJMP, obj.Addr{}, memory(r, 0)) }

// jumpFar takes three instructions. Its long form is a return, which needs no landing mark at the target.
func (c *arm64Code) jumpFar(target addr.Out) {
	start := c.here()
	c.loadAddress(arm64.REG_R16, c.with(target))
	c.emit(obj.ARET, obj.Addr{}, register(arm64.REG_R16))
	c.later(func(code []byte, end int64) {
		var direct [arm64InstSize]byte
		if arch := (a64.Arch{}); arch.PutJump(direct[:], isa.Always, c.origin+addr.Out(start.Pc), target) {
			arch.FillTraps(code[start.Pc:end])
			copy(code[start.Pc:], direct[:])
		}
	})
}

// storeExclusive goes back to retry if another write came between. It changes arm64Status.
func (c *arm64Code) storeExclusive(value, at int16, retry label) {
	c.emit(arm64.ASTXR, register(value), memory(at, 0))
	c.last.RegTo2 = arm64Status
	c.branchOn(arm64.ACBNZW, arm64Status, retry)
}

// addAtomically changes arm64Spare and arm64Status, and no flags.
func (c *arm64Code) addAtomically(at int16, amount obj.Addr) {
	retry := c.here()
	c.emit(arm64.ALDXR, memory(at, 0), register(arm64Spare))
	c.emit(arm64.AADD, amount, register(arm64Spare))
	c.storeExclusive(arm64Spare, at, retry)
}

// saveFlags and restoreFlags change arm64Spare.
func (c *arm64Code) saveFlags(offset int64) {
	c.emit(arm64.AMRS, register(arm64.REG_NZCV), register(arm64Spare))
	c.emit(arm64.AMOVD, register(arm64Spare), memory(arm64.REGSP, offset))
}

func (c *arm64Code) restoreFlags(offset int64) {
	c.emit(arm64.AMOVD, memory(arm64.REGSP, offset), register(arm64Spare))
	c.emit(arm64.AMSR, register(arm64Spare), register(arm64.REG_NZCV))
}

// lowerStack takes a multiple of 16.
func (c *arm64Code) lowerStack(by int64) {
	const most = arm64MaxAddend &^ 15
	for by != 0 {
		step := max(-most, min(by, most))
		if step > 0 {
			c.emit(arm64.ASUB, immediate(step), register(arm64.REGSP))
		} else {
			c.emit(arm64.AADD, immediate(-step), register(arm64.REGSP))
		}
		c.lowered(step)
		by -= step
	}
}

// pushPair lowers the stack by room, and puts two registers at its new top.
func (c *arm64Code) pushPair(first, second int16, room int64) {
	c.emit(arm64.ASTP, arm64Pair(first, second), memory(arm64.REGSP, -room))
	c.last.Scond = arm64.C_XPRE
	c.lowered(room)
}

func (c *arm64Code) popPair(first, second int16, room int64) {
	c.emit(arm64.ALDP, memory(arm64.REGSP, room), arm64Pair(first, second))
	c.last.Scond = arm64.C_XPOST
	c.lowered(-room)
}

// saveRegisters takes an even number of them.
func (c *arm64Code) saveRegisters(registers []int16) {
	for pair := range slices.Chunk(registers, 2) {
		c.pushPair(pair[0], pair[1], arm64PairSize)
		for i, r := range pair {
			c.rule(binary.AppendUvarint([]byte{cfaSavedAt | arm64Number(r)}, uint64(c.depth/wordSize)-uint64(i))...)
		}
	}
}

// restoreRegisters takes the list that saveRegisters took.
func (c *arm64Code) restoreRegisters(registers []int16) {
	for i := len(registers) - 2; i >= 0; i -= 2 {
		c.popPair(registers[i], registers[i+1], arm64PairSize)
		c.rule(cfaRestore|arm64Number(registers[i]), cfaRestore|arm64Number(registers[i+1]))
	}
}
