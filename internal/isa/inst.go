// Package isa is the interface between the pipeline and an instruction set.
// Nothing outside the packages below it knows which machine a file is for.
package isa

import "github.com/gobolt/gobolt/internal/addr"

// Flow is an instruction's effect on control flow.
type Flow uint8

// The flows. Control goes on to the next instruction unless Ends says otherwise.
const (
	Invalid      Flow = iota // the bytes are no instruction, or are cut short
	Plain                    // no effect on control flow; system calls included
	Nop                      // a form that assemblers and linkers use as padding
	LandingMark              // must stay first at the target of an indirect branch: endbr64, bti, paciasp
	Breakpoint               // int3: padding, but a debugger or handler may resume behind it
	Call                     // direct call
	IndirectCall             // call through a register or memory
	Branch                   // conditional jump that can be inverted and widened
	FixedBranch              // conditional jump that cannot: loop, jrcxz, xbegin
	Jump                     // direct jump
	IndirectJump             // jump through a register or memory
	Return                   // ret, iret, sysret and their kin
	Trap                     // ud2 and its kin
	Halt                     // hlt: faults in user space, and goes on in a kernel
)

// Ends reports whether control never reaches the next instruction in user space.
func (f Flow) Ends() bool { return f >= Jump }

// Effects is a set of things that an instruction does.
type Effects uint8

// The effects. The flags are those that a probe changes unless it saves them.
const (
	ReadsFlags Effects = 1 << iota
	SetsFlags          // all of them, whatever they were
	SystemCall
	// No memory may be written between an instruction that opens an exclusive access and one that closes it.
	OpensExclusive
	ClosesExclusive
)

// Cond is the condition of a Branch, in the instruction set's own encoding.
type Cond uint32

// Field says how some bytes hold an address.
type Field uint8

// The fields that hold an address, or a distance, as a little-endian integer.
const (
	NoField Field = iota
	Rel8          // signed, from the field's own place
	Rel32
	Rel64
	Abs32  // zero-extended
	Abs32S // signed: an address, or its distance from something that never moves
	Abs64
)

// The fields that are bits of instructions of four bytes. Only the instruction set can read and patch them.
const (
	Packed        Field = iota + Abs64 + 1 // a distance that reaches as far as a call does
	PackedShort                            // a distance that does not
	Relaxed                                // two instructions: a nop and a short distance, which a linker made of a Page and LowBits
	Page                                   // the distance to the target's page
	LowBits                                // the low bits of the address, which are added to its page
	Slice                                  // a quarter of the address
	AccessLowBits                          // the low bits of the address, which is loaded from or stored to
)

// Inst is all that the pipeline knows about one instruction.
type Inst struct {
	Target addr.In // what the PC-relative field names, if there is one
	Cond   Cond
	Len    uint8
	Flow   Flow

	Field        Field // the PC-relative field, or NoField
	FieldOffset  uint8
	TakesAddress bool // Target is computed (lea), not accessed or branched to

	// Where a relocation may put an absolute address. A size is 0 if the
	// instruction has no such operand, or if it is the PC-relative field.
	DispOffset, DispSize uint8
	ImmOffset, ImmSize   uint8
}

// LastIn returns the offset of the last instruction in code.
func LastIn(arch Reader, code []byte) (offset int) {
	var inst Inst
	for {
		arch.Decode(code[offset:], 0, &inst)
		if offset+int(inst.Len) >= len(code) {
			return offset
		}
		offset += int(inst.Len)
	}
}
