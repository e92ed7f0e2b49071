package rewrite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"syscall"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/internal/load"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/profile/convert"
	"github.com/gobolt/gobolt/internal/profile/counters"
	"github.com/gobolt/gobolt/internal/tool/coverage"
	"github.com/gobolt/gobolt/internal/tool/report"
	"github.com/gobolt/gobolt/internal/tool/train"
)

// CoverOptions says what Cover does.
type CoverOptions struct {
	// Inputs are the programs and libraries to count in. More than one take a mount namespace.
	Inputs []string
	// Workload runs them. It may fail whatever its AllowFailure says, and takes no SaveProfile.
	Workload Workload
	// Outputs each get a report of all inputs. One whose format is not stated gets lcov.
	Outputs []ProfileOutput
	// HTML, if set, is a file that gets a page with the annotated source.
	HTML string
	// Include, if it has any, and Exclude choose the source files. A pattern matches a whole path
	// or a folder above it, from the root or from any folder on; * stands for any text.
	Include, Exclude []string
	// The other fields are as in Options. DebugFile goes with one input only.
	DebugFile            string
	DebugDirs            []string
	SkipFuncs, OnlyFuncs []string
	Threads              int
	Progress             func(Progress)
}

// Cover runs a workload on temporary instrumented copies of the inputs, and tells what ran.
// A workload that fails is no error; see Coverage.ExitStatus.
func Cover(ctx context.Context, opts CoverOptions) (_ *Coverage, err error) {
	defer parallel.Recover(&err)
	opts.Outputs = slices.Clone(opts.Outputs)
	for i, out := range opts.Outputs {
		opts.Outputs[i].Format = cmp.Or(out.statedFormat(), FormatLcov)
	}
	if err := opts.check(); err != nil {
		return nil, err
	}
	c := &covering{CoverOptions: opts, result: new(Coverage)}
	defer c.close()
	run := c.runGroup
	if len(opts.Inputs) == 1 {
		run = c.runOne
	}
	if err := run(ctx); err != nil {
		return nil, err
	}
	for i, input := range opts.Inputs {
		if err := c.read(ctx, input, c.profiles[i]); err != nil {
			return nil, err
		}
	}
	c.result.describe(c.binaries)
	if err := c.write(); err != nil {
		return nil, err
	}
	return c.result, nil
}

// check finds the mistakes that would otherwise waste a long run.
func (opts *CoverOptions) check() error {
	switch {
	case len(opts.Inputs) == 0:
		return errors.New("coverage needs a program or library")
	case opts.DebugFile != "" && len(opts.Inputs) > 1:
		return errors.New(hint.DebugFile + " goes with one input; for several, name the folder of their debug files")
	case opts.Workload.SaveProfile != "":
		return errors.New("coverage saves no profile")
	}
	taken := slices.Clone(opts.Inputs)
	for i, input := range opts.Inputs {
		for _, earlier := range opts.Inputs[:i] {
			if atomicfile.Overwrites(input, earlier) {
				return fmt.Errorf("%s: is the same file as %s; name it once", input, earlier)
			}
		}
		taken = append(taken, debugPath(input, load.DebugSearch{File: opts.DebugFile, Roots: opts.DebugDirs}))
	}
	for _, out := range opts.Outputs {
		if i := slices.IndexFunc(taken, out.overwrites); i >= 0 {
			return overwriteError{fmt.Errorf("writing %s would overwrite %s; name another file", out.Path, taken[i])}
		}
		if out.report() == nil {
			return fmt.Errorf("%s: coverage is written as a report such as lcov, not as a profile; choose another name or format", cmp.Or(out.Path, "the output"))
		}
		if err := out.Check(); err != nil {
			return err
		}
		if out.Writer == nil {
			taken = append(taken, out.Path)
		}
	}
	return cmp.Or(opts.checkPage(taken), opts.Workload.check())
}

func (opts *CoverOptions) checkPage(taken []string) error {
	if opts.HTML == "" {
		return nil
	}
	for _, path := range taken {
		if atomicfile.Overwrites(opts.HTML, path) {
			return overwriteError{fmt.Errorf("writing %s would overwrite %s; name another file", opts.HTML, path)}
		}
	}
	return cmp.Or(report.CheckReplaceable(opts.HTML), atomicfile.CheckWritable(opts.HTML))
}

// covering is a run of Cover. Its lists are in the order of the inputs.
type covering struct {
	CoverOptions
	result   *Coverage
	profiles []string
	readings []*convert.Reading
	binaries []*coverage.Binary
	// advice says how a command reaches the copies.
	advice  string
	cleanUp func()
}

