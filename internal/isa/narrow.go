package isa

import (
	"encoding/binary"

	"github.com/gobolt/gobolt/internal/addr"
)

// Narrow is what an instruction set needs whose instructions are too narrow to hold an address.
// Code then names a place in steps, and a jump, a call or a table's entry reaches only so far.
type Narrow interface {
	// IsPage reports whether an address is the start of what a Page field names.
	IsPage(a addr.In) bool
	// Completions yields the addresses that code builds from pages, and for the wanted pages those that it may build.
	Completions(code []byte, at addr.In, wanted func(page addr.Range) bool, yield func(Completion))
	// ReadCompactJumpTable recognizes a Dispatch at the start of code.
	ReadCompactJumpTable(code []byte, at addr.In) (CompactJumpTable, bool)
	// TraceTable finds a dispatch's table, or 0, and its number of entries, or 0 if the code does not check that.
	TraceTable(body Body, d CompactJumpTable) (table addr.In, entries int)
	// SignsWithAddress reports whether code signs or authenticates a return address with the address of the signing instruction.
	SignsWithAddress(code []byte) bool
	// NamesSigner reports whether the address that the instruction at the start of code names, or helps to build, is that of such a signer.
	NamesSigner(code []byte) bool

	// Widen returns what may replace the instruction or the dispatch at the start of code, and has no limit of
	// reach; or nil. Its links name the instruction's target, or the copy of the dispatch's table.
	Widen(code []byte, at addr.In) *Snippet
	// LongTransfer returns a Call or Jump to a function that has no limit of reach. unmarked
	// says that the file demands landing marks, and that the function has none.
	LongTransfer(flow Flow, target addr.In, unmarked bool) *Snippet
	// MeetsErratum reports whether code at that address has a sequence that some processors get wrong.
	MeetsErratum(code []byte, at addr.Out) bool
}

// Completion is an address that an instruction makes of a page.
type Completion struct {
	// Page is the instruction that names the page, and Place the one that completes it.
	Page, Place, Target addr.In
	// Reads says that the bytes there are loaded or stored.
	Reads bool
	// Possible says that the page is not seen to be in that register, but may be.
	Possible bool
}

// CompactJumpTable is the instructions of a switch that load a small entry from a table and add it to a label.
type CompactJumpTable struct {
	addr.Range
	Base  addr.In
	Entry Entry
}

// Entry is the form of a Dispatch's entries. The zero value stands for a table that is of another kind.
type Entry struct {
	Size   uint8
	Shift  uint8 // left, before it is added
	Signed bool
}

// WideEntrySize is the size of the entries in the copy of a Dispatch's table, which are signed distances from the copy's start.
const WideEntrySize = 4

// Distance returns how far from the base the entry at the start of b leads.
func (e Entry) Distance(b []byte) addr.In {
	var word [8]byte
	copy(word[:], b[:e.Size])
	value, unused := binary.LittleEndian.Uint64(word[:]), 64-8*e.Size
	if e.Signed {
		value = uint64(int64(value<<unused) >> unused)
	}
	return addr.In(value << e.Shift)
}

// Holds reports whether the instruction at the start of code already names target in the way of that field.
func Holds(arch Writer, field Field, code []byte, at, target addr.In) bool {
	var patched [4]byte
	return copy(patched[:], code) == len(patched) &&
		arch.Patch(field, patched[:], Move{at, at.Unmoved()}, Move{target, target.Unmoved()}) && patched == [4]byte(code)
}
