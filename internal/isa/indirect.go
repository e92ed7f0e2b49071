package isa

import "github.com/gobolt/gobolt/internal/addr"

// Body is a function as TraceIndirect needs to see it.
type Body interface {
	// Bytes returns the code from the instruction at the given address on.
	Bytes(at addr.In) []byte
	// Predecessors appends to buf the instructions that may run directly before
	// the given one. entry is true if control may also arrive from outside the
	// function, with registers that hold anything.
	Predecessors(buf []addr.In, at addr.In) (preds []addr.In, entry bool)
}

// SourceKind says how an indirect jump or call gets its target.
type SourceKind uint8

// The kinds of source. Paths that disagree give Computed if any of them does
// arithmetic, and Pointer otherwise.
const (
	// Computed is arithmetic that fits no known form, or a trace that was given up.
	Computed SourceKind = iota
	// Pointer is a whole address that was loaded, passed in, returned or named,
	// and then at most copied.
	Pointer
	// AbsoluteTable is a pointer loaded from Table by an index.
	AbsoluteTable
	// RelativeTable is Base plus a signed 32-bit entry loaded from Table.
	RelativeTable
	// CompactTable is the result of a CompactJumpTable.
	CompactTable
)

// Source is where an indirect jump or call gets its target.
type Source struct {
	Kind  SourceKind
	Table addr.In
	Base  addr.In
	// Namers are the instructions whose operand names Table or Base.
	Namers []addr.In
	// Strided says that the index is seen to be a multiple, so other data may lie between the entries.
	Strided bool
}
