// Package runtime makes the code that is injected into a file: the probes,
// the start-up hook that maps the profile file over the counters, and the one
// that puts hot code on huge pages.
// It needs no C library. Its API is for the rewrite package, and may change.
package runtime

import (
	"fmt"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/unwind"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/profile/counters"
)

// Machine makes the injected code for one instruction set. It is safe for concurrent use.
type Machine interface {
	// Count returns the probe that adds one to its counter, atomically. It keeps
	// all registers in use and the red zone, and the flags if asked to.
	Count(keepFlags bool) *isa.Snippet
	// CountSharded is Count for a file with shards. It is nil if the machine has none.
	CountSharded(keepFlags bool) *isa.Snippet
	// CountInLoop is Count for the edge that closes a loop. It is nil if that needs no probe of its own.
	CountInLoop(keepFlags bool) *isa.Snippet
	// CountTarget returns the probe to put before the indirect call or jump at
	// the start of code, which counts its target and changes nothing in use. It
	// is nil for a form that has none.
	CountTarget(code []byte, at addr.In) *isa.Snippet
	// Suits reports whether probes may go into the code of a function, which must not use the registers that they borrow.
	Suits(code []byte) bool
	// Link returns the routines. Their size depends on no address or count in the plan.
	Link(plan *Plan) (*Routines, error)
	// LinkHugify returns the hook for huge pages.
	LinkHugify(plan *HugePlan) (*Routines, error)
	// LinkRelaunch returns a constructor, for the start of any page, that leaves one program for another.
	LinkRelaunch(r Relaunch) ([]byte, error)
}

// For returns the machine for an instruction set.
func For(arch isa.Arch) (Machine, error) {
	switch arch.Name() {
	case "x86-64":
		return newX86()
	case "AArch64":
		return newARM64()
	}
	return nil, fmt.Errorf("there is no runtime for %s", arch.Name())
}

// Plan is all that the routines must know about the output. Its addresses are before any load bias.
type Plan struct {
	At addr.Out // where the routines go
	// Resume is where the hook goes on to, with all registers as they were,
	// but for one that any call may change if a jump does not reach that far.
	Resume addr.Out
	// AtEntry says that the hook is the entry point, and so has no caller.
	AtEntry bool
	// InLoader says that it is the entry point of a dynamic loader.
	InLoader bool
	// Imports are the slots of the functions that Wraps names.
	Imports []Import
	// Handlers are the signal handlers of a stackless machine's program.
	Handlers []addr.Out
	// Code starts at the description's Base. Targets outside it get no slot.
	Code addr.OutRange
	// Head is the loaded copy of what the profile file starts with.
	Head addr.OutRange
	// Counts is where the counts are, zero at first. PrivateSize writable zero bytes lie at Private, a multiple of 32.
	Counts, Private addr.Out
	Shape           counters.Shape

	// Path names the profile file. With AppendPID, ".PID.fdata" follows.
	Path      string
	AppendPID bool
	// Replace removes a profile at Path that is not this binary's.
	Replace bool
}

// PrivateSize is the memory that the routines have for themselves.
const PrivateSize = privateImports + maxImports*wordSize

// Routines is the injected code that is no probe.
type Routines struct {
	Bytes                             []byte
	Hook, CountRoutine, TargetRoutine addr.Out
	// Relays are to be the addresses of the plan's Handlers.
	Relays  []addr.Out
	Symbols []Symbol
	Frames  []unwind.OutFDE
}

// Symbol names one routine.
type Symbol struct {
	addr.OutRange
	Name string
}
