package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/rewrite"
)

// poorMatch is the share of a profile below which it is probably of another build.
const poorMatch = 0.5

func optimizeCommand() command {
	return command{
		name:    "optimize",
		summary: "lay out a program's code by a profile",
		usage:   "gobolt optimize IN -o OUT --train 'COMMAND' [flags]\n  gobolt optimize IN -o OUT --data PROFILE [flags]",
		about: `Rewrites the program, shared library or kernel IN so that the code
which runs lies together. No tuning flag is needed: the defaults are
ext-tsp, cdsort, and every boolean on. Turn one off with =0.`,
		examples: `  # Record a profile and optimize. {} is an instrumented copy of app.
  gobolt optimize app -o app.opt --train '{} typical-input'

  # For a library, run any program that loads it.
  gobolt optimize libfoo.so -o libfoo.opt.so --train './app typical-input'

  # Sum two profiles, leave some functions alone, and keep the figures.
  gobolt optimize app -o app.opt --data a.fdata --data b.fdata \
      --skip-funcs 'sha256_.*,main' --stats stats.json

  # Check that app survives having all its code moved.
  gobolt optimize app -o app.shuffled --shuffle 1`,
		flags:    rewriteFlags | outputFlags | namesFlags | shuffleFlags | dataFlags | samplingFlags | optimizeFlags | tuningFlags,
		defaults: settings{splitFunctions: true, splitAllCold: true, splitEH: true, lite: true},
		run:      runOptimize,
	}
}

func runOptimize(ctx context.Context, out console, s settings) error {
	opts, err := s.rewriteOptions()
	if err != nil {
		return err
	}
	if s.train == "" && lacksProfile(opts) {
		return usagef("optimize needs --data PROFILE, or --shuffle SEED to test without one; " +
			"to get a profile on the way, use --train '{} ARGUMENTS'")
	}
	return report(out, opts.Output, s.stats, func(finish finisher) (*rewrite.Result, error) {
		opts.Finish = finish
		if s.train != "" {
			return train(ctx, out, opts, s)
		}
		return optimize(ctx, out, opts)
	})
}

// lacksProfile reports whether nothing says how to lay out the code.
func lacksProfile(opts rewrite.Options) bool {
	return len(opts.Profiles) == 0 && !opts.Shuffle && !identify(opts.Input).HasFuncMap
}

// identify says nothing of a file that cannot be read. The rewrite will say what is wrong with it.
func identify(path string) rewrite.Identity {
	id, _ := rewrite.Identify(path)
	return id
}

func train(ctx context.Context, out console, opts rewrite.Options, s settings) (*rewrite.Result, error) {
	workload := rewrite.Workload{Command: s.train, Stdin: os.Stdin, Stdout: out.stdout, Stderr: out.stderr}
	resultIsPrinted := s.stats == standardOutput || opts.Output == "/dev/stdout" || opts.Report == "/dev/stdout"
	if resultIsPrinted {
		workload.Stdout = out.stderr
	}
	bar := progressBar{screen: out.stderr}
	defer bar.stop()
	opts.Progress = bar.update
	return rewrite.Train(ctx, opts, workload)
}

func optimize(ctx context.Context, out console, opts rewrite.Options) (*rewrite.Result, error) {
	bar := progressBar{screen: out.stderr}
	defer bar.stop()
	opts.Progress = bar.update
	return rewrite.Optimize(ctx, opts)
}

// rewriteOptions checks and completes the options that the flags have set.
func (s settings) rewriteOptions() (rewrite.Options, error) {
	opts, err := s.layoutOptions()
	if err != nil {
		return opts, err
	}
	return opts, checkDestinations(opts, s.stats)
}

