package rewrite

import (
	"context"
	"errors"
	"slices"

	"github.com/gobolt/gobolt/emit"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/format/llvmmap"
	"github.com/gobolt/gobolt/internal/load"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/convert"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table"
	"github.com/gobolt/gobolt/internal/table/dwarf"
	"github.com/gobolt/gobolt/internal/table/user"
	"github.com/gobolt/gobolt/internal/tool/metrics"
	"github.com/gobolt/gobolt/passes"
	"github.com/gobolt/gobolt/runtime"
)

// Optimize lays the code of opts.Input out anew and writes opts.Output. If it
// fails or ctx is cancelled, no file changes. With no profile,
// it orders functions by the counts in the input's .llvm_func_map.
func Optimize(ctx context.Context, opts Options) (*Result, error) {
	return optimizeByPhases(ctx, opts, nil)
}

// optimizeByPhases is Optimize, with what is known of the times at which the input's code ran.
func optimizeByPhases(ctx context.Context, opts Options, phases []profile.Phase) (*Result, error) {
	j, err := begin(ctx, opts.Input, opts.debugSearch(), opts.Output, opts.Threads, steps{report: opts.Progress, total: 6}, opts.Profiles)
	if err != nil {
		return nil, err
	}
	defer j.close()
	return j.run(func() (*Result, error) { return j.optimize(opts, phases) }, opts.Finish)
}

// optimizing is the mode that lays code out by a profile, or at random.
type optimizing struct {
	*job
	opts      Options
	phases    []profile.Phase
	byFuncMap bool
	report    *atomicfile.File // or nil
	hugePages *hugifying       // or nil
	early     *convert.Early   // or nil

	fit           profileFit
	before, after metrics.Prediction
	measured      *ProfileResult // or nil
}

// profileFit is how well the profiles apply to the input.
type profileFit struct {
	// matched is the share of their counts that does.
	matched  float64
	warnings []string
	// stale and samples are what they say of other builds and other files. Either may be nil.
	stale   *StaleShares
	samples *Samples
}

func (j *job) optimize(opts Options, phases []profile.Phase) (_ *Result, err error) {
	j.skipFuncs = opts.SkipFuncs
	j.onlyFuncs = opts.OnlyFuncs
	j.stripDebug = opts.StripDebug
	j.verifies = opts.Verify
	j.hotText = opts.HotText
	if opts.HotText {
		j.tables = append(j.tables, &user.HotText{})
	}
	if opts.BindSelf {
		j.tables = append(j.tables, user.SelfBinding{})
	}
	if opts.SampledFile != "" {
		j.precious = append(j.precious, opts.SampledFile)
	}
	if err := j.beginDebugOutput(&opts); err != nil {
		return nil, err
	}
	o := &optimizing{job: j, opts: opts, phases: phases, byFuncMap: opts.wantsFuncMap() && len(llvmmap.FuncMaps(j.file)) > 0}
	o.report, err = j.beginReport(&opts)
	if err != nil {
		return nil, err
	}
	if len(opts.Profiles) == 0 && !opts.Shuffle && !opts.MoveAll && !o.byFuncMap && opts.FunctionOrder != FunctionsAsListed {
		return nil, errors.New("nothing to go by: give a profile, or ask for a shuffle")
	}
	result, err := j.rewrite(o)
	if err != nil {
		return nil, err
	}
	return result, j.runCheck(&opts)
}

func (o *optimizing) prepare(p *program.Draft) {
	if !o.opts.StripDebug {
		// Debug information that cannot be read is reported when it is rewritten.
		_ = dwarf.KeepStatements(o.pool, p, o.opts.Shuffle)
	}
}

