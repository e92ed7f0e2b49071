package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// shared is the suite of all tests, with gobolt built once.
var shared = suite{seed: 1}

func TestMain(m *testing.M) {
	scratch, err := os.MkdirTemp("", "gobolt-programs")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(scratch)
	shared.scratch = scratch
	if err := shared.setUp(context.Background()); err != nil {
		log.Panic(err)
	}
	m.Run()
}

func TestPrograms(t *testing.T) {
	programs, err := readPrograms("workloads", nil)
	if err != nil {
		t.Fatal(err)
	}
	installed := strings.Fields(string(harness.ReadFile(t, "../packages.txt")))
	for _, p := range programs {
		if !p.inCI {
			continue
		}
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			if len(p.conda) > 0 || slices.ContainsFunc(p.debian, func(name string) bool { return !slices.Contains(installed, name) }) {
				t.Fatalf("CI has only the packages of tests/packages.txt, not all of %q", slices.Concat(p.debian, p.conda))
			}
			trial := startTrial(t, p)
			for _, m := range allModes {
				t.Run(string(m), func(t *testing.T) {
					if _, err := trial.try(t.Context(), m); err != nil {
						t.Error(err)
					}
				})
			}
		})
	}
}

// A stand-in for gobolt writes what must not pass, and says that all went well.
func TestBadRewritesFail(t *testing.T) {
	t.Parallel()
	programs, err := readPrograms("workloads", []string{"sqlite"})
	if err != nil {
		t.Fatal(err)
	}
	p := programs[0]
	p.patterns, p.leastMoved = []string{"$LIB/libsqlite3.so.0"}, 0
	trial := startTrial(t, p)
	trial.gobolt = filepath.Join(t.TempDir(), "gobolt")
	for _, c := range []struct {
		mode       mode
		leastMoved uint64
		script     string
		want       string
	}{
		{shuffle, 0, `"$real" "$@" && : >"$out"`, "exit status 127"},
		{shuffle, 0, `"$real" "$@" && sed -i 's/%s constraint failed/%s constraint FAILED/' "$out"`, "but the original prints"},
		{shuffle, 0, `"$real" "$@" --skip-funcs '.*'`, "no moved code ran"},
		{shuffle, 75, `"$real" "$@" --skip-funcs 'sqlite3.*'`, "less than 75%"},
		{instrument, 0, `"$real" "$@" && cp "$2" "$out"`, "counted nothing"},
	} {
		preamble := fmt.Sprintf("#!/bin/bash\nreal=%s out=${*: -3:1}\n", shellWords(shared.gobolt))
		harness.WriteFile(t, trial.gobolt, []byte(preamble+c.script))
		trial.leastMoved = c.leastMoved
		if _, err := trial.try(t.Context(), c.mode); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.script, err, c.want)
		}
	}
}

// startTrial leaves the user's cache folder alone.
func startTrial(t *testing.T, p program) *trial {
	t.Helper()
	s := shared
	s.cache, s.scratch = t.TempDir(), t.TempDir()
	trial, err := s.start(t.Context(), p)
	if err != nil {
		t.Fatal(err)
	}
	return trial
}
