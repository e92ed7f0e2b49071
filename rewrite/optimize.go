// Package rewrite optimizes linked ELF programs and shared libraries. It is the
// Go API of the gobolt command.
package rewrite

import (
	"context"
	"errors"
	"fmt"

	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/codemap"
	"github.com/gobolt/gobolt/internal/convert"
	"github.com/gobolt/gobolt/internal/counts"
	"github.com/gobolt/gobolt/internal/metrics"
	"github.com/gobolt/gobolt/internal/table/debug"
	"github.com/gobolt/gobolt/passes"
)

// Optimize lays the code of opts.Input out anew and writes opts.Output. If it
// fails or ctx is cancelled, no file changes. With no profile,
// it orders functions by the counts in the input's .llvm_func_map.
func Optimize(ctx context.Context, opts Options) (*Result, error) {
	j, err := begin(ctx, opts.Input, opts.DebugFile, opts.Output, opts.Threads, steps{report: opts.Progress, total: 6}, opts.Profiles)
	if err != nil {
		return nil, err
	}
	defer j.close()
	return j.run(func() (*Result, error) { return j.optimize(opts) }, opts.Finish)
}

func (j *job) optimize(opts Options) (*Result, error) {
	if opts.SampledFile != "" {
		j.precious = append(j.precious, opts.SampledFile)
	}
	if err := j.beginReport(&opts); err != nil {
		return nil, err
	}
	j.verifies = opts.Verify
	byFuncMap := opts.wantsFuncMap() && len(codemap.FuncMaps(j.file)) > 0
	if len(opts.Profiles) == 0 && !opts.Shuffle && !opts.MoveAll && !byFuncMap {
		return nil, errors.New("nothing to go by: give a profile, or ask for a shuffle")
	}

	// From here on, every function has its treatment.
	if err := j.lift(opts.SkipFuncs, opts.StripDebug); err != nil {
		return nil, err
	}
	var additions []addition
	if opts.Hugify {
		hugePages, err := j.hugify()
		if err != nil {
			return nil, err
		}
		additions = append(additions, hugePages)
	}
	if !opts.StripDebug {
		// Debug information that cannot be read is reported when it is rewritten.
		_ = debug.KeepStatements(j.pool, j.program, opts.Shuffle)
	}

	// From here on, the functions that ran have blocks and counts.
	j.steps.next("reading the profile")
	attached, origin, err := j.attach(&opts)
	if byFuncMap {
		attached, err = j.attachFuncMap(&opts)
	}
	if err != nil {
		return nil, err
	}
	before, err := metrics.Before(j.pool, j.program)
	if err != nil {
		return nil, err
	}
	input := before.Footprint(addrmap.New(nil))

	// From here on, no function changes.
	j.steps.next("ordering the code")
	j.file.ReleaseAll()
	config := opts.passConfig()
	config.Size = j.assembler.EntrySize
	pieces, err := passes.Run(j.pool, j.program, attached.Calls, config)
	if err != nil {
		return nil, j.aboutInput(err)
	}
	if pieces, err = j.fit(pieces); err != nil {
		return nil, err
	}

	after, err := before.After(j.pool, j.program)
	if err != nil {
		return nil, err
	}
	j.planReport(before, after, attached)

	// From here on, there are no blocks.
	m, warnings, err := j.write(pieces, additions...)
	if err != nil {
		return nil, err
	}
	result := newResult(j.program, append(attached.Warnings, warnings...))
	if attached.Matched > 0 {
		result.Profile = newProfileResult(attached, input, after.Footprint(m))
		result.Profile.Stale, result.Profile.Samples = origin.stale, origin.samples
	}
	return result, nil
}

// wantsFuncMap reports whether counts are of use, and no profile gives them.
func (opts *Options) wantsFuncMap() bool {
	ordersByCounts := opts.FunctionOrder == FunctionsByCalls || opts.FunctionOrder == FunctionsByCount
	return len(opts.Profiles) == 0 && !opts.Shuffle && (ordersByCounts || !opts.MoveAll)
}

// attachFuncMap takes the counts from the input itself. It knows of no calls to order functions by.
func (j *job) attachFuncMap(opts *Options) (*counts.Attached, error) {
	attached, err := counts.AttachFuncMap(j.program)
	if err != nil {
		return nil, j.aboutInput(err)
	}
	if attached.Matched == 0 && !opts.MoveAll {
		return nil, fmt.Errorf("%s: %s has no counts for its functions; give a profile", j.input, codemap.FuncMapName)
	}
	if opts.FunctionOrder == FunctionsByCalls {
		opts.FunctionOrder = FunctionsByCount
	}
	return attached, nil
}

// profileOrigin is what the profiles say of other builds and other files. Either may be nil.
type profileOrigin struct {
	stale   *StaleShares
	samples *Samples
}

// attach reads the profiles and gives their counts to the program.
func (j *job) attach(opts *Options) (_ *counts.Attached, origin profileOrigin, _ error) {
	if len(opts.Profiles) == 0 {
		return &counts.Attached{}, origin, nil
	}
	reader := convert.Reader{Pool: j.pool, Program: j.program, Path: j.input,
		Sampling: convert.Sampling{IgnoreBuildID: opts.IgnoreBuildID, IgnoreBranches: opts.IgnoreBranchStacks, SampledFile: opts.SampledFile}}
	prof, err := reader.Read(j.ctx, opts.Profiles)
	if err != nil {
		return nil, origin, err
	}
	attached, err := counts.Attach(j.pool, j.program, j.lifter, prof)
	if err != nil {
		return nil, origin, j.aboutInput(err)
	}
	if attached.Matched == 0 {
		return nil, origin, fmt.Errorf("%s: the profile matches nothing in %s; collect one from this very file", opts.Profiles[0], j.input)
	}
	s := reader.Stale
	if total := s.Total(); total > 0 {
		// What was lost is not among the records any more.
		attached.Matched *= 1 - s.Lost/(total+reader.Fresh)
		origin.stale = &StaleShares{s.Exact / total, s.Inferred / total, s.Lost / total}
	}
	origin.samples = newSamples(&reader.Spread)
	return attached, origin, nil
}

func (opts *Options) passConfig() *passes.Config {
	return &passes.Config{
		Shuffle: opts.Shuffle, Seed: opts.Seed, MoveAll: opts.MoveAll,
		OrderBlocks: opts.BlockOrder == BlocksByProfile, ReverseBlocks: opts.BlockOrder == BlocksReversed,
		Split: opts.Splitting != SplitNothing, SplitAllCold: opts.Splitting == SplitAllCold, KeepLandingPads: opts.KeepLandingPads,
		BypassStubs: !opts.KeepPLTCalls, Reuse: opts.Reuse != ReuseNever && !opts.Hugify, ReuseAlways: opts.Reuse == ReuseAlways,
		Hugify: opts.Hugify, FunctionOrder: passes.FunctionOrder(opts.FunctionOrder),
	}
}
