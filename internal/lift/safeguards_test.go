package lift_test

import (
	"testing"

	. "github.com/gobolt/gobolt/internal/elf/elftest"
	. "github.com/gobolt/gobolt/internal/load/loadtest"
	"github.com/gobolt/gobolt/internal/reason"
)

// Each safeguard is shown two programs that differ only in the evidence which it looks for.

// compareVerdicts checks that the functions are free with the innocent item, and as wanted with the evidence.
func compareVerdicts(t *testing.T, build func(Item) Program, evidence, innocent Item, want verdicts) {
	t.Run("evidence", func(t *testing.T) { want.check(t, Lift(t, build(evidence))) })
	allFree := verdicts{}
	for name := range want {
		allFree[name] = free
	}
	t.Run("innocent", func(t *testing.T) { allFree.check(t, Lift(t, build(innocent))) })
}

// leaves are three functions that _start calls, after it has run some code of the test's.
func leaves(code Item) Item {
	body := Seq(Work(4), Load("variable"), Ret())
	return Seq(Func("_start", code, Call("f"), Call("g"), Call("h"), Exit()), Func("f", body), Func("g", body), Func("h", body))
}

func withCode(code Item) Program {
	return Program{Relocs: true, Frames: true, Text: leaves(code), Data: Object("variable", Word(0))}
}

func withData(data Item) Program {
	return Program{Relocs: true, Frames: true, Text: leaves(nil), Data: Seq(Object("variable", Word(0)), data)}
}

var callRAX = Bytes(0xff, 0xd0)

func TestANumberThatMayBeAnEntryKeepsItsAddress(t *testing.T) {
	for name, number := range map[string]Item{
		"a word":             Number("f"),
		"in a packed record": Seq(Bytes(1), Number("f")),
		"a distance":         Seq(Label("here"), Distance("f", "here")),
	} {
		t.Run(name, func(t *testing.T) {
			p := withData(number)
			if Lift(t, p).Fragment("f").KeepsAddress {
				t.Error("f keeps its address, though the relocations tell what is one")
			}
			p.Relocs = false
			l := Lift(t, p)
			if f, g := l.Fragment("f").KeepsAddress, l.Fragment("g").KeepsAddress; !f || g {
				t.Errorf("without relocations, f keeps its address: %t, and g: %t; want only f to", f, g)
			}
		})
	}
}

func TestDataInFrontOfAFunctionWhoseAddressIsHeld(t *testing.T) {
	build := func(data Item) *Lifted {
		return Lift(t, Program{PIE: true, Frames: true, Data: data, Text: Seq(
			Func("_start", Call("f"), Exit()), Align(16), Word(0x0102030405060708), Word(0x0102030405060708), Func("f", Work(4), Ret()))})
	}
	if !build(Pointer("f")).Fragment("f").KeepsAddress {
		t.Error("a pointer to f may change, though the data before f stays")
	}
	if build(nil).Fragment("f").KeepsAddress {
		t.Error("f keeps its address, though it is only called")
	}
}

func TestATableOfReturnAddresses(t *testing.T) {
	build := func(table Item) Program {
		return Program{Relocs: true, Frames: true, Data: table, Text: Seq(
			Func("f", Call("g"), Label("return1"), Work(1), Label("other"), Call("g"), Label("return2"), Call("g"), Label("return3"), Bytes(0xff, 0xe0)), // jmp *%rax
			Func("g", Ret()))}
	}
	entry := func(label string) Item { return Seq(Pointer(label), Word(0)) }
	compareVerdicts(t, build,
		Seq(entry("return1"), entry("return2"), entry("return3")),
		Seq(Pointer("return1"), Pointer("other"), Pointer("return2"), Pointer("return3")),
		verdicts{"f": pinned(reason.ReturnAddressTable)})
}

func TestOffsetsOfReturnAddressesBehindAPointer(t *testing.T) {
	offsets := func(first, second byte) Item { return Seq(Pointer("_start"), Bytes(first, 0, 0, 0, second, 0, 0, 0)) }
	compareVerdicts(t, withData, offsets(5, 10), offsets(5, 11), verdicts{"_start": pinned(reason.ReturnAddressTable)})
}

