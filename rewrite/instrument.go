package rewrite

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"

	"github.com/gobolt/gobolt/emit"
	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/load"
	"github.com/gobolt/gobolt/internal/profile/attach"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table"
	"github.com/gobolt/gobolt/passes/probes"
	"github.com/gobolt/gobolt/runtime"
)

// Instrument writes a copy of opts.Input that counts what runs, into a profile
// file for Optimize; a kernel counts in its own memory.
// If it fails or ctx is cancelled, no file changes.
func Instrument(ctx context.Context, opts InstrumentOptions) (*Result, error) {
	profile, err := opts.profilePath()
	if err != nil {
		return nil, err
	}
	j, err := begin(ctx, opts.Input, opts.debugSearch(), opts.Output, opts.Threads, steps{report: opts.Progress, total: 5}, opts.Profiles)
	if err != nil {
		return nil, err
	}
	defer j.close()
	return j.run(func() (*Result, error) { return j.instrument(opts, profile) }, opts.Finish)
}

// instrumenting is the mode that gives code its probes.
type instrumenting struct {
	*job
	opts    InstrumentOptions
	profile string
	code    [sha256.Size]byte // the hash that tells the input from other builds
	placed  *probes.Placed
	counterStore
}

// counterStore is where the probes count: in a profile file, or in a kernel's memory.
type counterStore interface {
	// reserve returns a plan that leaves the room which counting needs.
	reserve(*probes.Placed) (*program.Plan, error)
	limits() []table.Limited
	// number tells what the counters are. The warnings say why functions were left out.
	number(numbered *probes.Numbered, warnings []string) error
	addition
	describe(*Result, layout) error
}

func (j *job) instrument(opts InstrumentOptions, profile string) (*Result, error) {
	j.skipFuncs = opts.SkipFuncs
	j.onlyFuncs = opts.OnlyFuncs
	j.stripDebug = opts.StripDebug
	j.verifies = opts.Verify
	if err := j.limitPrivilege(profile); err != nil {
		return nil, err
	}
	return j.rewrite(&instrumenting{job: j, opts: opts, profile: profile})
}

func (in *instrumenting) readAhead() error {
	in.code = attach.CodeHash(in.file)
	return nil
}

func (in *instrumenting) measure(layout) error { return nil }

func (in *instrumenting) prepare(*program.Draft) {}

func (in *instrumenting) plan(loaded *load.Loaded, assembler *emit.Assembler) (*program.Plan, error) {
	p := loaded.Program
	machineFor := runtime.For
	if p.StackIsTight {
		machineFor = runtime.Stackless
	}
	machine, err := machineFor(p.Arch)
	if err != nil {
		return nil, in.aboutInput(err)
	}
	var inline *runtime.InlineTargets
	if p.HasStartUp {
		in.counterStore, err = newCounting(p, in.code, machine, &in.opts, in.profile)
	} else {
		in.counterStore, inline, err = newKernelCounting(p, loaded.Kernel, in.code, &in.opts)
	}
	if err != nil {
		return nil, in.aboutInput(err)
	}
	in.steps.next("placing the probes")
	earlier, err := in.readEarlier(p)
	if err != nil {
		return nil, err
	}
	in.placed, err = probes.Place(in.pool, p, machine, inline, assembler, earlier)
	if err != nil {
		return nil, in.aboutInput(err)
	}
	plan, err := in.reserve(in.placed)
	if err != nil {
		return nil, in.aboutInput(err)
	}
	if !plan.MayGrow {
		preferHot(plan, earlier)
	}
	return plan, nil
}

func (in *instrumenting) settle(plan *program.Plan) (*program.Plan, error) {
	numbered := in.placed.Number(plan)
	in.placed = nil
	if err := in.number(numbered, in.warnings); err != nil {
		return nil, in.aboutInput(err)
	}
	return numbered.Plan, nil
}

func (opts *InstrumentOptions) debugSearch() load.DebugSearch {
	return load.DebugSearch{File: opts.DebugFile, Roots: opts.DebugDirs}
}

// profilePath returns the name that the output will count into, which must be none of the rewrite's own files.
func (opts *InstrumentOptions) profilePath() (string, error) {
	profile := cmp.Or(opts.ProfileFile, opts.Output+".profile")
	switch {
	case opts.AppendPID: // the name is only a prefix
	case atomicfile.Overwrites(profile, opts.Input) || atomicfile.Overwrites(profile, opts.Output):
		return "", fmt.Errorf("%s: is the input or the output; name another file for the counts", profile)
	case atomicfile.Overwrites(profile, debugPath(opts.Input, opts.debugSearch())):
		return "", fmt.Errorf("%s: is the debug file; name another file for the counts", profile)
	}
	if opts.ProfileFile == "" {
		return filepath.Abs(profile)
	}
	return profile, nil
}
