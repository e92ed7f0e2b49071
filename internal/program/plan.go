package program

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
)

// Plan is what the passes decide: which functions move, in which shape, and in which order.
type Plan struct {
	*Program
	Moves Moves
	// OutputFragments are all code that moves, in its new order.
	OutputFragments []OutputFragment
	// Space is what is left for moved code of the program's.
	Space []addr.Range
	// ReusesText says that moved code takes the place of old code that is gone.
	ReusesText bool
	// KeepsTraps says that vacated code stays in the file, so that whatever still reaches it meets a trap.
	KeepsTraps bool
	// HotApart says that only cold code does, and that the hot code gets a new section.
	HotApart bool
	// GapRoom is how much of the reused text may stay empty, to spread the hot code over the cache.
	GapRoom uint64
	// Refills says that it fills the holes in the sections that earlier rewrites added.
	Refills bool
	// HugePage, unless it is 0, is the size of the pages that the hot code is laid out for.
	HugePage uint64
	// FileHugePage, unless it is 0, is the size of the page cache's huge pages. Hot code is aligned to those where it pays.
	FileHugePage uint64
}

// NewPlan returns a plan in which nothing moves.
func NewPlan(p *Program) *Plan {
	return &Plan{Program: p, Moves: make(Moves, len(p.Functions)), Space: p.Space}
}

// Clone returns a plan that can be changed without changing this one. The two share their graphs.
func (plan *Plan) Clone() *Plan {
	clone := *plan
	clone.Moves = slices.Clone(plan.Moves)
	clone.OutputFragments = slices.Clone(plan.OutputFragments)
	clone.Space = slices.Clone(plan.Space)
	return &clone
}

// Moves say what becomes of each function, by its index.
type Moves []Move

// Move is what becomes of one function.
type Move struct {
	Kind MoveKind
	// Evicted says that it moves only to make room.
	Evicted bool
}

// MoveKind says whether and how a function moves.
type MoveKind uint8

// The kinds of move.
const (
	Stays    MoveKind = iota
	Whole             // fragment by fragment, each as it is
	Reshaped          // with its blocks laid out anew
)

// Has reports whether a function gets a new place.
func (m Moves) Has(f *Function) bool { return m[f.Index].Kind != Stays }

// Reshapes reports whether a function's blocks are laid out anew.
func (m Moves) Reshapes(f *Function) bool { return m[f.Index].Kind == Reshaped }

// OutputFragment is code that is placed as one: a fragment of a function's layout, or a
// run of fragments that move as they are.
type OutputFragment struct {
	Func *Function // nil for a run of fragments
	// Graph is nil too for a function that is already assembled.
	Graph     *Graph
	Index     int // in Graph.Layout
	Fragments []*InputFragment
	Align     uint64
	Cold      bool
	// Tight says that there is no room to pad it for the sake of the cache.
	Tight      bool
	EntryThunk EntryThunk
	// FirstCounter is added to the counter numbers of its edits.
	FirstCounter uint32
	// Worth ranks the functions, for when not all fit.
	Worth uint64
}

// Owner is the function that it belongs to: for a run of input fragments, that of the last.
func (outFrag *OutputFragment) Owner() *Function {
	if outFrag.Func != nil {
		return outFrag.Func
	}
	return outFrag.Fragments[len(outFrag.Fragments)-1].Func
}

// EntryThunk says that a fragment is no function of the input, but runs before the one
// that it has the fragments of, and what is to lead there.
type EntryThunk uint8

// The kinds of entry thunk.
const (
	NoThunk       EntryThunk = iota
	ThunkForCalls            // direct calls and jumps
	ThunkForAll              // pointers too
)

// SomeStay reports whether any described function keeps its place.
func (p *Program) SomeStay(m Moves) bool {
	return slices.ContainsFunc(p.Fragments, func(frag *InputFragment) bool { return frag.Entry != nil && !m.Has(frag.Func) })
}
