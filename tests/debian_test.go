package tests

import (
	"bytes"
	"debug/elf"
	"encoding/json"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/rewrite"
	"github.com/gobolt/gobolt/tests/internal/harness"
)

var withCompiler = flag.Bool("cc1plus", false, "TestDebian also rewrites gcc's cc1plus")

// TestDebian rewrites files as Debian ships them, with no relocations and no symbols.
func TestDebian(t *testing.T) {
	const lib = "/usr/lib/x86_64-linux-gnu/"
	files := []string{"/usr/bin/python3.11", "/usr/bin/perl", "/bin/bash", "/usr/bin/sqlite3",
		lib + "libsqlite3.so.0", lib + "libstdc++.so.6", lib + "libcrypto.so.3", lib + "libc.so.6"}
	if *withCompiler {
		files = append(files, strings.TrimSpace(harness.Must(t, "g++", "-print-prog-name=cc1plus").Stdout))
	}
	words := filepath.Join(t.TempDir(), "words")
	harness.Must(t, "g++", "-std=c++17", "-pthread", "testdata/debian/words.cc", "-o", words)
	script, err := filepath.Abs("testdata/debian/work.sh")
	if err != nil {
		t.Fatal(err)
	}

	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			work := debianWork{"env", "WORDS=" + words, script, filepath.Base(file)}
			want := work.results(t, file)
			check := func(t *testing.T, flags ...string) rewrite.Result {
				out := filepath.Join(t.TempDir(), filepath.Base(file))
				result := optimizeLarge(t, file, out, flags...)
				t.Logf("%d of %d code bytes moved", result.Bytes.Moved, result.Bytes.Total)
				expectNewCode(t, file, out, result)
				if got := work.results(t, out); got != want {
					t.Errorf("it prints\n%.2000s\nbut the original prints\n%.2000s", got, want)
				}
				return result
			}
			t.Run("shuffle", func(t *testing.T) {
				if result := check(t, "--shuffle", "1"); result.Bytes.Moved < result.Bytes.Total*3/4 {
					t.Errorf("too little moved: %+v", result.Reasons)
				}
			})
			t.Run("train", func(t *testing.T) {
				if pages := check(t, "--train", work.training()).Profile.HotPages; pages.After >= pages.Before {
					t.Errorf("the code that ran was not gathered: hot pages %+v", pages)
				}
			})
		})
	}
}

// debianWork is the start of a command line for testdata/debian/work.sh.
type debianWork []string

func (w debianWork) training() string {
	var command strings.Builder
	for _, word := range w {
		fmt.Fprintf(&command, "'%s' ", strings.ReplaceAll(word, "'", `'\''`))
	}
	return command.String() + "train {}"
}

// results has a file do all of the work, and returns what that printed.
func (w debianWork) results(t *testing.T, file string) string {
	t.Helper()
	command := harness.Command{Args: slices.Concat(w, []string{"all", file})}
	isLibrary, logs := strings.Contains(filepath.Base(file), ".so"), t.TempDir()
	if isLibrary {
		command.Env = []string{"LD_LIBRARY_PATH=" + filepath.Dir(file), "LD_DEBUG=libs", "LD_DEBUG_OUTPUT=" + filepath.Join(logs, "loader")}
	}
	outcome := command.Run(t)
	if outcome.Exit != 0 || outcome.Stdout == "" {
		t.Fatalf("%s: %v", file, outcome)
	}
	// The loader passes over a library that it dislikes, and takes the system's.
	if isLibrary && harness.Try(t, "grep", "-rqF", "calling init: "+file, logs).Exit != 0 {
		t.Fatalf("%s was never loaded", file)
	}
	return outcome.Stdout
}

// optimizeLarge is gobolt.Optimize with time for a compiler and its training.
func optimizeLarge(t *testing.T, in, out string, flags ...string) (result rewrite.Result) {
	t.Helper()
	outcome := harness.Must(t, slices.Concat([]string{string(gobolt), "optimize", in, "-o", out, "--stats", "-"}, flags)...)
	if err := json.Unmarshal([]byte(outcome.Stdout), &result); err != nil {
		t.Fatalf("--stats: %v", err)
	}
	return result
}

// expectNewCode looks in the files for what the figures claim: copies of the code, and old entries that have changed.
func expectNewCode(t *testing.T, original, rewritten string, claimed rewrite.Result) {
	t.Helper()
	parse := func(path string) (_ harness.ELF, codeSize uint64) {
		file, err := elf.NewFile(bytes.NewReader(harness.ReadFile(t, path)))
		if err != nil {
			t.Fatal(err)
		}
		for _, segment := range file.Progs {
			if segment.Type == elf.PT_LOAD && segment.Flags&elf.PF_X != 0 {
				codeSize += segment.Filesz
			}
		}
		return harness.ELF{File: file}, codeSize
	}
	in, oldSize := parse(original)
	out, newSize := parse(rewritten)
	before := in.Contents(t, ".text")
	var changed uint64
	for i, after := range out.At(t, in.Section(".text").Addr, uint64(len(before))) {
		if before[i] != after {
			changed++
		}
	}
	if claimed.Functions.Moved == 0 || changed < claimed.Functions.Moved || newSize < oldSize+claimed.Bytes.Moved/2 {
		t.Errorf("%d functions are said to have moved, but %d old bytes changed, and the code went from %d to %d bytes",
			claimed.Functions.Moved, changed, oldSize, newSize)
	}
}