func TestLabelsThatAreComparedWithWhereCodeRuns(t *testing.T) {
	build := func(table Item) Program {
		return Program{PIE: true, Frames: true, Data: table, Text: Seq(
			Func("_start", Call("f"), Exit()),
			Func("f", Work(4), Label("first"), Work(2), Label("last"), Ret()))}
	}
	entry := func(label string) Item { return Seq(Label("to "+label), Distance(label, "to "+label)) }
	compareVerdicts(t, build, Seq(Word(0), entry("first"), Word(0), entry("last")), entry("first"), verdicts{"f": pinned(reason.PossiblePointer)})
}

func TestARangeWhoseEndsAreSubtracted(t *testing.T) {
	ends := Seq(Relative("f", 0x48, 0x8d, 0x3d), Relative("h", 0x48, 0x8d, 0x35)) // lea f, %rdi; lea h, %rsi
	subtract := Bytes(0x48, 0x29, 0xfe)                                           // sub %rdi, %rsi
	compareVerdicts(t, withCode, Seq(ends, subtract), ends, verdicts{"g": pinned(reason.CodeRange)})
}

func TestARangeWhoseEndsAreStored(t *testing.T) {
	build := func(data Item) Program {
		p := withData(data)
		p.Text = Seq(p.Text, Func("last", Ret()), Label("end"), Func("next", Ret()))
		return p
	}
	compareVerdicts(t, build, Seq(Pointer("f"), Pointer("end")), Seq(Pointer("f"), Pointer("next")), verdicts{"g": pinned(reason.CodeRange)})
}

func TestReadingThroughAFunctionsAddress(t *testing.T) {
	read := Bytes(0x8b, 0x08) // mov (%rax), %ecx
	compareVerdicts(t, withCode, Seq(Lea("f"), read), Seq(Lea("f"), callRAX), verdicts{"f": pinned(reason.ReadAsData), "h": free})
}

func TestReadingThroughAStoredAddress(t *testing.T) {
	build := func(use Item) Program {
		p := withCode(Seq(Load("hook"), use))
		p.Data = Seq(p.Data, Object("hook", Pointer("f")))
		return p
	}
	compareVerdicts(t, build, Bytes(0x8b, 0x08), callRAX, verdicts{"f": pinned(reason.ReadAsData)}) // mov (%rax), %ecx
}

func TestComputingWithAFunctionsAddress(t *testing.T) {
	add := Bytes(0x48, 0x01, 0xf8) // add %rdi, %rax
	computes := Seq(Lea("f"), add, callRAX)
	compareVerdicts(t, withCode, computes, Seq(Lea("f"), callRAX), verdicts{"f": pinned(reason.AddressArithmetic)})
	if !Lift(t, withCode(computes)).Fragment("g").KeepsBody {
		t.Error("the old copy of g may go, though its address may be computed from that of f")
	}
}

func TestARangeThatMayBeCopied(t *testing.T) {
	build := func(size Item) Program {
		return Program{Relocs: true, Frames: true, Data: Seq(Pointer("f"), size), Text: Seq(
			Func("f", Call("g"), Ret()), Func("g", Work(4), Ret()), Func("_start", Call("f"), Exit()))}
	}
	const size = 16 + 9
	compareVerdicts(t, build, Word(size), Word(size-2), verdicts{"f": pinned(reason.CopyableRange), "g": pinned(reason.CopyableRange), "_start": free})
}

func TestAnEntryThatKeepsItsAddressNeedsRoomForAJump(t *testing.T) {
	build := func(entry Item) Program {
		return Program{Frames: true, Data: Number("f"), Text: Seq(
			Func("_start", Call("f"), Exit()), Func("f", entry, Label("loop"), Work(1), ShortBranch(Less, "loop"), Ret()))}
	}
	t.Run("a loop starts in it", func(t *testing.T) {
		compareVerdicts(t, build, Work(1), Work(3), verdicts{"f": pinned(reason.ShortEntry)})
	})
	t.Run("it is there to be patched", func(t *testing.T) {
		compareVerdicts(t, build, Bytes(0x0f, 0x1f, 0x44, 0, 0), Work(3), verdicts{"f": pinned(reason.PatchSite)}) // a nop
	})
}
