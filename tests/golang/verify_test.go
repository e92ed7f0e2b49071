package golang

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/addrmap/note"
	"github.com/gobolt/gobolt/internal/elf/gobinary"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/format/pclntab"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/verify"
	"github.com/gobolt/gobolt/tests/internal/harness"
)

// A damage is a fault that a rewrite might have, and words of the difference that verify must then report.
type damage struct {
	name, want string
	apply      func(victim)
}

// victim is a rewrite in memory. Its tables hold on to the bytes of the file, so a change to them damages it.
type victim struct {
	*testing.T
	old, new *gobinary.Binary
	m        *addrmap.Map
}

func openGo(t *testing.T, path string) *gobinary.Binary {
	t.Helper()
	f, err := input.Parse(harness.ReadFile(t, path))
	if err != nil {
		t.Fatal(err)
	}
	b, err := gobinary.Open(f)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// expectFound tries each damage on a fresh copy of a rewrite that verify has accepted.
func expectFound(t *testing.T, original, rewritten harness.Program, damages ...damage) {
	old := openGo(t, original.Main())
	for _, d := range damages {
		t.Run(d.name, func(t *testing.T) {
			t.Parallel()
			v := victim{T: t, old: old, new: openGo(t, rewritten.Main())}
			var err error
			if v.m, _, err = note.Read(v.new.File); err != nil {
				t.Fatal(err)
			}
			d.apply(v)
			damaged, err := input.Parse(v.new.Data)
			if err != nil {
				t.Fatal(err)
			}
			report, err := verify.Compare(parallel.NewPool(t.Context(), 1), old.File, damaged)
			if err != nil {
				t.Fatal(err)
			}
			if !slices.ContainsFunc(report.Differences, func(found verify.Difference) bool { return strings.Contains(found.What, d.want) }) {
				t.Errorf("the differences are %q, want %q", report.Differences, d.want)
			}
		})
	}
}

// first returns the first fragment of a file that suits.
func (v victim) first(b *gobinary.Binary, suits func(gobinary.Fragment) bool) gobinary.Fragment {
	v.Helper()
	for f := range b.Fragments() {
		if suits(f) {
			return f
		}
	}
	v.Fatal("the sample has no such function")
	return gobinary.Fragment{}
}

func (v victim) function(b *gobinary.Binary, name string) gobinary.Fragment {
	v.Helper()
	return v.first(b, func(f gobinary.Fragment) bool { return b.NameOf(f.Record) == name })
}

// values returns one of the output's tables of values.
func (v victim) values(function string, slot pclntab.Slot) []byte {
	v.Helper()
	offset := v.function(v.new, function).Record.ValuesOffset(slot)
	if offset == 0 {
		v.Fatalf("%s has no table %d", function, slot)
	}
	return v.new.Parts[pclntab.Values][offset:]
}

// wordNaming returns the first word of the input's data that holds an address which suits.
func (v victim) wordNaming(suits func(addr.In) bool) addr.In {
	v.Helper()
	s := v.old.Section(".rodata")
	for at := s.Start; at < s.End; at += 8 {
		if suits(v.old.Pointer(at)) {
			return at
		}
	}
	v.Fatal("the sample has no such word")
	return 0
}

func (v victim) wordFor(function string) addr.In {
	v.Helper()
	entry := v.function(v.old, function).Entry
	return v.wordNaming(func(a addr.In) bool { return a == entry })
}

// add adds to the 32 bits at the start of some bytes.
func add(field []byte, n int) {
	binary.LittleEndian.PutUint32(field, binary.LittleEndian.Uint32(field)+uint32(n))
}

// restore undoes the rewrite of some bytes.
func (v victim) restore(at addr.In, size int) { copy(v.new.Rest(at), v.old.BytesAt(at, size)) }

func shiftedValues(slot pclntab.Slot, what string) damage {
	return damage{what, "its " + what + " in the Go table was", func(v victim) { v.values("main.fail", slot)[0] ^= 4 }}
}

var (
	wrongFunction = damage{"function of a split part", "another function, or none", func(v victim) {
		f := v.first(v.new, func(f gobinary.Fragment) bool { return f.Start != f.Entry })
		pclntab.PutEntry(v.new.Parts[pclntab.Records], f.Index, v.new.Start(f.Index), v.new.RecordOffset(v.function(v.new, "runtime.goexit").Index))
	}}
	wrongParent = damage{"inlined call", "the inlined call", func(v victim) {
		tree := v.new.FuncdataOf(v.function(v.new, "main.frames").Record, pclntab.InlineTree)
		call, _ := v.new.Magic.InlinedCall(v.new.Rest(tree), 0)
		call.SetParent(0)
	}}
	staleMethod = damage{"method", "the method at", func(v victim) {
		types, err := v.old.ReadTypes()
		if err != nil {
			v.Fatal(err)
		}
		v.restore(types.Offsets[len(types.Offsets)/2], 4)
	}}
	staleCase = damage{"jump table", "the jump table still leads", func(v victim) {
		step := v.function(v.old, "main.step")
		v.restore(v.wordNaming(func(a addr.In) bool { return step.Contains(a) && a != step.Entry })+8, 8)
	}}
)

var tableDamages = []damage{
	shiftedValues(pclntab.FrameSize, "frame size"),
	shiftedValues(pclntab.FileNumber, "file"),
	shiftedValues(pclntab.Line, "line"),
	shiftedValues(pclntab.StackMap, "stack map"),
	shiftedValues(pclntab.InlineIndex+1, "pcdata 3"),
	wrongFunction,
	wrongParent,
	{"lost unsafe points", "its unsafe point in the Go table was -2", func(v victim) {
		v.function(v.new, "main.fail").Record.SetValuesOffset(pclntab.UnsafePoint, 0)
	}},
	{"short table", "has no frame size", func(v victim) { v.values("main.fail", pclntab.FrameSize)[2] = 0 }},
	{"return address", "the return address is now", func(v victim) {
		// The next function takes over directly behind a call.
		f := v.first(v.new, func(f gobinary.Fragment) bool { return v.lastCallEnd(f) != 0 })
		pclntab.PutEntry(v.new.Parts[pclntab.Records], f.Index+1, uint32(v.lastCallEnd(f)-v.new.Text), v.new.RecordOffset(f.Index+1))
	}},
	{"hint", "leads past it", func(v victim) { add(v.new.Rest(v.new.Get(gobinary.BucketsField)+20), 1) }},
	{"flags", "its record in the Go table", func(v victim) { v.function(v.new, "main.fail").Record.Bytes[41] ^= 4 }},
	{"deferreturn", "a recovered panic", func(v victim) {
		r := v.function(v.new, "main.fail").Record
		r.SetDeferReturn(r.DeferReturn() + 5)
	}},
	{"wrapper", "is now said to wrap", func(v victim) {
		f := v.first(v.new, func(f gobinary.Fragment) bool { return v.new.FuncdataOf(f.Record, pclntab.WrapperInfo) != 0 })
		add(v.new.Rest(v.new.FuncdataOf(f.Record, pclntab.WrapperInfo)), 32)
	}},
	{"end of the text", "is said to end", func(v victim) { add(v.new.Rest(v.new.Place(gobinary.EndTextField)), -64) }},
}

// lastCallEnd returns the end of the last span within a fragment that ends in a direct call, or 0.
func (v victim) lastCallEnd(f gobinary.Fragment) (end addr.In) {
	const call, size = 0xe8, 5
	for s := range v.m.FragmentAt(f.Start.Unmoved()).Spans {
		if at := addr.In(s.OutRange().End); s.OutSize >= size && f.Contains(at) && v.new.Rest(at - size)[0] == call {
			end = at
		}
	}
	return end
}

var dataDamages = []damage{
	staleMethod,
	staleCase,
	{"stale itab", "still names the function", func(v victim) { v.restore(v.wordFor("fmt.(*pp).Write"), 8) }},
	{"wrong func value", "is not its counterpart", func(v victim) { add(v.new.Rest(v.wordFor("main.switches")), 32) }},
	{"changed number", "in no known pointer", func(v victim) {
		at := v.wordNaming(func(a addr.In) bool { return a == 8 })
		binary.LittleEndian.PutUint64(v.new.Rest(at), uint64(v.function(v.new, "main.step").Entry))
	}},
	{"FIPS sum", "would fail its self-check", func(v victim) { v.restore(v.old.Section(".go.fipsinfo").Start+16, 32) }},
	{"runtime.text", "the symbol runtime.text", func(v victim) {
		const symbolSize, valueField = 24, 8
		symbols := &v.new.Symbols
		i := slices.IndexFunc(symbols.All, func(s input.Symbol) bool { return symbols.Name(&s) == "runtime.text" })
		add(symbols.Section.Data[i*symbolSize+valueField:], 64)
	}},
	{"section of the text", "tools count from", func(v victim) { v.swapNames(".text", input.OldTextSection) }},
	{"section of the table", "tools would not find", func(v victim) { v.swapNames(".gopclntab", ".noptrdata") }},
}

func (v victim) swapNames(a, b string) {
	const tableField, headerSize = 40, 64
	name := func(section string) []byte {
		return v.new.Data[binary.LittleEndian.Uint64(v.new.Data[tableField:])+headerSize*uint64(v.new.Section(section).Index):][:4]
	}
	first := slices.Clone(name(a))
	copy(name(a), name(b))
	copy(name(b), first)
}

func TestVerifyFindsDamage(t *testing.T) {
	try := func(name string, v variant, sample string, damages ...damage) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			original := v.build(t, sample)
			expectFound(t, original, gobolt.Shuffled(t, original, 1), damages...)
		})
	}
	try("default", variant{}, "stress", slices.Concat(tableDamages, dataDamages)...)
	try("old PIE", variant{root: debianRoot, flags: pie.flags}, "stress", wrongParent, staleMethod,
		damage{"header for tools", "the header in .gopclntab", func(v victim) { add(v.new.Section(".gopclntab").Data[8:], -1) }})
	try("arm64", variant{arm64: true}, "stress", staleCase,
		damage{"address of a closure", "became", func(v victim) {
			// Put back each addition to a page.
			const addMask, addImmediate = 0xffc00000, 0x91000000
			f := v.function(v.old, "main.failInLoop")
			for at := f.Start; at < f.End; at += 4 {
				if v.old.Number(at, 4)&addMask == addImmediate {
					copy(v.new.Rest(addr.In(v.m.Exact(at))), v.old.BytesAt(at, 4))
				}
			}
		}})
	try("cgo", variant{cgo: true}, "cgo",
		damage{"foreign code", "became", func(v victim) { v.new.Rest(v.old.Entry)[1] ^= 1 }},
		damage{"lost forwarder", "the old entry does not jump", func(v victim) { v.new.Rest(v.old.Symbols.Lookup("crosscall2").Value)[0] = 0xcc }})
}

func TestVerifyWantsProbesUnsafe(t *testing.T) {
	t.Parallel()
	original := variant{}.build(t, "assembly")
	expectFound(t, original, gobolt.Instrumented(t, original), damage{"safe probe", "may be preempted", func(v victim) {
		hadNone := map[addr.In]bool{}
		for f := range v.old.Fragments() {
			hadNone[addr.In(v.m.Entry(f.Entry))] = f.Record.ValuesOffset(pclntab.UnsafePoint) == 0
		}
		f := v.first(v.new, func(f gobinary.Fragment) bool {
			return hadNone[f.Entry] && f.Record.ValuesOffset(pclntab.UnsafePoint) != 0
		})
		f.Record.SetValuesOffset(pclntab.UnsafePoint, 0)
	}})
}
