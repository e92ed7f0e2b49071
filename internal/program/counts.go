package program

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
)

// Counts are a profile as it applies to a program. The zero value says that nothing ran.
type Counts struct {
	// Heats are by the index of the function.
	Heats []Heat
	// Calls are the transfers between functions.
	Calls []Call
}

// Heat is how much one function ran.
type Heat struct {
	// Graph has the counts of its blocks, or is nil if the profile did not look into it.
	Graph *Graph
	// Bytes is how many bytes of it were executed, unless it is Weighted.
	Bytes uint64
	Ran   bool
}

// Weighted reports whether the function's blocks have counts from the profile.
func (h Heat) Weighted() bool { return h.Graph != nil && h.Graph.Weighted }

// Clone returns counts whose heats can be replaced without changing these. The two share their graphs.
func (c *Counts) Clone() *Counts {
	clone := *c
	clone.Heats = slices.Clone(c.Heats)
	return &clone
}

// Of returns a function's heat.
func (c *Counts) Of(f *Function) Heat {
	if c.Heats == nil {
		return Heat{}
	}
	return c.Heats[f.Index]
}

// Call is how often one place transferred control to another function.
type Call struct {
	From, To addr.In
	Count    uint64
}

// Phase is a slice of the time of the profiled run. They are numbered from 1.
type Phase uint8

// WholeRun stands for all of the time.
const WholeRun Phase = 0

// PhaseCount is how often a block ran in one phase.
type PhaseCount struct {
	Phase Phase
	Block BlockID
	Count uint64
}
