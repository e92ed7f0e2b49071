// Sweep shuffles and verifies every x86-64 program and library that dpkg lists
// as installed, or else the files that it is given, and prints the counts as
// Markdown. It runs none of them, and deletes each output once it is verified.
//
//	go run ./tests/sweep [-workers N] [-seed N] [FILE...]
//
// Each file's outcome is logged as it comes. The exit status is 1 after any
// crash or mismatch.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

func main() {
	log.SetFlags(log.Ltime)
	var s sweep
	flag.StringVar(&s.gobolt, "gobolt", "", "the `command` to try (default: one built from this tree)")
	flag.IntVar(&s.workers, "workers", 2, "how many files are worked on at once")
	flag.Uint64Var(&s.seed, "seed", 1, "the seed of each shuffle")
	flag.DurationVar(&s.limit, "limit", 10*time.Minute, "how long one file may take before it counts as a crash")
	flag.Parse()
	if s.workers < 1 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(s, flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func run(s sweep, paths []string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if len(paths) == 0 {
		paths, err = installedBinaries()
		if err != nil {
			return err
		}
	}
	s.scratch, err = os.MkdirTemp("", "gobolt-sweep")
	if err != nil {
		return err
	}
	defer os.RemoveAll(s.scratch)
	if s.gobolt == "" {
		built, err := harness.BuildGobolt(s.scratch)
		if err != nil {
			return err
		}
		s.gobolt = string(built)
	}

	outcomes := s.tryAll(ctx, paths)
	fmt.Print(report(outcomes))
	switch {
	case len(outcomes) < len(paths):
		return fmt.Errorf("interrupted after %d of %d files", len(outcomes), len(paths))
	case count(outcomes, crashed)+count(outcomes, mismatched) > 0:
		return errors.New("there were crashes or mismatches")
	}
	return nil
}

// tryAll returns the outcomes of the files that were done before ctx ended.
func (s sweep) tryAll(ctx context.Context, paths []string) []outcome {
	queue, done := make(chan string, len(paths)), make(chan outcome)
	for _, path := range paths {
		queue <- path
	}
	close(queue)
	var workers sync.WaitGroup
	for worker := range s.workers {
		workers.Go(func() {
			for path := range queue {
				o := s.try(ctx, path, worker)
				if ctx.Err() != nil {
					return
				}
				done <- o
			}
		})
	}
	go func() {
		workers.Wait()
		close(done)
	}()
	var outcomes []outcome
	for o := range done {
		outcomes = append(outcomes, o)
		log.Printf("%d/%d %s %q %q", len(outcomes), len(paths), o.verdict, o.path, o.message)
	}
	return outcomes
}
