// Package trace holds counts by address, as sampling tools record them. Addresses
// are those in the sampled file, before any load bias.
package trace

import "github.com/gobolt/gobolt/internal/addr"

// Outside stands for every place that is not in the file.
const Outside addr.In = 0

// Trace is what was seen of one file. It has samples, or branches and runs.
type Trace struct {
	// Events are the names of the sampled events, such as "cpu-clock:u".
	Events   []string
	Samples  map[addr.In]uint64
	Branches map[Branch]Taken
	Runs     map[Run]uint64
	// Warnings say what the recording lacks.
	Warnings []string
}

// Branch is a jump, call or return that was taken.
type Branch struct{ From, To addr.In }

// Taken says how often a branch was taken.
type Taken struct{ Count, Mispredicted uint64 }

// Run is code that ran with no branch taken, from the instruction at Start to the one at Last.
type Run struct{ Start, Last addr.In }

// New returns a trace without counts.
func New() *Trace {
	return &Trace{Samples: map[addr.In]uint64{}, Branches: map[Branch]Taken{}, Runs: map[Run]uint64{}}
}
