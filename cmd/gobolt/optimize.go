package main

import (
	"context"

	"github.com/gobolt/gobolt/rewrite"
)

func optimizeCommand() command {
	return command{
		name:    "optimize",
		summary: "lay out a program's code by a profile",
		usage:   "gobolt optimize IN -o OUT --train 'COMMAND' [flags]\n  gobolt optimize IN -o OUT --data PROFILE [flags]\n  gobolt optimize --all -o FOLDER --train 'COMMAND' [flags]",
		about: `Rewrites the program, shared library, kernel or module IN so that the code which
runs lies together. With --all, does so for every file that the command executes
or loads, into a folder for 'gobolt run'. No tuning flag is needed, as the useful
ones are on. Turn a boolean off with =0.`,
		examples: `  # Record a profile and optimize. {} is an instrumented copy of app.
  gobolt optimize app -o app.opt --train '{} typical-input'

  # For a library, run any program that loads it.
  gobolt optimize libfoo.so -o libfoo.opt.so --train './app typical-input'

  # Optimize an installed compiler, with its libraries.
  gobolt optimize --all --train 'clang-19 -O2 -c big.c' -o fast

  # Start a server, wait for it, give it work, and stop it.
  gobolt optimize --all -o fast --train 'redis-server --save ""' \
      --ready 'redis-cli ping' --load 'redis-benchmark -q'

  # Optimize a Go program by its CPU profile.
  gobolt optimize app -o app.opt --data cpu.pprof

  # Sum two profiles, leave some functions alone, and keep the figures.
  gobolt optimize app -o app.opt --data a.fdata --data b.fdata \
      --skip-funcs 'sha256_.*,main' --stats stats.json

  # Check that app survives having all its code moved.
  gobolt optimize app -o app.shuffled --shuffle 1`,
		flags:    rewriteFlags | outputFlags | namesFlags | shuffleFlags | dataFlags | samplingFlags | optimizeFlags | trainFlags | tuningFlags,
		defaults: settings{splitFunctions: true, splitAllCold: true, splitEH: true, lite: true},
		run:      runOptimize,
	}
}

func runOptimize(ctx context.Context, out console, s settings) error {
	if s.application.all {
		return optimizeAll(ctx, out, s)
	}
	if s.has("only") || s.has("except") {
		return usagef("--only and --except choose among the files of --all; for functions, use --funcs and --skip-funcs")
	}
	opts, err := s.rewriteOptions()
	if err != nil {
		return err
	}
	if s.workload.Command == "" && lacksProfile(opts) {
		return usagef("optimize needs --data PROFILE, or --shuffle SEED to test without one; " +
			"to get a profile on the way, use --train '{} ARGUMENTS'")
	}
	opts.CheckLog = out.stderr
	err = report(out, opts.Output, s.stats, func(finish finisher) (*rewrite.Result, error) {
		opts.Finish = finish
		if s.workload.Command != "" {
			return train(ctx, out, opts, s)
		}
		return optimize(ctx, out, opts)
	})
	return s.withBisectLine(err)
}

// lacksProfile reports whether nothing says how to lay out the code.
func lacksProfile(opts rewrite.Options) bool {
	return len(opts.Profiles) == 0 && !opts.Shuffle && opts.FunctionOrder != rewrite.FunctionsAsListed && !identify(opts.Input).HasFuncMap
}

// identify says nothing of a file that cannot be read. The rewrite will say what is wrong with it.
func identify(path string) rewrite.Identity {
	id, _ := rewrite.Identify(path)
	return id
}

func train(ctx context.Context, out console, opts rewrite.Options, s settings) (*rewrite.Result, error) {
	bar := progressBar{screen: out.stderr}
	defer bar.stop()
	opts.Progress = bar.update
	return rewrite.Train(ctx, opts, s.workloadOn(out))
}

func optimize(ctx context.Context, out console, opts rewrite.Options) (*rewrite.Result, error) {
	bar := progressBar{screen: out.stderr}
	defer bar.stop()
	opts.Progress = bar.update
	return rewrite.Optimize(ctx, opts)
}
