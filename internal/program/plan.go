package program

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
)

// Plan is what the passes decide: which functions move, in which shape, and in which order.
type Plan struct {
	*Program
	Moves Moves
	// Pieces are all code that moves, in its new order.
	Pieces []Piece
	// Space is what is left for moved code of the program's.
	Space []addr.Range
	// ReusesText says that moved code takes the place of old code that is gone.
	ReusesText bool
	// Refills says that it fills the holes in the sections that earlier rewrites added.
	Refills bool
	// HugePage, unless it is 0, is the size of the pages that the hot code is laid out for.
	HugePage uint64
}

// NewPlan returns a plan in which nothing moves.
func NewPlan(p *Program) *Plan {
	return &Plan{Program: p, Moves: make(Moves, len(p.Functions)), Space: p.Space}
}

// Clone returns a plan that can be changed without changing this one. The two share their graphs.
func (plan *Plan) Clone() *Plan {
	clone := *plan
	clone.Moves = slices.Clone(plan.Moves)
	clone.Pieces = slices.Clone(plan.Pieces)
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
	Whole             // part by part, each as it is
	Reshaped          // with its blocks laid out anew
)

// Has reports whether a function gets a new place.
func (m Moves) Has(f *Function) bool { return m[f.Index].Kind != Stays }

// Reshapes reports whether a function's blocks are laid out anew.
func (m Moves) Reshapes(f *Function) bool { return m[f.Index].Kind == Reshaped }

// Piece is code that is placed as one: a piece of a function's layout, or a
// run of parts that move as they are.
type Piece struct {
	Func *Function // nil for a run of parts
	// Graph is nil too for a function that is already assembled.
	Graph *Graph
	Index int // in Graph.Layout
	Parts []*Part
	Align uint64
	Cold  bool
	// Tight says that there is no room to pad it for the sake of the cache.
	Tight bool
	Gate  Gate
	// FirstCounter is added to the counter numbers of its edits.
	FirstCounter uint32
	// Worth ranks the functions, for when not all fit.
	Worth uint64
}

// Owner is the function that the piece, or its last part, is of.
func (piece *Piece) Owner() *Function {
	if piece.Func != nil {
		return piece.Func
	}
	return piece.Parts[len(piece.Parts)-1].Func
}

// Gate says that a piece is no function of the input, but runs before the one
// that it has the parts of, and what is to lead there.
type Gate uint8

// The kinds of gate.
const (
	NoGate       Gate = iota
	GateForCalls      // direct calls and jumps
	GateForAll        // pointers too
)
