package emit_test

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/gobolt/gobolt/emit"
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	. "github.com/gobolt/gobolt/internal/elf/elftest"
	"github.com/gobolt/gobolt/internal/elf/output"
	. "github.com/gobolt/gobolt/internal/load/loadtest"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table"
	"github.com/gobolt/gobolt/passes"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// emitted is a program whose code is in its new place.
type emitted struct {
	*Lifted
	plan     *program.Plan
	warnings []string
	m        *addrmap.Map
	img      *output.Image
}

func emitCode(t *testing.T, l *Lifted, counts *program.Counts, config passes.Config, limits ...table.Limited) *emitted {
	t.Helper()
	e := &emitted{Lifted: l}
	assembler := emit.NewAssembler(l.Program)
	config.Size = assembler.EntrySize
	wanted, err := passes.Run(l.Pool, l.Program, counts, config)
	check(t, err)
	e.plan, e.warnings, err = emit.TrimToBudget(l.Pool, wanted, assembler, limits)
	check(t, err)
	e.img, err = output.New(l.File.File, l.Program.Arch.PageSize())
	check(t, err)
	t.Cleanup(e.img.Close)
	placement, err := emit.Place(l.Pool, e.plan, assembler, e.img)
	check(t, err)
	check(t, placement.WriteCode(l.Pool, l.Pointers, e.img))
	e.m = placement.Map
	return e
}

func (e *emitted) newAddr(label string) addr.Out { return e.m.Entry(e.Addr(label)) }

func (e *emitted) bytesAt(a addr.Out, n int) []byte {
	return e.img.Bytes(addr.OutRange{Start: a, End: a + addr.Out(n)})
}

// targetOf returns where the call or long jump at a leads.
func (e *emitted) targetOf(a addr.Out) addr.Out {
	return a + 5 + addr.Out(int32(binary.LittleEndian.Uint32(e.bytesAt(a+1, 4))))
}

func TestJumpsAreMadeAnew(t *testing.T) {
	for name, c := range map[string]struct {
		body   Item
		config passes.Config
		want   []byte
	}{
		"a long branch shrinks": {
			Seq(Branch(Equal, "end"), Work(1), Label("end"), Ret()), passes.Config{},
			[]byte{0x74, 2, 0xff, 0xc1, 0xc3}},
		"a jump to the next block goes": {
			Seq(Work(1), Jump("end"), Label("end"), Ret()), passes.Config{},
			[]byte{0xff, 0xc1, 0xc3}},
		"a branch is inverted, and a fall becomes a jump": {
			Seq(Branch(Equal, "end"), Work(1), Label("end"), Ret()), passes.Config{ReverseBlocks: true},
			[]byte{0x75, 1, 0xc3, 0xff, 0xc1, 0xeb, 0xfb}},
		"a branch over 126 bytes is short": {
			Seq(Branch(Equal, "end"), Work(63), Label("end"), Ret()), passes.Config{},
			[]byte{0x74, 126}},
		"a branch over 128 bytes is long": {
			Seq(Branch(Equal, "end"), Work(64), Label("end"), Ret()), passes.Config{},
			[]byte{0x0f, 0x84, 128, 0, 0, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			l := Lift(t, Program{Relocs: true, Text: Func("f", c.body)})
			c.config.MoveAll = true
			e := emitCode(t, l, l.Counts(), c.config)
			if got := e.bytesAt(e.newAddr("f"), len(c.want)); !bytes.Equal(got, c.want) {
				t.Errorf("the code is % x, want % x", got, c.want)
			}
		})
	}
}

func callerAndCallee(relocs bool) Program {
	return Program{Relocs: relocs, Frames: true, Data: Object("hook", Pointer("f")), Text: Seq(
		Func("stays", Call("f"), Ret()),
		Func("f", Call("g"), Work(1), Ret()),
		Func("g", Ret()))}
}

