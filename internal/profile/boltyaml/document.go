// Package boltyaml reads, merges and writes llvm-bolt's YAML profiles, and
// translates between them and the profile model.
//
// The format counts the edges of llvm-bolt's own control-flow graphs, whose blocks
// it numbers. code.go cuts a function as llvm-bolt does, place.go finds a file's
// blocks in it, and records.go and export.go translate in either direction.
package boltyaml

import (
	"regexp"
	"strings"

	"github.com/gobolt/gobolt/internal/profile"
)

// Document is a YAML profile.
type Document struct {
	name string // of its file, for messages
	header
	functions []function
	// unknownKey is a warning about the first key that was skipped, or empty.
	unknownKey string
}

type header struct {
	binaryName, buildID, origin string
	events                      string // separated by commas
	hashFunction                string
	sampled                     bool // blocks have events, not edges and calls
	memory                      bool
	depthFirst                  bool // blocks are not numbered by address
}

const (
	formatVersion  = 1
	unknownBuildID = "<unknown>"
	// eventsPerSample is the scale of a block's events.
	eventsPerSample = 1000
)

// functionID is a function's number in one document. 0 is a callee that is not known.
type functionID uint32

// blockNumber is a block's number in its function.
type blockNumber uint32

type function struct {
	name       string
	id         functionID
	blockCount uint32
	hash       uint64
	// entries counts the transfers to its first byte, its own jumps included, and external those from other files.
	entries, external uint64
	blocks            []block // by number; those without counts may be missing
}

type block struct {
	number       blockNumber
	instructions uint32
	// hash has the low 16 bits of the block's offset in its own. It is 0 if absent.
	hash       uint64
	entries    uint64
	events     uint64
	calls      []call
	successors []successor
}

// call is a call or a jump out of the function.
type call struct {
	offset uint32 // from the start of its block
	callee functionID
	entry  uint32 // which of the callee's entries; 0 is its first byte
	taken
}

type successor struct {
	number blockNumber
	taken
}

type taken struct{ count, mispredicted uint64 }

func (t *taken) add(other taken) {
	t.count = profile.AddCounts(t.count, other.count)
	t.mispredicted = profile.AddCounts(t.mispredicted, other.mispredicted)
}

// symbol is the function's name without the "(*2)" that says how many it has.
func (f *function) symbol() string {
	return aliasCount.ReplaceAllString(f.name, "")
}

var aliasCount = regexp.MustCompile(`\(\*\d+\)$`)

// weight is the sum of the function's counts.
func (f *function) weight() float64 {
	total := float64(f.entries)
	for i := range f.blocks {
		total += float64(f.blocks[i].events)
		for _, s := range f.blocks[i].successors {
			total += float64(s.count)
		}
	}
	return total
}

// scale says what llvm-bolt divided a block's events by.
type scale uint8

const (
	undivided scale = iota
	byInstructions
	byCalls // their number plus one
)

func (h *header) scale() scale {
	switch {
	case strings.Contains(h.events, "cycles"), strings.Contains(h.events, "instructions"):
		return byInstructions
	case strings.Contains(h.events, "branches"):
		return byCalls
	}
	return undivided
}
