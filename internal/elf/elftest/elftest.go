// Package elftest builds small x86-64 ELF files for tests, without a compiler:
//
//	f := Program{Relocs: true, Text: Seq(
//		Func("_start", Call("answer"), Exit()),
//		Func("answer", Set(42), Ret()),
//	)}.Build(t)
//
// The files are complete enough to be lifted, rewritten and run.
package elftest

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
)

// Program describes a file. Its entry point is the function _start, if it has one.
type Program struct {
	// Text, ReadOnly and Data are the contents of .text, .rodata and .data. Each may be nil.
	Text, ReadOnly, Data Item

	PIE      bool // it may be loaded anywhere
	Library  bool // as PIE, but with no interpreter
	Kernel   bool // it lies where Linux does, and has the symbol _stext
	Relocs   bool // it keeps its static relocations, as with --emit-relocs
	Stripped bool // it has neither symbols nor static relocations
	Frames   bool // each Func has an entry in .eh_frame

	// Imports are functions of the C library. Each name is the label of a PLT entry.
	Imports []string
	// Init and InitArray name the functions of DT_INIT and .init_array.
	Init      string
	InitArray []string
	BuildID   []byte
}

// File is a built program, which is open until the test ends.
type File struct {
	*input.File
	Path   string
	labels map[string]addr.In
}

// Build links the program into the test's temporary folder, and opens it.
func (p Program) Build(t testing.TB) *File {
	t.Helper()
	data, labels, err := link(p)
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "program")
	if err := os.WriteFile(path, data, 0o755); err != nil {
		t.Fatal(err)
	}
	return &File{File: Open(t, path), Path: path, labels: labels}
}

// Addr returns the address of a label, which must exist. Every function, object and section has one of its name.
func (f *File) Addr(label string) addr.In {
	a, found := f.labels[label]
	if !found {
		panic("elftest: no label " + label)
	}
	return a
}

// LabelAt is the inverse of Addr. Of several labels it returns the last in the alphabet, so not a section's,
// and for none the address.
func (f *File) LabelAt(a addr.In) string {
	var found string
	for label, at := range f.labels {
		if at == a {
			found = max(found, label)
		}
	}
	return cmp.Or(found, a.String())
}

// Open opens a file until the test ends.
func Open(t testing.TB, path string) *input.File {
	t.Helper()
	f, err := input.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	return f
}

// Run runs a program and returns its exit status, which is -1 if a signal ended it.
func Run(t testing.TB, path string, env ...string) int {
	t.Helper()
	if runtime.GOARCH != "amd64" {
		t.Skip("the program is for x86-64")
	}
	cmd := exec.CommandContext(t.Context(), path)
	cmd.Env = append(os.Environ(), env...)
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatal(err)
	}
	return cmd.ProcessState.ExitCode()
}
