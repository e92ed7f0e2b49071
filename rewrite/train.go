package rewrite

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/profile/counters"
	"github.com/gobolt/gobolt/internal/tool/train"
)

// Workload is a run of the input that is typical of its use.
type Workload struct {
	// Command is for /bin/sh. It runs the input by its path or as {}; for a library, it
	// runs any program that loads it. It must exit with 0.
	Command string
	// The command's standard files. Nil stands for the null device.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// StepTraining is the Step that Train reports while the workload runs. It
// comes between the steps of instrumenting and those of optimizing.
const StepTraining = "training"

// Train runs a workload on a temporary instrumented copy of opts.Input, and then does as
// Optimize does, by the counts of that run and of any opts.Profiles.
func Train(ctx context.Context, opts Options, workload Workload) (*Result, error) {
	if workload.Command == "" {
		return nil, errors.New("the workload has no command")
	}
	if err := opts.checkBeforeTraining(); err != nil {
		return nil, err
	}
	session, err := train.Prepare(opts.Input, workload.Command)
	if err != nil {
		return nil, err
	}
	defer session.Close()

	_, err = Instrument(ctx, InstrumentOptions{
		Input: opts.Input, DebugFile: opts.DebugFile, DebugDirs: opts.DebugDirs, Output: session.Copy, ProfileFile: session.Profile,
		SkipFuncs: opts.SkipFuncs, OnlyFuncs: opts.OnlyFuncs, Threads: opts.Threads, Progress: opts.Progress,
	})
	if err != nil {
		return nil, err
	}
	if opts.Progress != nil {
		opts.Progress(Progress{Step: StepTraining, Total: 1})
	}
	stopWatching := counters.Watch(session.Profile)
	err = session.Run(ctx, train.Streams{In: workload.Stdin, Out: workload.Stdout, Err: workload.Stderr})
	timeline := stopWatching()
	if err != nil {
		return nil, err
	}
	opts.Profiles = append(slices.Clip(opts.Profiles), session.Profile)
	return optimizeByPhases(ctx, opts, timeline.Phases())
}

// checkBeforeTraining finds the bad paths that would otherwise waste a long run.
func (opts *Options) checkBeforeTraining() error {
	if err := checkPaths(opts.Input, opts.DebugFile, opts.Output, opts.Profiles); err != nil {
		return err
	}
	for _, profile := range opts.Profiles {
		if _, err := os.Stat(profile); err != nil {
			return err
		}
	}
	if opts.Report != "" {
		if err := opts.checkReport(); err != nil {
			return err
		}
		if err := atomicfile.CheckWritable(opts.Report); err != nil {
			return err
		}
	}
	return atomicfile.CheckWritable(opts.Output)
}
