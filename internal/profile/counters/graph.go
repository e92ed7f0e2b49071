// Package counters is the profile file that an instrumented program counts
// into. The file describes its own counters, so reading it needs no binary.
package counters

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/profile"
)

// Description says what the counters of an instrumented file mean. All addresses are as in the files, before any load bias.
type Description struct {
	// Symbols are all code that a record may name, by address.
	Symbols []profile.Symbol
	// Graphs come from Graph.Append. Their edges that have a counter take one each, in order.
	Graphs [][]byte
	// Counters is how many they take in all.
	Counters uint32
	// Slots is the size of the table of indirect targets: a power of two, or 0.
	Slots uint32
	// Base is what the targets in that table are measured from.
	Base addr.Out
	// Moves lead from those targets back to the input.
	Moves addrmap.Redirects
	// Code is a hash of the input's code, so that another build gets another id.
	Code [32]byte
	// Outlines are those of the functions, one after the other, as blockhash.Function.Append writes them.
	Outlines [][]byte
	// Stored are counts that need no counter, as a merge or a conversion leaves them.
	Stored Stored
	// Census is that of the stored counts, or nil.
	Census *profile.Census
	// Sharded says that programs may add a shard of the counts for each processor.
	Sharded bool
	// PageSize is the largest page that the counters may be mapped with.
	PageSize uint64
}

// Graph is the flow of control in one function. What flows into a node flows
// out of it, so the edges of a spanning forest need no counter. An edge to
// Outside that stands for no record may have a negative flow: it is where a
// call returns twice.
type Graph struct {
	Nodes Node // how many there are, with Outside
	Edges []Edge
	Calls []Call
}

// Node is a run of instructions that all run equally often.
type Node uint32

// Outside is all that is not in the function.
const Outside Node = 0

// Edge leads from one node to another.
type Edge struct {
	From, To Node
	// Source and Target are the record that it stands for: an instruction, and
	// where control goes from it. Both are 0 if it stands for none. An edge from
	// Outside has only a Target, and a return, or one that is counted by targets, only a Source.
	Source, Target addr.In
	How            How
}

// How says where an edge's count comes from.
type How uint8

// The sources of a count.
const (
	Solved    How = iota // the other edges
	Counted              // its counter
	ByTargets            // the table's slots for its counter, plus the counter itself for targets that have none
	// Arrived is for an edge from Outside whose Target is reached only by slots, and by calls and jumps of earlier graphs.
	Arrived
)

// HasCounter reports whether the edge takes a counter.
func (e *Edge) HasCounter() bool { return e.How == Counted || e.How == ByTargets }

// Call is a direct call, made as often as its node is entered.
type Call struct {
	Node           Node
	Source, Target addr.In
}

// IDSize is the number of bytes at the start of a file that tell whose it is.
const IDSize = 64

// Shape is where the parts of a file lie. The head is followed by zeros up to
// CountsOffset. The counts are little-endian 64-bit words: the counters, then
// at OverflowOffset how often a target found no slot, then at TableOffset the
// slots. A slot is a key and a count. The key is 0 in a free slot, and else
// (counter number + 1) << 32 | (target - Base).
type Shape struct {
	Counters, Slots uint32
	// CountsOffset and CountsSize are multiples of the page size, and their sum is the file's size without shards.
	CountsOffset, CountsSize uint64
	// Sharded says that shards may follow, each laid out as the counts are. A word's value is its sum over all.
	Sharded bool
}

// OverflowOffset is the place of the overflow count within the counts.
func (s Shape) OverflowOffset() uint64 { return 8 * uint64(s.Counters) }

// TableOffset is the place of the first slot within the counts.
func (s Shape) TableOffset() uint64 { return addr.AlignUp(s.OverflowOffset()+8, 64) }
