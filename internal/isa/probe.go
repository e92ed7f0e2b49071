package isa

import "github.com/gobolt/gobolt/internal/addr"

// Probe is what ReadProbe finds in code that counts.
type Probe struct {
	Size int
	// Counter is the word that it adds one to, or else Routine is what it calls.
	Counter, Routine addr.In
	// Operand is the place that it reads a branch's target from, if it names that relative to itself.
	Operand      addr.In
	ChangesFlags bool
	Steps        []Step
}
