package program

import (
	"slices"
	"sort"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
)

// InputFragment is a stretch of a code section: a function, a fragment that the compiler
// split from one, or bytes that no symbol explains.
type InputFragment struct {
	addr.Range
	Limit   addr.In // the end of the padding behind it
	Index   int     // in Program.Fragments
	Name    string
	Section *input.Section
	Func    *Function

	// Entry is the first fragment of its function, if a table describes it.
	Entry *InputFragment
	// Refs are its fields that name something, by offset. Jumps within the fragment are not among them.
	Refs []Ref
	// Labels say how the bytes after its first are reached.
	Labels []Label
	// FallsTo is where control would go from its end, through padding; 0 if into a trap.
	FallsTo addr.In
	// FirstTarget is the first byte after Start that a jump or label names, or else Limit.
	FirstTarget addr.In
	// PrologueEnd is behind the instruction that starts to make its frame, if a table says so; or else 0.
	PrologueEnd addr.In
	// Bundles are sorted and apart once the program is classified.
	Bundles []Bundle
	// Statements are sorted places at which even a jump or a nop must survive, for the sake of breakpoints or of a table.
	Statements []addr.In

	Verdict
	RefKinds     RefKind // how its first byte is reached
	TextRegion   TextRegion
	IsPrefix     bool // it is padding that belongs before the next fragment, and moves with it
	Unsplit      bool // its function must not be split
	Unexplained  bool // no symbol or unwind entry says that it is code
	Handwritten  bool // a table says that it is assembly
	HasData      bool // not all of it is known to be instructions
	NoProbes     bool // no probe may go into it or before it
	Sized        bool // a symbol gives its size
	Framed       bool // it has an unwind entry
	Falls        bool // control may really go on to FallsTo
	NeverReturns bool
	IsSlowPath   bool // only the checks that a compiler adds call it, and rarely
	Glued        bool // it keeps its distance to the next fragment
	Frozen       bool // not one of its bytes may change
	KeepsAddress bool // not all that holds its address is known, so pointers and calls to it stay as they are
	KeepsEntry   bool // something that cannot be rewritten may name it, so a jump stays at its old address
	KeepsBody    bool // the old copy may still run after a move
}

// IsHeld reports whether something may hold the fragment's address, and so may do more than call it.
func (frag *InputFragment) IsHeld() bool {
	return frag.KeepsAddress || frag.RefKinds&(ByAddress|ByPointer|ByExport) != 0
}

// Bytes returns the fragment's code from an address in it on.
func (frag *InputFragment) Bytes(from addr.In) []byte { return frag.Section.From(from)[:frag.End-from] }

// Room is the fragment's range with its padding.
func (frag *InputFragment) Room() addr.Range { return addr.Range{Start: frag.Start, End: frag.Limit} }

// RefsIn returns the references whose fields start in r.
func (frag *InputFragment) RefsIn(r addr.Range) []Ref {
	refs := frag.Refs
	refs = refs[sort.Search(len(refs), func(i int) bool { return frag.PlaceOf(refs[i]) >= r.Start }):]
	n := 0
	for n < len(refs) && frag.PlaceOf(refs[n]) < r.End {
		n++
	}
	return refs[:n]
}

// IsStatement reports whether a is among Statements.
func (frag *InputFragment) IsStatement(a addr.In) bool {
	_, found := slices.BinarySearch(frag.Statements, a)
	return found
}

// PlaceOf returns the address of a reference's field.
func (frag *InputFragment) PlaceOf(r Ref) addr.In { return frag.Start + addr.In(r.Offset) }

// Ref is a field in code that names something.
type Ref struct {
	Target addr.In
	Offset uint32    // of the field in its fragment
	Field  isa.Field // NoField if the reference is sure, but cannot be rewritten
	Use    Use
	// MaybeData marks bytes that decode as a reference but may be data. They are
	// never changed, so their target must stay valid.
	MaybeData bool
	// ToCopy says that in moved code it names the copy of a jump table.
	ToCopy bool
}

// Use is what an instruction does with the address in its field.
type Use uint8

// The uses.
const (
	Jumps Use = iota
	Calls
	TakesAddress
	Accesses
	// Locates names a page, of which another instruction makes an address. It stays that page, whatever lies there.
	Locates
	// NamesSigner names the instruction of its own fragment that signed the return address. Each copy of the fragment has its own.
	NamesSigner
)

// Transfers reports whether control goes to the address.
func (u Use) Transfers() bool { return u <= Calls }

// Label is a place inside a fragment that something other than its own jumps names.
type Label struct {
	At       addr.In
	RefKinds RefKind
}

// RefKind is a set of the kinds of reference that name a place in code.
type RefKind uint16

// The kinds of reference.
const (
	ByCall     RefKind = 1 << iota
	ByJump             // from another function
	ByOwnJump          // from another fragment of its function
	ByTable            // an entry of a relative jump table
	ByPointer          // an address in data
	ByExport           // a symbol that other files can see, or the loader itself
	ByAddress          // an address that code computes
	ByUnwinder         // a landing pad
	BySymbol           // a function symbol inside another function
	AsSite             // a table names the instruction, which must survive; control does not arrive by it
	AsData             // it is read or written, or is a data symbol

	// ByControl are the kinds that surely lead to an instruction.
	ByControl = ByCall | ByJump | ByOwnJump | ByTable | ByUnwinder | BySymbol
	// FromOutside are those by which control may arrive from another function.
	FromOutside = ByCall | ByJump | ByExport | ByUnwinder | BySymbol
)

// IsPrefixName reports whether compilers give such a name to the padding before a function.
func IsPrefixName(name string) bool {
	return strings.HasPrefix(name, "__pfx_") || strings.HasPrefix(name, "__cfi_")
}