func TestAllThatNamesMovedCodeFollowsIt(t *testing.T) {
	l := Lift(t, callerAndCallee(true))
	e := emitCode(t, l, l.Counts(Ran(1, "f")), passes.Config{})
	moved := e.newAddr("f")
	if got := e.img.SectionAt(moved).Name; got != ".text.gobolt" {
		t.Errorf("f is in %s", got)
	}
	if got := e.targetOf(e.newAddr("stays")); got != moved {
		t.Errorf("the call of f leads to %s, want %s", got, moved)
	}
	if got, want := e.targetOf(moved), l.Addr("g").Unmoved(); got != want {
		t.Errorf("the call in f leads to %s, want %s", got, want)
	}
	if got := addr.Out(binary.LittleEndian.Uint64(e.bytesAt(l.Addr("hook").Unmoved(), 8))); got != moved {
		t.Errorf("the pointer to f is %s, want %s", got, moved)
	}
	if got := e.bytesAt(l.Addr("f").Unmoved(), 8); !bytes.Equal(got, bytes.Repeat([]byte{0xcc}, 8)) {
		t.Errorf("the old code is % x, want traps", got)
	}
}

func TestWithoutRelocationsTheOldEntryLeadsToTheNew(t *testing.T) {
	l := Lift(t, callerAndCallee(false))
	e := emitCode(t, l, l.Counts(Ran(1, "f")), passes.Config{})
	old := l.Addr("f").Unmoved()
	if got := e.bytesAt(old, 8); got[0] != 0xe9 || e.targetOf(old) != e.newAddr("f") || !bytes.Equal(got[5:], []byte{0xff, 0xc1, 0xc3}) {
		t.Errorf("the old code is % x, want a jump to %s and then the rest as it was", got, e.newAddr("f"))
	}
	if got := addr.Out(binary.LittleEndian.Uint64(e.bytesAt(l.Addr("hook").Unmoved(), 8))); got != old {
		t.Errorf("the word that may be a pointer is %s, want %s as before", got, old)
	}
}

func TestWhereHotAndColdCodeGo(t *testing.T) {
	text := Seq(Func("f", Branch(Equal, "rare"), Label("done"), Ret(), Label("rare"), Work(20), Ret()),
		Align(128), Func("idle", Work(100), Ret()))
	for name, c := range map[string]struct {
		program   Program
		reuse     bool
		hot, cold string
	}{
		"new sections":             {Program{Relocs: true}, false, ".text.gobolt", ".text.gobolt.cold"},
		"the old text":             {Program{Relocs: true}, true, ".text", ".text"},
		"a file that may not grow": {Program{Relocs: true, Kernel: true}, false, ".text", ".text"},
	} {
		t.Run(name, func(t *testing.T) {
			c.program.Text = Seq(text, Align(64))
			l := Lift(t, c.program)
			e := emitCode(t, l, l.Counts(Ran(1, "f", "done")), passes.Config{Split: true, Reuse: c.reuse, ReuseAlways: c.reuse})
			hot, cold := e.img.SectionAt(e.newAddr("f")).Name, e.img.SectionAt(e.newAddr("rare")).Name
			if hot != c.hot || cold != c.cold || len(e.warnings) > 0 {
				t.Errorf("they are in %s and %s, with the warnings %q; want %s and %s", hot, cold, e.warnings, c.hot, c.cold)
			}
		})
	}
}

func TestRigidCodeKeepsItsPlaceInTheCacheLine(t *testing.T) {
	l := Lift(t, Program{Relocs: true, Text: Seq(Func("f", Ret()), Func("rigid", Work(1), Bytes(0xe2, 0xfc), Ret()))}) // loop has no long form
	e := emitCode(t, l, l.Counts(Ran(1, "rigid")), passes.Config{})
	if got := e.newAddr("rigid"); got%64 != 16 || got == l.Addr("rigid").Unmoved() {
		t.Errorf("it went from %s to %s", l.Addr("rigid"), got)
	}
}
