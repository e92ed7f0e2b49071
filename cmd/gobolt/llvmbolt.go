package main

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/rewrite"
)

// llvmBoltSettings is what only llvm-bolt's form asks for.
type llvmBoltSettings struct {
	instrument, aggregateOnly bool
	dynoStats, noThreads      bool
	// yamlCopy is where the profile is also saved.
	yamlCopy string
	// defaultProfile, if set, is where a program counts without -instrumentation-file.
	defaultProfile string
}

// llvmBoltForm is what runs when the first argument names no command.
func llvmBoltForm() command {
	return command{
		name:  "llvm-bolt",
		usage: "llvm-bolt IN -o OUT [-data=PROFILE] [flags]\n  gobolt IN -o OUT [-data=PROFILE] [flags]",
		about: `Without a command, or through a link named llvm-bolt, gobolt takes llvm-bolt's
command line, with llvm-bolt's defaults: nothing is reordered or split unless a
flag asks for it, and -lite is on. With no profile, all functions move.
Through the link, programs count into /tmp/prof.fdata by default, and replace
the profile of another build.`,
		examples: `  llvm-bolt app -o app.inst -instrument -instrumentation-file=$PWD/app.fdata
  llvm-bolt app -o app.opt -data=app.fdata -reorder-blocks=ext-tsp \
      -reorder-functions=cdsort -split-functions -split-all-cold -split-eh`,
		flags: rewriteFlags | outputFlags | namesFlags | dataFlags | samplingFlags | formatFlags | tuningFlags | instrumentFlags |
			llvmBoltFlags | aggregateFlags | hintFlags | refusedFlags,
		defaults: settings{
			options: rewrite.Options{BlockOrder: rewrite.BlocksAsInput, FunctionOrder: rewrite.FunctionsAsInput, KeepPLTCalls: true},
			lite:    true,
		},
		run: runLLVMBolt,
	}
}

func runLLVMBolt(ctx context.Context, out console, s settings) error {
	warnOfHints(out, s.given)
	if s.llvmBolt.noThreads {
		s.options.Threads = 1
	}
	switch {
	case s.llvmBolt.instrument && s.llvmBolt.aggregateOnly:
		return usagef("-instrument makes a program, and perf2bolt and -aggregate-only make a profile; choose one")
	case s.llvmBolt.instrument:
		return instrumentAsLLVMBolt(ctx, out, s)
	case s.instrumentation.ProfileFile != "" || s.instrumentation.AppendPID:
		out.warn("the instrumentation flags have no effect without -instrument")
	}
	if s.llvmBolt.aggregateOnly {
		return aggregate(ctx, out, s)
	}
	return optimizeAsLLVMBolt(ctx, out, s)
}

func warnOfHints(out console, given []flag) {
	var names []string
	for _, f := range given {
		if f.group == hintFlags {
			names = append(names, "-"+f.name)
		}
	}
	if len(names) > 0 {
		out.warn("ignoring llvm-bolt's tuning hints: " + strings.Join(names, " "))
	}
}

func instrumentAsLLVMBolt(ctx context.Context, out console, s settings) error {
	if len(s.options.Profiles) > 0 || s.llvmBolt.yamlCopy != "" {
		out.warn("-data, -p and -w have no effect with -instrument")
	}
	s.options.Profiles = nil
	// A kernel writes no file.
	if s.instrumentation.ProfileFile == "" && len(s.operands) == 1 && !identify(s.operands[0]).Kernel {
		s.instrumentation.ProfileFile = s.llvmBolt.defaultProfile
	}
	return runInstrument(ctx, out, s)
}

func optimizeAsLLVMBolt(ctx context.Context, out console, s settings) error {
	opts, err := llvmBoltOptions(s)
	if err != nil {
		return err
	}
	copies, err := yamlCopy(ctx, out, opts, s)
	if err != nil {
		return err
	}
	return report(out, opts.Output, s.stats, func(finish finisher) (*rewrite.Result, error) {
		opts.Finish = func(result *rewrite.Result) ([]rewrite.File, error) {
			files, err := finish(result)
			if err != nil {
				return nil, err
			}
			return append(files, copies...), printDynoStats(out, opts, s, result)
		}
		return optimize(ctx, out, opts)
	})
}

func printDynoStats(out console, opts rewrite.Options, s settings, result *rewrite.Result) error {
	if !s.llvmBolt.dynoStats || result.Profile == nil {
		return nil
	}
	w := out.stdout
	if s.stats == standardOutput || s.llvmBolt.yamlCopy == standardOutput || opts.Output == "/dev/stdout" {
		w = out.stderr
	}
	_, err := io.WriteString(w, dynoStats(result.Profile))
	return err
}

func llvmBoltOptions(s settings) (rewrite.Options, error) {
	s.lite = s.lite && len(s.options.Profiles) > 0
	return s.rewriteOptions()
}

// yamlCopy returns the file that -w asks for, which is put in place with the output.
func yamlCopy(ctx context.Context, out console, opts rewrite.Options, s settings) ([]rewrite.File, error) {
	path := s.llvmBolt.yamlCopy
	switch {
	case path == "":
		return nil, nil
	case len(opts.Profiles) == 0:
		out.warn("-w has no effect without a profile")
		return nil, nil
	case path == s.stats || atomicfile.Overwrites(path, opts.Output) || atomicfile.Overwrites(path, s.stats):
		return nil, usagef("two outputs name %s", path)
	case path == standardOutput:
		return nil, convertProfiles(ctx, out, opts, out.profileOutput(path, rewrite.FormatYAML))
	}
	for _, input := range slices.Concat(opts.Profiles, []string{opts.Input, opts.DebugFile, opts.SampledFile}) {
		if atomicfile.Overwrites(path, input) {
			return nil, usagef("writing %s would overwrite the input %s", path, input)
		}
	}
	if err := out.profileOutput(path, rewrite.FormatYAML).Check(); err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err := convertProfiles(ctx, out, opts, rewrite.ProfileOutput{Writer: &text, Format: rewrite.FormatYAML})
	return []rewrite.File{{Path: path, Data: text.Bytes()}}, err
}