func (c *covering) close() {
	for _, r := range c.readings {
		r.Close()
	}
	if c.cleanUp != nil {
		c.cleanUp()
	}
}

func (c *covering) runOne(ctx context.Context) error {
	session, err := train.Prepare(c.Inputs[0], c.Workload.Command)
	if err != nil {
		return err
	}
	c.cleanUp = session.Close
	c.advice = session.Advice()
	if err := c.instrument(ctx, c.Inputs[0], session.Copy, session.Profile); err != nil {
		return err
	}
	if err := session.Run(ctx, c.runOptions()); !errors.Is(err, train.ErrNeverRan) {
		return err
	}
	return nil
}

func (c *covering) runGroup(ctx context.Context) error {
	group, err := train.NewGroup(c.Workload.Command)
	if err != nil {
		return err
	}
	c.cleanUp = group.Close
	c.advice = "it must start or load this very file"
	var copies []train.Copy
	for _, input := range c.Inputs {
		profile, err := group.NewProfile()
		if err != nil {
			return err
		}
		standIn := train.Copy{Path: group.NewPath(), Original: resolved(input)}
		if err := c.instrument(ctx, input, standIn.Path, profile); err != nil {
			return err
		}
		copies = append(copies, standIn)
	}
	return group.Run(ctx, c.Workload.Command, copies, c.runOptions())
}

func (c *covering) instrument(ctx context.Context, input, output, profile string) error {
	c.profiles = append(c.profiles, profile)
	_, err := Instrument(ctx, InstrumentOptions{
		Input: input, Output: output, ProfileFile: profile, DebugFile: c.DebugFile, DebugDirs: c.DebugDirs,
		SkipFuncs: c.SkipFuncs, OnlyFuncs: c.OnlyFuncs, Threads: c.Threads, Progress: c.Progress,
	})
	return err
}

// runOptions keeps the counts of a server's start, unlike a training run: that code is covered too.
func (c *covering) runOptions() train.RunOptions {
	tell(c.Progress, StepTraining, 0, 1)
	opts := new(training).runOptions(&c.Workload)
	opts.Failed = func(err error) { c.result.ExitStatus = cmp.Or(c.result.ExitStatus, exitStatusOf(err)) }
	return opts
}

// exitStatusOf is what a shell would give for a command that failed.
func exitStatusOf(err error) int {
	const signalBase = 128
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return 1
	}
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return signalBase + int(status.Signal())
	}
	return exit.ExitCode()
}

func (c *covering) read(ctx context.Context, input, profile string) error {
	reading, err := convert.Open(ctx, convert.Job{Binary: input, DebugFile: c.DebugFile, DebugDirs: c.DebugDirs, Threads: c.Threads})
	if err != nil {
		return err
	}
	c.readings = append(c.readings, reading)
	ran, err := readIfRan(ctx, reading, profile)
	if err != nil {
		return err
	}
	if !ran {
		c.result.Warnings = append(c.result.Warnings, fmt.Sprintf("%s: the command never ran it; %s", input, c.advice))
	}
	binary, err := coverage.Build(reading, c.DebugDirs)
	if err != nil {
		return err
	}
	if binary.Inexact != nil {
		return fmt.Errorf("%s: changed while the command ran; build it first", input)
	}
	binary.Filter = coverage.NewFilter(c.Include, c.Exclude)
	c.binaries = append(c.binaries, binary)
	c.result.Warnings = slices.Concat(c.result.Warnings, reading.Profile.Warnings, binary.Warnings)
	return nil
}

// readIfRan gives a reading the counts of a profile, if that has any.
func readIfRan(ctx context.Context, r *convert.Reading, profile string) (ran bool, err error) {
	if wasNeverLoaded(profile) {
		return false, nil
	}
	err = r.Input.Guard(func() error {
		counts, err := r.Read(ctx, []string{profile})
		if err == nil {
			r.Profile = counts
		}
		return err
	})
	if errors.Is(err, counters.ErrNothingRan) {
		return false, nil
	}
	return r.Profile.Total() > 0, err
}

func (c *covering) write() error {
	var files atomicfile.Set
	return writeProfilesWith(&files, c.Outputs, func(opened []convert.Output) error {
		if err := c.writePage(&files); err != nil {
			return err
		}
		for i, out := range c.Outputs {
			if err := out.report().write(opened[i], c.binaries); err != nil {
				return err
			}
		}
		for _, r := range c.readings {
			if err := r.Input.CheckUnchanged(); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *covering) writePage(files *atomicfile.Set) error {
	if c.HTML == "" {
		return nil
	}
	page, err := files.Create(c.HTML, 0o666)
	if err != nil {
		return err
	}
	return report.WriteCoverage(page, c.binaries)
}
