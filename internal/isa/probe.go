package isa

import "github.com/gobolt/gobolt/internal/addr"

// Probe is what ReadProbe finds in code that counts.
type Probe struct {
	Size int
	// Counter is the word that it adds one to, or else Routine is what it calls.
	Counter, Routine addr.In
	// Table is where it counts a branch's target without a routine, if it does.
	Table addr.In
	// TableSize is how much of that it may write to, or 0 if the probe does not say.
	TableSize uint64
	// BorrowsRegisters says that it changes registers which only Go's compiler leaves unused.
	BorrowsRegisters bool
	// Thunk names the function that jumps by the register which it takes for the target, if the branch is direct.
	Thunk string
	// Operand is the place that it reads a branch's target from, if it names that relative to itself.
	Operand      addr.In
	ChangesFlags bool
	Steps        []Step
}
