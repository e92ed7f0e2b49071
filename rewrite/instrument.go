package rewrite

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/hook"
	"github.com/gobolt/gobolt/passes/probes"
	"github.com/gobolt/gobolt/runtime"
)

// Instrument writes a copy of opts.Input that counts what runs, into a profile
// file for Optimize; a kernel counts in its own memory.
// If it fails or ctx is cancelled, no file changes.
func Instrument(ctx context.Context, opts InstrumentOptions) (_ *Result, err error) {
	c := &counting{appendPID: opts.AppendPID, replace: opts.ReplaceProfile}
	if c.path, err = opts.profilePath(); err != nil {
		return nil, err
	}
	j, err := begin(ctx, opts.Input, opts.DebugFile, opts.Output, opts.Threads, steps{report: opts.Progress, total: 5}, nil)
	if err != nil {
		return nil, err
	}
	defer j.close()
	return j.run(func() (*Result, error) { return j.instrument(opts, c) }, opts.Finish)
}

func (j *job) instrument(opts InstrumentOptions, c *counting) (_ *Result, err error) {
	if err := j.limitPrivilege(c.path); err != nil {
		return nil, err
	}
	j.verifies = opts.Verify
	if err := j.lift(opts.SkipFuncs, opts.StripDebug); err != nil {
		return nil, err
	}
	c.hook = hook.OfLoader(j.file)
	if j.kernel != nil {
		err = opts.checkForKernel(j.kernel)
	} else if c.hook == nil {
		c.hook, err = hook.Find(j.file, j.program.Arch, hook.Kind(opts.Hook))
	}
	if err != nil {
		return nil, j.aboutInput(err)
	}
	if c.machine, err = runtime.For(j.program.Arch); err != nil {
		return nil, j.aboutInput(err)
	}

	j.steps.next("placing the probes")
	j.lifter = nil
	if c.placed, err = probes.Place(j.pool, j.program, c.machine, j.assembler); err != nil {
		return nil, j.aboutInput(err)
	}
	if j.kernel != nil {
		return j.countInKernel(c.placed)
	}
	c.placed.Number()

	_, warnings, err := j.write(c.placed.Pieces, c)
	if err != nil {
		return nil, err
	}
	result := newResult(j.program, warnings)
	result.Instrumentation = &InstrumentationResult{Hook: c.hook.Kind.String(), ProfileFile: c.path, Counters: uint64(c.placed.Counters)}
	return result, nil
}

func (opts *InstrumentOptions) profilePath() (string, error) {
	if opts.ProfileFile == "" {
		return filepath.Abs(opts.Output + ".profile")
	}
	if !opts.AppendPID && (atomicfile.Overwrites(opts.ProfileFile, opts.Input) || atomicfile.Overwrites(opts.ProfileFile, opts.Output)) {
		return "", fmt.Errorf("%s: is the input or the output; name another file for the counts", opts.ProfileFile)
	}
	return opts.ProfileFile, nil
}