func (o *optimizing) plan(loaded *load.Loaded, assembler *emit.Assembler) (_ *program.Plan, err error) {
	p := loaded.Program
	if o.opts.Hugify {
		o.hugePages, err = newHugifying(p)
		if err != nil {
			return nil, o.aboutInput(err)
		}
	}

	o.steps.next("reading the profile")
	counts, err := o.readCounts(loaded)
	if err != nil {
		return nil, err
	}
	o.before, err = metrics.Before(o.pool, p, counts)
	if err != nil {
		return nil, err
	}

	o.steps.next("ordering the code")
	o.file.ReleaseAll()
	config := o.opts.passConfig()
	config.Size = assembler.EntrySize
	if o.opts.FunctionOrder == FunctionsAsListed {
		var warnings []string
		config.Listed, warnings = listedFunctions(p, o.opts.OrderedFuncs)
		o.warnings = append(o.warnings, warnings...)
	} else if len(o.opts.OrderedFuncs) > 0 {
		o.warnings = append(o.warnings, "the list of functions in order has no effect, as another order was chosen")
	}
	plan, err := passes.Run(o.pool, p, counts, config)
	if err != nil {
		return nil, o.aboutInput(err)
	}
	return plan, nil
}

func (o *optimizing) limits() []table.Limited { return nil }

func (o *optimizing) settle(plan *program.Plan) (_ *program.Plan, err error) {
	o.after, err = o.before.After(o.pool, plan)
	return plan, err
}

func (o *optimizing) load(out *table.Output, placement *emit.Placement) error {
	out.HotCode = placement.HotCode
	if o.hugePages == nil {
		return nil
	}
	return o.hugePages.load(out, placement)
}

func (o *optimizing) finish(out *table.Output) {
	if o.hugePages != nil {
		o.hugePages.finish(out)
	}
	if out.HotCode.Size() > 0 && out.Program.PositionIndependent() {
		askForAlignment(out.Image)
	}
}

func (o *optimizing) measure(done layout) error {
	if o.fit.matched > 0 {
		o.measured = newProfileResult(o.fit, o.before.Footprint(addrmap.New(nil)), o.after.Footprint(done.m))
	}
	return nil
}

func (o *optimizing) describe(result *Result, done layout) error {
	result.Warnings = slices.Insert(result.Warnings, 0, o.fit.warnings...)
	result.Profile = o.measured
	return o.writeReport(done, result.Warnings)
}

func (opts *Options) debugSearch() load.DebugSearch {
	return load.DebugSearch{File: opts.DebugFile, Roots: opts.DebugDirs}
}

// wantsFuncMap reports whether counts are of use, and no profile gives them.
func (opts *Options) wantsFuncMap() bool {
	ordersByCounts := opts.FunctionOrder == FunctionsByCalls || opts.FunctionOrder == FunctionsByCount
	return len(opts.Profiles) == 0 && !opts.Shuffle && (ordersByCounts || !opts.MoveAll && opts.FunctionOrder != FunctionsAsListed)
}

func (opts *Options) passConfig() passes.Config {
	config := passes.Config{
		Shuffle: opts.Shuffle, Seed: opts.Seed, MoveAll: opts.MoveAll || len(opts.OnlyFuncs) > 0,
		OrderBlocks: opts.BlockOrder == BlocksByProfile, ReverseBlocks: opts.BlockOrder == BlocksReversed,
		Split: opts.Splitting != SplitNothing, SplitAllCold: opts.Splitting == SplitAllCold, KeepLandingPads: opts.KeepLandingPads,
		BypassPLT: !opts.KeepPLTCalls, Reuse: opts.Reuse != ReuseNever && !opts.Hugify && !opts.HotText, ReuseAlways: opts.Reuse == ReuseAlways,
		FunctionOrder: passes.FunctionOrder(opts.FunctionOrder), CheckEachPass: opts.Verify,
	}
	if opts.Hugify || opts.HotText {
		config.HugePage = runtime.HugePage
	}
	if !opts.NoHugePages && !opts.Shuffle {
		config.FileHugePage = runtime.HugePage
	}
	return config
}
