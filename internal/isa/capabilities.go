package isa

import (
	"encoding/binary"

	"github.com/gobolt/gobolt/internal/addr"
)

// PagedAddressing is what an instruction set needs whose instructions are too short to hold an address.
// Its code builds an address from a page and an offset, and an operand or a jump table's entry reaches only so far.
type PagedAddressing interface {
	// IsPage reports whether an address is the start of what a Page field names.
	IsPage(a addr.In) bool
	// Completions yields the addresses that code builds from pages, and for the wanted pages those that it may build.
	Completions(code []byte, at addr.In, wanted func(page addr.Range) bool, yield func(Completion))
	// Complete returns the address that the second instruction of code makes of the first one's page, or 0, and whether it only computes it.
	Complete(code []byte, at addr.In) (target addr.In, takesAddress bool)
	// LiteralSize is how many bytes the instruction at the start of code loads from the place that it names.
	LiteralSize(code []byte) int
	// ReadCompactJumpTable recognizes the instructions of a CompactJumpTable at the start of code.
	ReadCompactJumpTable(code []byte, at addr.In) (CompactJumpTable, bool)
	// TraceTable finds the table that they read, or 0, and its number of entries, or 0 if the code does not check that.
	TraceTable(body Body, t CompactJumpTable) (table addr.In, entries int)
	// Widen returns what may replace the instruction or the CompactJumpTable at the start of code, and has no
	// limit of reach; or nil. Its links name the instruction's target, or the copy of the table.
	Widen(code []byte, at addr.In) *Snippet
}

// BranchRange is what an instruction set needs whose direct branches may not reach across a program.
type BranchRange interface {
	// LongTransfer returns a Call or Jump to a function that has no limit of reach. unmarked
	// says that the file demands landing marks, and that the function has none.
	LongTransfer(flow Flow, target addr.In, unmarked bool) *Snippet
}

// ReturnSigning finds code that signs a return address together with the address of the signing
// instruction, the signer. Such code must stay at the distance from its signer that it was built with.
type ReturnSigning interface {
	// SignsWithAddress reports whether code signs or authenticates in that way.
	SignsWithAddress(code []byte) bool
	// NamesSigner reports whether the instruction at the start of code names a signer, or helps to build its address.
	NamesSigner(code []byte) bool
}

// Errata finds the sequences that some processors get wrong at certain addresses.
type Errata interface {
	// MeetsErratum reports whether code at that address has one.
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

// Entry is the form of a CompactJumpTable's entries. The zero value stands for a table that is of another kind.
type Entry struct {
	Size   uint8
	Shift  uint8 // left, before it is added
	Signed bool
}

// WideEntrySize is the size of the entries in the copy of a CompactJumpTable, which are signed distances from the copy's start.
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

// Holds reports whether the instruction at the start of code already names target in a field of that kind.
func Holds(arch Writer, field Field, code []byte, at, target addr.In) bool {
	var patched [4]byte
	return copy(patched[:], code) == len(patched) &&
		arch.Patch(field, patched[:], Move{at, at.Unmoved()}, Move{target, target.Unmoved()}) && patched == [4]byte(code)
}
