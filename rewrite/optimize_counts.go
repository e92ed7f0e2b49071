package rewrite

import (
	"fmt"

	"github.com/gobolt/gobolt/internal/format/llvmmap"
	"github.com/gobolt/gobolt/internal/load"
	"github.com/gobolt/gobolt/internal/profile/attach"
	"github.com/gobolt/gobolt/internal/profile/convert"
	"github.com/gobolt/gobolt/internal/program"
)

func (o *optimizing) readAhead() (err error) {
	o.early, err = convert.ReadEarly(o.file, o.opts.Profiles)
	return err
}

// readCounts returns what the profiles say of the program, and notes how well they fit.
func (o *optimizing) readCounts(loaded *load.Loaded) (*program.Counts, error) {
	if o.byFuncMap {
		return o.readFuncMap(loaded.Program)
	}
	opts := &o.opts
	if len(opts.Profiles) == 0 {
		return &program.Counts{}, nil
	}
	reader := convert.Reader{Pool: o.pool, Program: loaded.Program, Path: o.input, Early: o.early,
		Sampling: convert.Sampling{IgnoreBuildID: opts.IgnoreBuildID, IgnoreBranches: opts.IgnoreBranchStacks, SampledFile: opts.SampledFile, PID: opts.PID}}
	prof, err := reader.Read(o.ctx, opts.Profiles)
	if err != nil {
		return nil, err
	}
	attached, err := attach.Attach(o.pool, loaded.Program, loaded.Instructions, prof)
	if err != nil {
		return nil, o.aboutInput(err)
	}
	if attached.Matched == 0 {
		return nil, fmt.Errorf("%s: the profile matches nothing in %s; collect one from this very file", opts.Profiles[0], o.input)
	}
	attached.AddPhases(loaded.Program, o.phases)
	o.fit = profileFit{warnings: attached.Warnings, samples: newSamples(&reader.Spread)}
	stale := reader.Stale
	if total := stale.Total(); total > 0 {
		// What was lost is not among the records any more.
		attached.Matched *= 1 - stale.Lost/(total+reader.Fresh)
		o.fit.stale = &StaleShares{stale.Exact / total, stale.Inferred / total, stale.Lost / total}
	}
	o.fit.matched = attached.Matched / attached.Total
	return &attached.Counts, nil
}

// readFuncMap takes the counts from the input itself. It knows of no calls to order functions by.
func (o *optimizing) readFuncMap(p *program.Program) (*program.Counts, error) {
	attached, err := attach.AttachFuncMap(p)
	if err != nil {
		return nil, o.aboutInput(err)
	}
	if attached.Matched > 0 {
		o.fit.matched = attached.Matched / attached.Total
	} else if !o.opts.MoveAll {
		return nil, fmt.Errorf("%s: %s has no counts for its functions; give a profile", o.input, llvmmap.FuncMapName)
	}
	if o.opts.FunctionOrder == FunctionsByCalls {
		o.opts.FunctionOrder = FunctionsByCount
	}
	return &attached.Counts, nil
}
