package runtime

import (
	"fmt"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// Code from Go's compiler has no room below its stack pointer, and its runtime must find every
// instruction in its tables. So these probes use no stack and no routine. They make do with registers
// that the compiler leaves unused, and are right only where no goroutine is preempted within them.
//
// Preemption waits for a signal that arrives outside a probe. But signals arrive almost only right behind
// slow instructions, and in a short loop the atomic addition is the only one. So unless that is
// the probe's last instruction, the probe that closes a loop ends with a barrier, which is slow too.
//
// Before an indirect call, all registers but the arguments are dead, which is enough to count its target
// in line. The keys are those of the target routine. A hash picks a bucket of 16 slots, which is searched
// from its start. If that is full, or the target lies far from the code, the probe's own counter counts.
// An indirect jump may keep all registers in use, and gets no such probe.

const (
	bucketSize = bucketSlots * slotSize
	// hashFactor32 is 2^32 over the golden ratio.
	hashFactor32 = 0x9e3779b1
)

// Stackless returns the machine for code from Go's compiler. It has relays in the place of the guard.
func Stackless(arch isa.Arch) (Machine, error) {
	switch arch.Name() {
	case "x86-64":
		return newX86Stackless()
	case "AArch64":
		return newARM64Stackless()
	}
	return nil, fmt.Errorf("there is no runtime for %s", arch.Name())
}

// Buckets is the part of the table of targets that whole, aligned buckets fill. The table must have two or more.
func (p *Plan) Buckets() addr.OutRange {
	table := p.inCounts(p.Shape.TableOffset())
	end := table + addr.Out(p.Shape.Slots)*slotSize
	return addr.OutRange{Start: addr.AlignUp(table, bucketSize), End: end &^ (bucketSize - 1)}
}
