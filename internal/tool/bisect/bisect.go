// Package bisect finds the functions whose rewriting makes a user's test fail.
package bisect

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"slices"

	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/internal/tool/train"
)

// maxFaults ends a search in which the test objects to nearly any change.
const maxFaults = 64

// Options says what Run does.
type Options struct {
	Input, DebugFile string
	DebugDirs        []string
	Threads          int
	// Rewrite makes the rewrite that breaks the test, but leaves out the functions that the patterns match.
	Rewrite func(output string, skip []string) error
	// Test is a shell command, which finds the file to try in the input's place, or as {}.
	Test string
	// Log takes what the test prints when it runs on the input.
	Log io.Writer
	// Tried is called after each run on a rewrite, and Found with the names of each smallest failing set. Either may be nil.
	Tried func(rewritten int, failed bool)
	Found func(names []string)
}

type search struct {
	Options
	ctx      context.Context
	session  *train.Session
	suspects []suspect
}

// Run returns patterns for SkipFuncs, with which added the test was seen to pass.
func Run(ctx context.Context, opts Options) ([]string, error) {
	s := &search{Options: opts, ctx: ctx}
	var err error
	s.suspects, err = listSuspects(ctx, &opts)
	if err != nil {
		return nil, err
	}
	s.session, err = train.PrepareTest(opts.Input, opts.Test)
	if err != nil {
		return nil, err
	}
	defer s.session.Close()
	if err := s.checkPremises(); err != nil {
		return nil, err
	}
	return s.findFaults()
}

func (s *search) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", s.Input, fmt.Errorf(format, args...))
}

func (s *search) checkPremises() error {
	if err := s.session.CopyInput(); err != nil {
		return err
	}
	if err := s.session.Try(s.ctx, train.Streams{Out: s.Log, Err: s.Log}); err != nil {
		return s.errorf("the test fails on a copy of the input itself (%w); it must exit with 0 there", err)
	}
	failed, err := s.failsSkipping(nil, len(s.suspects))
	if err != nil {
		return err
	}
	if !failed {
		return s.errorf("the test passes on the full rewrite, so there is nothing to find; give the %s of the rewrite that fails, and check the test: %s", hint.Options, s.session.Advice())
	}
	failed, err = s.failsRewriting(nil)
	if err != nil || !failed {
		return err
	}
	return s.errorf("the test fails even if every function is skipped, so no %s can help; it may depend on the file's bytes or headers, or fail by chance", hint.SkipFuncs)
}

// findFaults takes out one smallest failing set after another, until the rest passes.
func (s *search) findFaults() (patterns []string, err error) {
	left := make([]int, len(s.suspects))
	for i := range left {
		left[i] = i
	}
	for range maxFaults {
		fault, err := minimize(left, s.failsRewriting)
		if err != nil {
			return nil, err
		}
		// A test that fails by chance would have led anywhere.
		failed, err := s.failsRewriting(fault)
		if err != nil {
			return nil, err
		}
		if !failed || len(fault) == 0 {
			return nil, s.errorf("the test both passes and fails on the same rewrite; make it repeat its work until it fails reliably")
		}
		var names []string
		for _, i := range fault {
			names = append(names, s.suspects[i].name)
			patterns = append(patterns, regexp.QuoteMeta(s.suspects[i].name))
		}
		if s.Found != nil {
			s.Found(names)
		}
		left = slices.DeleteFunc(slices.Clone(left), func(i int) bool { return slices.Contains(fault, i) })
		failed, err = s.failsSkipping(patterns, len(left))
		if err != nil || !failed {
			return patterns, err
		}
	}
	return nil, s.errorf("the test still fails after %d faults were taken out; it may object to any change of the code", maxFaults)
}

func (s *search) failsRewriting(chosen []int) (bool, error) {
	isChosen := make([]bool, len(s.suspects))
	for _, i := range chosen {
		isChosen[i] = true
	}
	var others []string
	for i, suspect := range s.suspects {
		if !isChosen[i] {
			others = append(others, suspect.byAddress)
		}
	}
	return s.failsSkipping(others, len(chosen))
}

func (s *search) failsSkipping(patterns []string, rewritten int) (bool, error) {
	if err := s.Rewrite(s.session.Copy, patterns); err != nil {
		return false, err
	}
	err := s.session.Try(s.ctx, train.Streams{})
	_, failed := errors.AsType[*exec.ExitError](err)
	if err != nil && !failed {
		return false, s.errorf("running the test: %w", err)
	}
	if s.Tried != nil {
		s.Tried(rewritten, failed)
	}
	return failed, nil
}