// layoutOptions is rewriteOptions for a command that has no output.
func (s settings) layoutOptions() (rewrite.Options, error) {
	opts := s.options
	if err := checkOneInput(s.operands); err != nil {
		return opts, err
	}
	opts.Input = s.operands[0]
	switch {
	case !s.splitFunctions:
		opts.Splitting = rewrite.SplitNothing
	case !s.splitAllCold:
		opts.Splitting = rewrite.SplitColdTail
	}
	opts.KeepLandingPads = !s.splitEH
	opts.MoveAll = !s.lite
	return opts, nil
}

func checkOneInput(operands []string) error {
	if len(operands) == 0 {
		return usagef("no input file given; see 'gobolt help'")
	}
	if len(operands) == 1 {
		return nil
	}
	hint := ""
	for _, operand := range operands {
		if _, err := strconv.ParseBool(operand); err == nil {
			hint = "; a boolean flag takes its value after =, as in --lite=0"
		}
	}
	return usagef("one input file is allowed, but got %q and %q%s", operands[0], operands[1], hint)
}

// checkDestinations refuses to write over a file that the command line needs.
func checkDestinations(opts rewrite.Options, stats string) error {
	switch opts.Output {
	case "":
		return usagef("no output file given; add -o OUT")
	case standardOutput:
		return usagef("-o needs a file name; for standard output use -o /dev/stdout")
	}
	statsOverwrite := func(path string) bool {
		return stats != standardOutput && atomicfile.Overwrites(stats, path)
	}
	if statsOverwrite(opts.Input) {
		return usagef("--stats %s would overwrite the input", stats)
	}
	if statsOverwrite(opts.Output) {
		return usagef("--stats %s would overwrite the output", stats)
	}
	if opts.DebugFile != "" && statsOverwrite(opts.DebugFile) {
		return usagef("--stats %s would overwrite the debug file", stats)
	}
	if opts.DebugFile != "" && atomicfile.Overwrites(opts.Output, opts.DebugFile) {
		return usagef("-o %s would overwrite the debug file", opts.Output)
	}
	if opts.SampledFile != "" && statsOverwrite(opts.SampledFile) {
		return usagef("--stats %s would overwrite the sampled file", stats)
	}
	for _, profile := range opts.Profiles {
		if statsOverwrite(profile) {
			return usagef("--stats %s would overwrite a profile", stats)
		}
		if atomicfile.Overwrites(opts.Output, profile) {
			return usagef("-o %s would overwrite a profile", opts.Output)
		}
	}
	return checkReport(opts, stats)
}

// checkReport finds a bad --report before any training is done.
func checkReport(opts rewrite.Options, stats string) error {
	switch opts.Report {
	case "":
		return nil
	case standardOutput:
		return usagef("--report needs a file name; for standard output use --report /dev/stdout")
	}
	for _, path := range append([]string{opts.Input, opts.Output, opts.DebugFile, opts.SampledFile, stats}, opts.Profiles...) {
		if atomicfile.Overwrites(opts.Report, path) {
			return usagef("--report %s would overwrite %s", opts.Report, path)
		}
	}
	return nil
}

// finisher is the last step before a rewrite's files are put in place.
type finisher = func(*rewrite.Result) ([]rewrite.File, error)

// report does the work of writing output, with its statistics, and then gives its warnings and summary.
func report(out console, output, statsPath string, work func(finisher) (*rewrite.Result, error)) error {
	if err := checkStats(statsPath); err != nil {
		return err
	}
	result, err := work(func(result *rewrite.Result) ([]rewrite.File, error) {
		warnOfPoorMatch(result)
		return statsFiles(out, statsPath, result)
	})
	if err != nil {
		return err
	}
	out.warn(result.Warnings...)
	io.WriteString(out.stderr, summary(output, result))
	return nil
}

func warnOfPoorMatch(result *rewrite.Result) {
	if p := result.Profile; p != nil && p.Matched < poorMatch {
		result.Warnings = append(result.Warnings, fmt.Sprintf(
			"only %s of the profile matches the input; record it again from this very build", percent(p.Matched)))
	}
}
