package isa

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
)

// Arch is an instruction set. Its methods are safe for concurrent use.
type Arch interface {
	Reader
	Writer
	// Name is the instruction set's usual name, such as "x86-64".
	Name() string
	// StackPointer is that register's number in unwind rules.
	StackPointer() uint64
	// Reloc says what a relocation type means.
	Reloc(t input.RelocType) RelocKind
	// PageSize is the largest page that a file for this machine may be loaded with.
	PageSize() uint64
	Traits() Traits
}

// Traits are the facts in which instruction sets differ.
type Traits struct {
	// Each of these is nil if the instruction set has no such limit or feature.
	PagedAddressing PagedAddressing
	BranchRange     BranchRange
	ReturnSigning   ReturnSigning
	Errata          Errata

	// Exclusives says that there are load-exclusive and store-exclusive pairs, which a probe must not come between.
	Exclusives bool
	// Align is what the address of every instruction is a multiple of.
	Align uint64
	// Reach is how far the longest direct call or jump goes.
	Reach uint64
	// CodeSymbol and DataSymbol are the names of the symbols at which code and data start in a section of code, if there are such.
	CodeSymbol, DataSymbol string
	// MarksProperty is the type of the GNU property whose lowest bit makes the loader demand landing marks.
	MarksProperty uint32
	Convention    Convention
	// Kernels says that Linux kernels can be rewritten.
	Kernels bool
}

// Reader looks at instructions.
type Reader interface {
	// Decode overwrites inst with the instruction at the start of code.
	Decode(code []byte, at addr.In, inst *Inst)
	// DecodeMade is Decode for code that a Writer made. It takes for one instruction what stands for one.
	DecodeMade(code []byte, at addr.In, inst *Inst)
	// PLTSlot returns the slot through which the PLT entry at the start of code jumps, or 0.
	PLTSlot(code []byte, at addr.In) addr.In
	// Effects says what a probe beside that instruction must mind.
	Effects(code []byte) Effects
	// IsSystemCall is a quick test for that effect. It takes exactly one instruction.
	IsSystemCall(inst []byte) bool
	// Fingerprint gives two numbers for that instruction, which stored profiles depend on. One stands
	// for all but the addresses in it. The other stands for what it does, or is 0 if it only copies a value.
	Fingerprint(code []byte, inst *Inst) (placeless, operation uint64)
	// Format returns that instruction as text.
	Format(code []byte, at addr.In) string
	// TraceIndirect finds where the indirect jumps and calls at sites get their targets.
	TraceIndirect(body Body, sites []addr.In) []Source
	// TraceArithmetic is TraceIndirect that may give Pointer for an AbsoluteTable, and may leave Namers and Strided out, to be faster.
	TraceArithmetic(body Body, sites []addr.In) []Source
	// Receive says where the instruction at the start of code puts the address that it names or loads, and what else it does with it.
	Receive(code []byte) (Holders, AddressUse)
	// Carry takes the holders of an address over that instruction, which is Plain, and says what it does with the address.
	Carry(code []byte, holders *Holders) AddressUse
	// PossibleRefs yields the 32-bit distances that code may hold if instructions can start at any of its bytes.
	PossibleRefs(code []byte, at addr.In, yield func(place, target addr.In, transfers bool))
	// ReadProbe recognizes a probe at the start of code. next is the input's instruction that it stands before.
	ReadProbe(code []byte, at addr.In, next []byte) (Probe, bool)
}

// Writer makes and changes instructions.
type Writer interface {
	// Patch rewrites the field at the start of b, which held the input's bytes,
	// and reports whether the new target is in reach.
	Patch(field Field, b []byte, place, target Move) bool

	// JumpSize is the size of the shortest jump, with or without a condition,
	// whose target lies that far from its start. Far gives the longest.
	JumpSize(cond Cond, distance int64) int
	// PutJump fills b, whose length came from JumpSize, with a jump, and
	// reports whether the target is in reach.
	PutJump(b []byte, cond Cond, at, target addr.Out) bool
	// Invert returns the opposite condition.
	Invert(cond Cond) Cond

	// BypassPLT returns what may replace the direct call inst to a PLT
	// entry, given with its address, and does the entry's work too; or nil.
	BypassPLT(inst []byte, pltEntry []byte, entryAt addr.In) *Snippet
	// BypassGOT returns the direct call or jump to callee that may replace inst, which goes through its GOT slot; or nil.
	BypassGOT(inst []byte, callee addr.In) *Snippet

	// WidePatchSite returns the longest form of a Jump to target, or of a Nop
	// that may be patched into that jump at run time.
	WidePatchSite(flow Flow, target addr.In) *Snippet

	// PlainMark returns what lets control land wherever the landing mark at the start of code does, and does nothing else.
	PlainMark(code []byte) []byte

	// TrapSize is the size of the shortest trap.
	TrapSize() int
	FillTraps(b []byte)
	FillNops(b []byte)
}

// Always is the condition of a jump that has none.
const Always = ^Cond(0)

// Far is a distance that only the longest jump may cover.
const Far = int64(1) << 40

// Move is where something was, and where it is now.
type Move struct {
	From addr.In
	To   addr.Out
}

// Shift is how far it moved.
func (m Move) Shift() int64 { return int64(m.To) - int64(m.From) }

// RelocKind is the meaning of a relocation type.
type RelocKind struct {
	Class RelocClass
	Field Field
}

// RelocClass says what a relocation puts in its field.
type RelocClass uint8

// The classes. S is the symbol, A the addend and P the place.
const (
	UnknownReloc RelocClass = iota
	NoAddress               // nothing, a size, a TLS offset, or an offset in the GOT
	Direct                  // S+A, less P if the field is relative
	GOTSlot                 // the slot that holds S, unless the linker relaxed it to S itself
	TLSCall                 // starts a sequence whose call the linker may have removed
	FromGOT                 // S+A less the GOT's address
	ToGOT                   // the GOT's address +A-P
	LoadBase                // dynamic: the load address +A
	Resolver                // dynamic: the result of calling the load address +A
	Import                  // dynamic: S, in a GOT slot
)
