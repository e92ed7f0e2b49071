package load_test

import (
	"debug/elf"
	"strings"
	"testing"

	. "github.com/gobolt/gobolt/internal/elf/elftest"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/load"
	. "github.com/gobolt/gobolt/internal/load/loadtest"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
)

var small = Seq(Func("_start", Call("f"), Exit()), Func("f", Work(4), Ret()))

func TestWhatEachTargetAllows(t *testing.T) {
	user := program.Constraints{MayGrow: true, MayKeepOldCopies: true, MayReuseText: true, MayPad: true, HasStartUp: true, ProbesMayCall: true}
	userWithoutRelocs := user
	userWithoutRelocs.NoRelocs = true
	kernel := program.Constraints{Validated: true, FunctionAlign: 16, TracesByName: true}
	kernelWithoutRelocs := kernel
	kernelWithoutRelocs.NoRelocs = true
	kernelWithoutRelocs.FixedEntries = true

	for name, c := range map[string]struct {
		program Program
		want    program.Constraints
	}{
		"program":                     {Program{Relocs: true}, user},
		"library":                     {Program{Relocs: true, Library: true}, user},
		"program without relocations": {Program{PIE: true}, userWithoutRelocs},
		"stripped program":            {Program{Stripped: true, Frames: true}, userWithoutRelocs},
		"kernel":                      {Program{Kernel: true, Relocs: true}, kernel},
		"kernel without relocations":  {Program{Kernel: true}, kernelWithoutRelocs},
	} {
		t.Run(name, func(t *testing.T) {
			c.program.Text = small
			l := Lift(t, c.program)
			got := l.Program.Constraints
			got.CopiesFrom = 0 // an address, and no matter of the kind
			if got != c.want {
				t.Errorf("the constraints are\n%+v, want\n%+v", got, c.want)
			}
			if isKernel := l.Kernel != nil; isKernel != c.program.Kernel {
				t.Errorf("it is taken for a kernel: %t", isKernel)
			}
		})
	}
}

func TestFilesThatAreRefused(t *testing.T) {
	rename := func(name string) func(*input.File) { return func(f *input.File) { f.Section(".data").Name = name } }
	for want, change := range map[string]func(*input.File){
		"is an object file":              func(f *input.File) { f.Type = elf.ET_REL },
		"is of type ET_CORE":             func(f *input.File) { f.Type = elf.ET_CORE },
		"has no section headers":         func(f *input.File) { f.Sections = nil },
		"has no code in a section .text": func(f *input.File) { f.Section(".text").Flags = elf.SHF_ALLOC },
		"has no loadable segment":        func(f *input.File) { f.Segments = nil },
		"is a Go program that does not":  rename(".gopclntab"),
		"is instrumented":                rename(load.CountersSection),
	} {
		t.Run(want, func(t *testing.T) {
			f := Program{Relocs: true, Text: small}.Build(t)
			change(f.File)
			_, err := load.Program(parallel.NewPool(t.Context(), 1), f.File, load.Options{})
			if err == nil || !strings.HasPrefix(err.Error(), want) {
				t.Errorf("the error is %v", err)
			}
		})
	}
}

func TestACallerMayPinCodeAndSeesTheTreatment(t *testing.T) {
	f := Program{Relocs: true, Text: small}.Build(t)
	var got program.Verdict
	_, err := load.Program(parallel.NewPool(t.Context(), 1), f.File, load.Options{
		Before: func(d *program.Draft) { d.Pin(f.Addr("f"), reason.Skipped) },
		After:  func(d *program.Draft) { got = d.FragmentAt(f.Addr("f")).Func.Verdict },
	})
	if want := (program.Verdict{Treatment: program.Pinned, Reason: reason.Skipped}); err != nil || got != want {
		t.Errorf("f is %v, with the error %v; want %v", got, err, want)
	}
}

func TestOnlyRelocationsMakePointers(t *testing.T) {
	l := Lift(t, Program{Relocs: true, Text: small, Data: Seq(Number("f"), Label("pointer"), Pointer("f"), Pointer("pointer"))})
	if len(l.Pointers) != 1 || l.Pointers[0].At != l.Addr("pointer") || l.Pointers[0].Target != l.Addr("f") {
		t.Errorf("the pointers to code are %+v, want only that at %s", l.Pointers, l.Addr("pointer"))
	}
}
