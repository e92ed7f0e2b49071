package runtime

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/twitchyliquid64/golang-asm/obj"
	"github.com/twitchyliquid64/golang-asm/obj/x86"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// x86Code is x86-64 code in the making. What depends on the plan is assembled
// in its longest form, as the last field of an instruction, and patched in later.
type x86Code struct{ *draft }

func newX86Code() *x86Code {
	x86Tables()
	return &x86Code{&draft{assembler: newAssembler(&x86.Linkamd64), pushedByCall: wordSize}}
}

// fill sets the last bytes of the last instruction.
func (c *x86Code) fill(size int64, value uint64) {
	c.later(func(code []byte, end int64) { copy(code[end-size:end], binary.LittleEndian.AppendUint64(nil, value)) })
}

// aimAt sets the relative field of the last instruction.
func (c *x86Code) aimAt(target addr.Out) {
	c.later(func(code []byte, end int64) {
		if !isa.Rel32.Put(code[end-4:], int64(target-c.origin)-end) {
			c.fail(errors.New("the output spans more than 2 GiB"))
		}
	})
}

func (c *x86Code) loadAddress(dst int16, of addr.Out) {
	c.emit(x86.ALEAQ, c.elsewhere(obj.TYPE_MEM), register(dst))
	c.aimAt(of)
}

func (c *x86Code) loadText(dst int16, s string) {
	offset := c.addText(s)
	c.emit(x86.ALEAQ, c.elsewhere(obj.TYPE_MEM), register(dst))
	c.later(func(code []byte, end int64) { isa.Rel32.Put(code[end-4:], int64(len(code)+offset)-end) })
}

func (c *x86Code) loadConstant(dst int16, value uint64) {
	c.emit(x86.AMOVQ, immediate(math.MaxInt64), register(dst))
	c.fill(8, value)
}

// withPlanned emits an instruction with an immediate of 32 bits.
func (c *x86Code) withPlanned(op obj.As, value uint64, dst int16) {
	c.emit(op, immediate(math.MaxInt32), register(dst))
	c.fill(4, value)
}

func (c *x86Code) plain(op obj.As) { c.emit(op, obj.Addr{}, obj.Addr{}) }

func (c *x86Code) locked(op obj.As, from, to obj.Addr) {
	c.plain(x86.ALOCK)
	c.emit(op, from, to)
}

// flagsToAX and flagsFromAX keep the six status flags, far faster than popf.
func (c *x86Code) flagsToAX() {
	c.plain(x86.ALAHF)
	c.emit(x86.ASETOS, obj.Addr{}, register(x86.REG_AL))
}

func (c *x86Code) flagsFromAX() {
	c.emit(x86.AADDB, immediate(math.MaxInt8), register(x86.REG_AL)) // overflows if it is 1
	c.plain(x86.ASAHF)
}

// lowerStack keeps the flags.
func (c *x86Code) lowerStack(by int64) {
	c.emit(x86.ALEAQ, memory(x86.REG_SP, -by), register(x86.REG_SP))
	c.lowered(by)
}

func (c *x86Code) saveRegisters(registers ...int16) {
	for _, r := range registers {
		c.emit(x86.APUSHQ, register(r), obj.Addr{})
		c.lowered(wordSize)
		c.rule(cfaSavedAt|byte(x86.AMD64DWARFRegisters[r]), byte(c.depth/wordSize+1))
	}
}

// restoreRegisters takes the list that saveRegisters took.
func (c *x86Code) restoreRegisters(registers ...int16) {
	for _, r := range slices.Backward(registers) {
		c.emit(x86.APOPQ, obj.Addr{}, register(r))
		c.lowered(-wordSize)
		c.rule(cfaRestore | byte(x86.AMD64DWARFRegisters[r]))
	}
}
