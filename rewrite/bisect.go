package rewrite

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/gobolt/gobolt/internal/tool/bisect"
)

// BisectOptions says how Bisect judges a rewrite.
type BisectOptions struct {
	// Test is a command for /bin/sh that exits with 0 if the file works. It finds
	// the file to try in the input's place, or as {}.
	Test string
	// Workload, if it has a Command, gives counts as it does in Train.
	Workload Workload
	// Log, if set, takes what the test prints on its first run, which is on the unchanged input.
	Log io.Writer
	// Tried, if set, is called after each run on a rewrite of so many functions.
	Tried func(rewritten int, failed bool)
	// Found, if set, is called with each smallest set of functions whose rewriting fails the test.
	Found func(names []string)
}

// Bisect finds the functions whose rewriting by opts makes a test fail. It returns patterns:
// with those added to opts.SkipFuncs, the test was seen to pass.
// It leaves no file behind, so opts.Output, Report, Check and Finish are not used.
func Bisect(ctx context.Context, opts Options, search BisectOptions) (skipFuncs []string, err error) {
	if search.Test == "" {
		return nil, errors.New("bisecting needs a test command")
	}
	opts.Report = ""
	opts.Check = ""
	opts.Finish = nil
	if search.Workload.Command != "" {
		counted, err := countWorkload(ctx, &opts, &search.Workload)
		if err != nil {
			return nil, err
		}
		defer counted.Close()
		opts.Profiles = append(slices.Clip(opts.Profiles), counted.Profile)
	}
	return bisect.Run(ctx, bisect.Options{
		Input: opts.Input, DebugFile: opts.DebugFile, DebugDirs: opts.DebugDirs, Threads: opts.Threads,
		Test: search.Test, Log: search.Log, Tried: search.Tried, Found: search.Found,
		Rewrite: func(output string, skip []string) error {
			trial := opts
			trial.Output = output
			trial.SkipFuncs = slices.Concat(opts.SkipFuncs, skip)
			_, err := Optimize(ctx, trial)
			return err
		},
	})
}
