package rewrite

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/counters"
	"github.com/gobolt/gobolt/internal/tool/train"
)

// Workload is a run of the input that is typical of its use. No process of it is left when it ends.
type Workload struct {
	// Command is for /bin/sh. It runs the input by its path or as {}; for a library, it
	// runs any program that loads it. It must exit with 0.
	Command string
	// Load, if set, makes Command a server. Load then gives it its work, and the server is stopped afterwards.
	Load string
	// Ready, if set, is repeated before Load until it succeeds. What was counted until then is dropped.
	Ready string
	// Timeout bounds a run. If it is 0, a server has two minutes to get ready and an hour in all, and other commands have no bound.
	Timeout time.Duration
	// AllowFailure takes the counts although a command exits with an error.
	AllowFailure bool
	// SaveProfile, if set, is a file that gets the counts, in gobolt's format unless its name says otherwise.
	// For OptimizeAll it is a folder.
	SaveProfile string
	// The command's standard files. Nil stands for the null device.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// StepTraining is the Step that Train reports while the workload runs. It
// comes between the steps of instrumenting and those of optimizing.
const StepTraining = "training"

func (w *Workload) check() error {
	switch {
	case w.Command == "":
		return errors.New("the workload has no command")
	case w.Ready != "" && w.Load == "":
		return errors.New("the workload waits for a server, but has no load for it")
	}
	return nil
}

// training is what is learnt from one run of a workload.
type training struct {
	warnings []string
	// watches end the watching of each profile.
	watches map[string]func() *counters.Timeline
}

// runOptions has the run count into the profiles, and tell t.
func (t *training) runOptions(w *Workload, profiles ...string) train.RunOptions {
	opts := train.RunOptions{Streams: train.Streams{In: w.Stdin, Out: w.Stdout, Err: w.Stderr}, Load: w.Load, Ready: w.Ready, Timeout: w.Timeout}
	if w.AllowFailure {
		opts.Failed = func(err error) { t.warnings = append(t.warnings, err.Error()) }
	}
	t.watches = map[string]func() *counters.Timeline{}
	opts.Begin = func() error {
		for _, path := range profiles {
			if w.Ready != "" && counters.IsAt(path) {
				if err := ResetProfile(path); err != nil {
					return err
				}
			}
			t.watches[path] = counters.Watch(path)
		}
		return nil
	}
	return opts
}

// end returns how each profile grew.
func (t *training) end() map[string]*counters.Timeline {
	timelines := map[string]*counters.Timeline{}
	for path, stop := range t.watches {
		timelines[path] = stop()
	}
	return timelines
}

// Train runs a workload on a temporary instrumented copy of opts.Input, and then does as
// Optimize does, by the counts of that run and of any opts.Profiles.
func Train(ctx context.Context, opts Options, workload Workload) (*Result, error) {
	if err := opts.checkBeforeTraining(workload.SaveProfile); err != nil {
		return nil, err
	}
	counted, err := countWorkload(ctx, &opts, &workload)
	if err != nil {
		return nil, err
	}
	defer counted.Close()

	saved, err := savedProfile(ctx, &opts, counted.Profile, workload.SaveProfile)
	if err != nil {
		return nil, err
	}
	finish := opts.Finish
	opts.Finish = func(result *Result) (files []File, err error) {
		result.Warnings = append(result.Warnings, counted.warnings...)
		if finish != nil {
			files, err = finish(result)
		}
		return append(files, saved...), err
	}
	opts.Profiles = append(slices.Clip(opts.Profiles), counted.Profile)
	return optimizeByPhases(ctx, opts, counted.phases)
}

// countedRun is a session whose workload has run.
type countedRun struct {
	*train.Session
	phases   []profile.Phase
	warnings []string
}

func countWorkload(ctx context.Context, opts *Options, workload *Workload) (_ *countedRun, err error) {
	if err := workload.check(); err != nil {
		return nil, err
	}
	session, err := train.Prepare(opts.Input, workload.Command)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			session.Close()
		}
	}()
	if _, err := Instrument(ctx, opts.instrumenting(session.Copy, session.Profile)); err != nil {
		return nil, err
	}
	tell(opts.Progress, StepTraining, 0, 1)
	var t training
	err = session.Run(ctx, t.runOptions(workload, session.Profile))
	timeline := t.end()[session.Profile]
	if err != nil {
		return nil, err
	}
	return &countedRun{session, timeline.Phases(), t.warnings}, nil
}

// instrumenting returns the options for a copy that counts what these would rewrite.
func (opts *Options) instrumenting(output, profile string) InstrumentOptions {
	return InstrumentOptions{
		Input: opts.Input, DebugFile: opts.DebugFile, DebugDirs: opts.DebugDirs, Output: output, ProfileFile: profile,
		SkipFuncs: opts.SkipFuncs, OnlyFuncs: opts.OnlyFuncs, Threads: opts.Threads, Progress: opts.Progress,
	}
}

// savedProfile returns the file that keeps a run's counts at path, or none if that is empty.
func savedProfile(ctx context.Context, opts *Options, counts, path string) ([]File, error) {
	if path == "" {
		return nil, nil
	}
	var data bytes.Buffer
	out := ProfileOutput{Writer: &data, Format: cmp.Or(ProfileOutput{Path: path}.statedFormat(), FormatGobolt)}
	_, err := ConvertProfiles(ctx, ConvertOptions{Input: opts.Input, DebugFile: opts.DebugFile, DebugDirs: opts.DebugDirs, Profiles: []string{counts},
		Outputs: []ProfileOutput{out}, Threads: opts.Threads})
	return []File{{Path: path, Data: data.Bytes()}}, err
}

// checkBeforeTraining finds the bad paths that would otherwise waste a long run.
func (opts *Options) checkBeforeTraining(saveProfile string) error {
	if err := checkPaths(opts.Input, opts.DebugFile, opts.Output, opts.Profiles); err != nil {
		return err
	}
	for _, profile := range opts.Profiles {
		if _, err := os.Stat(profile); err != nil {
			return err
		}
	}
	if err := opts.checkReportAhead(); err != nil {
		return err
	}
	if saveProfile != "" {
		saved := ProfileOutput{Path: saveProfile}
		others := append([]string{opts.Input, opts.Output, opts.DebugFile, opts.DebugOut, opts.Report}, opts.Profiles...)
		if i := slices.IndexFunc(others, saved.overwrites); i >= 0 {
			return overwriteError{fmt.Errorf("saving the profile as %s would overwrite %s; name another file", saveProfile, others[i])}
		}
		if err := saved.Check(); err != nil {
			return err
		}
	}
	return atomicfile.CheckWritable(opts.Output)
}

// wasNeverLoaded tells by a run's profile, which starts empty, that no process loaded the copy.
func wasNeverLoaded(profile string) bool {
	info, err := os.Stat(profile)
	return err == nil && info.Size() == 0
}
