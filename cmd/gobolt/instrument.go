package main

import (
	"cmp"
	"context"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/rewrite"
)

func instrumentCommand() command {
	return command{
		name:    "instrument",
		summary: "make a copy of a program that records a profile",
		usage:   "gobolt instrument IN -o OUT [flags]",
		about: `Writes a copy of the program or shared library IN that counts what runs.
All its runs add up in one profile. For a kernel or a module, 'gobolt profile
collect' reads the counts.`,
		examples: `  gobolt instrument app -o app.inst
  ./app.inst typical-input
  gobolt optimize app -o app.opt --data app.inst.profile

  # Give each run a profile of its own.
  gobolt instrument libfoo.so -o inst/libfoo.so \
      --instrumentation-file $PWD/foo --instrumentation-file-append-pid`,
		flags: rewriteFlags | outputFlags | namesFlags | dataFlags | instrumentFlags,
		run:   runInstrument,
	}
}

func runInstrument(ctx context.Context, out console, s settings) error {
	opts, err := s.instrumentOptions()
	if err != nil {
		return err
	}
	return report(out, opts.Output, s.stats, func(finish finisher) (*rewrite.Result, error) {
		opts.Finish = func(result *rewrite.Result) ([]rewrite.File, error) {
			if opts.AppendPID {
				result.Instrumentation.ProfileFile += ".PID.fdata"
			}
			return finish(result)
		}
		return instrument(ctx, out, opts)
	})
}

// instrumentOptions checks and completes the options that the flags have set.
func (s settings) instrumentOptions() (rewrite.InstrumentOptions, error) {
	opts := s.instrumentation
	shared, err := s.rewriteOptions()
	if err != nil {
		return opts, err
	}
	opts.Input = shared.Input
	opts.Output = shared.Output
	opts.SkipFuncs = shared.SkipFuncs
	opts.OnlyFuncs = shared.OnlyFuncs
	opts.Profiles = shared.Profiles
	opts.Threads = shared.Threads
	opts.Verify = shared.Verify
	opts.StripDebug = shared.StripDebug
	opts.DebugFile = shared.DebugFile
	opts.DebugDirs = shared.DebugDirs
	switch profile := cmp.Or(opts.ProfileFile, opts.Output+".profile"); {
	case atomicfile.Overwrites(profile, opts.Input):
		return opts, usagef("the profile %s is the input; name another with --instrumentation-file", profile)
	case atomicfile.Overwrites(profile, opts.Output):
		return opts, usagef("the profile %s is the output; name another with --instrumentation-file", profile)
	case opts.DebugFile != "" && atomicfile.Overwrites(profile, opts.DebugFile):
		return opts, usagef("the profile %s is the debug file; name another with --instrumentation-file", profile)
	case s.stats != "" && s.stats != standardOutput && atomicfile.Overwrites(s.stats, profile):
		return opts, usagef("--stats %s would overwrite a profile", s.stats)
	}
	return opts, nil
}

func instrument(ctx context.Context, out console, opts rewrite.InstrumentOptions) (*rewrite.Result, error) {
	bar := progressBar{screen: out.stderr}
	defer bar.stop()
	opts.Progress = bar.update
	return rewrite.Instrument(ctx, opts)
}
