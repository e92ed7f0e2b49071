package runtime

// caller is a cpu with shorthand for system calls and the frame.
type caller struct{ cpu }

// argument is a value that can be put in a register without changing another.
type argument interface{ into(c cpu, dst reg) }

type (
	local   int32  // the address of a place in the frame
	saved   int32  // the word at that place
	saved32 int32  // the 32 bits there
	planned uint64 // a number that depends on the plan
	literal string // the address of a text
)

func (r reg) into(c cpu, dst reg)     { c.set(dst, r) }
func (i imm) into(c cpu, dst reg)     { c.set(dst, i) }
func (s saved) into(c cpu, dst reg)   { c.load(dst, stack, int64(s), bits64) }
func (s saved32) into(c cpu, dst reg) { c.load(dst, stack, int64(s), bits32) }
func (p planned) into(c cpu, dst reg) { c.constant(dst, uint64(p)) }
func (l literal) into(c cpu, dst reg) { c.text(dst, string(l)) }
func (l local) into(c cpu, dst reg) {
	c.set(dst, stack)
	c.compute(dst, plus, imm(l))
}

// call makes a system call. An argument register may be passed only in its own position.
func (c caller) call(number systemCall, args ...argument) {
	for i, a := range args {
		a.into(c, arg0+reg(i))
	}
	c.syscall(number)
}

// save stores a word in the frame, by way of result.
func (c caller) save(offset int64, value argument) {
	value.into(c, result)
	c.store(stack, offset, result, bits64)
}
