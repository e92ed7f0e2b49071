package runtime

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/twitchyliquid64/golang-asm/obj"
	"github.com/twitchyliquid64/golang-asm/obj/x86"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// x86RedZone is how much below the stack pointer a function may use.
const x86RedZone = 128

func x86Snippet(write func(*x86Code)) (*isa.Snippet, error) {
	c := newX86Code()
	write(c)
	return c.snippet()
}

// link makes a link of the last four bytes.
func (c *x86Code) link(field isa.Field, to isa.Anchor) {
	if field.Relative() {
		c.aimAt(0)
	} else {
		c.fill(4, 0)
	}
	c.later(func(_ []byte, end int64) {
		c.links = append(c.links, isa.Link{Offset: uint8(end - 4), Field: field, To: to})
	})
}

func (c *x86Code) count() {
	c.locked(x86.AINCQ, obj.Addr{}, c.elsewhere(obj.TYPE_MEM))
	c.link(isa.Rel32, isa.ToCounter)
}

func (c *x86Code) skipRedZone() { c.lowerStack(x86RedZone) }

func (c *x86Code) keepingFlags(count func()) {
	c.skipRedZone()
	c.saveRegisters(x86.REG_AX)
	c.flagsToAX()
	count()
	c.flagsFromAX()
	c.restoreRegisters(x86.REG_AX)
	c.lowerStack(-c.depth)
}

func (c *x86Code) pushCounterNumber() {
	c.emit(x86.APUSHQ, immediate(math.MaxInt32), obj.Addr{})
	c.link(isa.Abs32, isa.ToCounterNumber)
	c.lowered(wordSize)
}

// callTargetRoutine follows the push of the target.
func (c *x86Code) callTargetRoutine() {
	c.lowered(x86RedZone + wordSize)
	c.pushCounterNumber()
	c.emit(obj.ACALL, obj.Addr{}, c.elsewhere(obj.TYPE_BRANCH))
	c.link(isa.Rel32, isa.ToTargetRoutine)
	c.lowerStack(-c.depth)
}

// Count implements Machine.
func (m *x86Machine) Count(keepFlags bool) *isa.Snippet {
	if keepFlags {
		return m.countKeepingFlags
	}
	return m.count
}

// CountSharded implements Machine.
func (m *x86Machine) CountSharded(keepFlags bool) *isa.Snippet {
	if keepFlags {
		return m.shardedKeepingFlags
	}
	return m.sharded
}

// CountInLoop implements Machine.
func (m *x86Machine) CountInLoop(bool) *isa.Snippet { return nil }

// Suits implements Machine.
func (m *x86Machine) Suits([]byte) bool { return true }

// CountTarget implements Machine.
func (m *x86Machine) CountTarget(code []byte, at addr.In) *isa.Snippet {
	operand, ok := x86ReadBranch(code)
	if !ok || operand.onStack() && !operand.displace(x86RedZone) {
		return nil
	}
	return operand.pushedBetween(m.beforeOperand, m.afterOperand, at)
}

// pushedBetween joins two snippets by a push of the operand, which is that of the branch at an address.
func (o *x86BranchOperand) pushedBetween(before, after *isa.Snippet, at addr.In) *isa.Snippet {
	s := &isa.Snippet{Bytes: o.appendPush(slices.Clone(before.Bytes)), Steps: slices.Clone(before.Steps)}
	end := len(s.Bytes)
	if o.ripRelative() {
		input := at + addr.In(int64(o.branchSize)+o.displacement)
		s.Links = append(s.Links, isa.Link{Offset: uint8(end - 4), Field: isa.Rel32, To: isa.ToInput, Input: input})
		isa.Rel32.Put(s.Bytes[end-4:], -int64(end))
	}
	s.Bytes = append(s.Bytes, after.Bytes...)
	for _, link := range after.Links {
		link.Offset += uint8(end)
		link.Field.Shift(s.Bytes[link.Offset:], isa.Move{To: addr.Out(end)}, isa.Move{})
		s.Links = append(s.Links, link)
	}
	for _, step := range after.Steps {
		step.Offset += uint8(end)
		s.Steps = append(s.Steps, step)
	}
	return s
}

