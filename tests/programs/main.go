// Programs rewrites installed programs and their libraries in every mode, runs a
// workload on each result, and compares what it prints with the original's. It
// installs what is missing, and prints a table in Markdown.
//
//	go run ./tests/programs [-gobolt FILE] [-mode MODE] [-seed N] [-keep DIR] [NAME...]
//
// The exit status is 1 if any program failed. docs/real-programs.md says more.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

func main() {
	log.SetFlags(log.Ltime)
	s := suite{modes: allModes}
	flag.StringVar(&s.gobolt, "gobolt", "", "the `file` of the gobolt to try (default: one built from this tree)")
	flag.StringVar(&s.scratch, "keep", "", "leave the rewritten files in this `folder`")
	flag.Uint64Var(&s.seed, "seed", 1, "the seed of each shuffle")
	flag.Func("mode", "try only this `mode`: shuffle, instrument or train", func(name string) error {
		if !slices.Contains(allModes, mode(name)) {
			return errors.New("no such mode")
		}
		s.modes = []mode{mode(name)}
		return nil
	})
	flag.Parse()
	s.keep = s.scratch != ""
	if err := runSuite(s, flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func runSuite(s suite, names []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if !s.keep {
		scratch, err := os.MkdirTemp("", "gobolt-programs")
		if err != nil {
			return err
		}
		defer os.RemoveAll(scratch)
		s.scratch = scratch
	}
	if err := s.setUp(ctx); err != nil {
		return err
	}
	programs, err := readPrograms(filepath.Join(s.source, "workloads"), names)
	if err != nil {
		return err
	}

	fmt.Println(tableHead)
	var failed []string
	for _, p := range programs {
		r := s.tryProgram(ctx, p)
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		fmt.Println(r)
		if len(r.failed) > 0 {
			failed = append(failed, p.name)
		}
	}
	if len(failed) > 0 {
		return fmt.Errorf("%d of %d programs failed: %s", len(failed), len(programs), strings.Join(failed, " "))
	}
	return nil
}

// setUp finds the suite's folders, and builds gobolt unless one was given.
func (s *suite) setUp(ctx context.Context) error {
	source, err := run(ctx, os.Environ(), "go", "list", "-f", "{{.Dir}}", "github.com/gobolt/gobolt/tests/programs")
	if err != nil {
		return err
	}
	s.source = strings.TrimSpace(source)
	s.cache, err = os.UserCacheDir()
	if err != nil {
		return err
	}
	// Workloads change their folder, and an instrumented file must still find its profile.
	s.scratch, err = filepath.Abs(s.scratch)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(s.scratch, 0o755); err != nil {
		return err
	}
	if s.gobolt != "" {
		return nil
	}
	built, err := harness.BuildGobolt(s.scratch)
	s.gobolt = string(built)
	return err
}

// tryProgram logs each failure as it comes.
func (s suite) tryProgram(ctx context.Context, p program) row {
	r := row{program: p, sampled: map[mode]samples{}}
	fail := func(step string, err error) {
		log.Printf("%s, %s: %v", p.name, step, err)
		r.failed = append(r.failed, step)
	}
	if err := s.install(ctx, p); err != nil {
		fail("installation", err)
		return r
	}
	t, err := s.start(ctx, p)
	if err != nil {
		fail("original", err)
		return r
	}
	r.originals = t.originals
	for _, m := range s.modes {
		r.sampled[m], err = t.try(ctx, m)
		if err != nil {
			fail(string(m), err)
		}
	}
	return r
}