// x86BranchOperand is the operand of an indirect branch. A push takes the same
// operands in the same encoding, so its bytes are copied, not assembled.
type x86BranchOperand struct {
	segment, addressSize, rex byte // prefixes, or 0
	mod, rm, sib              byte
	displacement              int64
	branchSize                int
	calls                     bool
}

const (
	x86Group5                          = 0xff // the opcode of all three
	x86Call, x86Jump, x86Push          = 2, 4, 6
	x86NoDisp, x86Disp8, x86Disp32     = 0, 1, 2 // values of mod
	x86Direct                          = 3
	x86StackOrSIB, x86NoBase           = 4, 5 // values of rm and of a SIB's base
	x86Rex, x86RexIndex, x86RexBase    = 0x40, 2, 1
	x86FS, x86GS, x86AddressSize       = 0x64, 0x65, 0x67
	x86NoTrack, x86NullSegment, x86Bnd = 0x3e, 0x2e, 0xf2
	x86MaxInstruction                  = 15
)

func x86ReadBranch(code []byte) (o x86BranchOperand, ok bool) {
	// Zeros past the end let the size be checked once.
	var b [2 * x86MaxInstruction]byte
	available := copy(b[:x86MaxInstruction], code)
	i := 0
prefixes:
	for ; ; i++ {
		switch b[i] {
		case x86NoTrack, x86NullSegment, x86Bnd:
		case x86AddressSize:
			o.addressSize = b[i]
		case x86FS, x86GS:
			if o.segment != 0 {
				return o, false
			}
			o.segment = b[i]
		default:
			break prefixes
		}
	}
	if b[i]&0xf0 == x86Rex {
		if used := b[i] & (x86RexIndex | x86RexBase); used != 0 {
			o.rex = x86Rex | used
		}
		i++
	}
	if kind := b[i+1] >> 3 & 7; b[i] != x86Group5 || kind != x86Call && kind != x86Jump {
		return o, false
	}
	o.calls = b[i+1]>>3&7 == x86Call
	o.mod, o.rm = b[i+1]>>6, b[i+1]&7
	i += 2
	if o.hasSIB() {
		o.sib = b[i]
		i++
	}
	field := o.displacementField()
	if field != isa.NoField {
		o.displacement = field.Get(b[i:])
	}
	o.branchSize = i + field.Size()
	odd := o.ripRelative() && o.segment|o.addressSize != 0 || o.mod == x86Direct && o.onStack()
	return o, o.branchSize <= available && !odd
}

func (o *x86BranchOperand) hasSIB() bool { return o.mod != x86Direct && o.rm == x86StackOrSIB }

func (o *x86BranchOperand) ripRelative() bool { return o.mod == x86NoDisp && o.rm == x86NoBase }

func (o *x86BranchOperand) base() byte {
	if o.hasSIB() {
		return o.sib & 7
	}
	return o.rm
}

func (o *x86BranchOperand) onStack() bool { return o.base() == x86StackOrSIB && o.rex&x86RexBase == 0 }

// displacementField is a signed field of the displacement's size.
func (o *x86BranchOperand) displacementField() isa.Field {
	switch {
	case o.mod == x86Disp8:
		return isa.Rel8
	case o.mod == x86Disp32, o.mod == x86NoDisp && o.base() == x86NoBase:
		return isa.Rel32
	}
	return isa.NoField
}

// displace adds to the displacement of an operand that has a base, and reports whether it fits.
func (o *x86BranchOperand) displace(by int64) bool {
	o.mod = x86Disp32
	o.displacement = o.displacement + by
	return o.displacement <= math.MaxInt32
}

func (o *x86BranchOperand) appendPush(b []byte) []byte {
	for _, prefix := range [...]byte{o.segment, o.addressSize, o.rex} {
		if prefix != 0 {
			b = append(b, prefix)
		}
	}
	b = append(b, x86Group5, o.mod<<6|x86Push<<3|o.rm)
	if o.hasSIB() {
		b = append(b, o.sib)
	}
	return binary.LittleEndian.AppendUint32(b, uint32(o.displacement))[:len(b)+o.displacementField().Size()]
}
