package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/gobolt/gobolt/rewrite"
)

// profileOutput is the output that a file name on the command line stands for.
func (c console) profileOutput(path string, format rewrite.ProfileFormat) rewrite.ProfileOutput {
	if path == standardOutput {
		return rewrite.ProfileOutput{Writer: c.stdout, Format: format}
	}
	return rewrite.ProfileOutput{Path: path, Format: format}
}

func runConvert(ctx context.Context, out console, s settings) error {
	switch {
	case len(s.operands) < 2:
		return usagef("profile convert needs the program and then its profile: gobolt profile convert BINARY FILE... -o OUT")
	case s.options.Output == "":
		return usagef("no output file given; add -o OUT")
	}
	s.options.Input = s.operands[0]
	s.options.Profiles = s.operands[1:]
	return convertProfiles(ctx, out, s.options, out.profileOutput(s.options.Output, s.format))
}

// convertProfiles writes the sum of the profiles of opts.Input to each output.
func convertProfiles(ctx context.Context, out console, opts rewrite.Options, outputs ...rewrite.ProfileOutput) error {
	done, err := rewrite.ConvertProfiles(ctx, rewrite.ConvertOptions{
		Input: opts.Input, DebugFile: opts.DebugFile, DebugDirs: opts.DebugDirs, Profiles: opts.Profiles, Outputs: outputs, Threads: opts.Threads,
		IgnoreBuildID: opts.IgnoreBuildID, IgnoreBranchStacks: opts.IgnoreBranchStacks, SampledFile: opts.SampledFile, PID: opts.PID,
	})
	if err != nil {
		return err
	}
	out.warn(done.Warnings...)
	if s := done.Samples; s != nil && s.InInput < mostSamples {
		out.warn("of the samples, " + timeElsewhere(s.InInput, s.Elsewhere))
	}
	for _, o := range outputs {
		if o.Writer == nil {
			fmt.Fprintf(out.stderr, "gobolt: wrote %s: %s %s in %s functions\n",
				printable(o.Path), grouped(done.Total), countedThings(done.Sampled), grouped(uint64(done.Functions)))
		}
	}
	return nil
}

func runMerge(ctx context.Context, out console, s settings) error {
	return mergeProfiles(ctx, out, s.operands, out.profileOutput(cmp.Or(s.options.Output, standardOutput), s.format))
}

func mergeProfiles(ctx context.Context, out console, paths []string, to rewrite.ProfileOutput) error {
	warnings, err := rewrite.MergeProfiles(ctx, paths, to)
	if err == nil {
		out.warn(warnings...)
	}
	return err
}

func runReset(_ context.Context, _ console, s settings) error {
	switch len(s.operands) {
	case 1:
		return rewrite.ResetProfile(s.operands[0])
	case 2:
		return rewrite.ResetKernelProfile(s.operands[0], s.operands[1])
	}
	return usagef("profile reset takes one file, or a kernel and one dump, but also got %q", s.operands[2])
}

func runCollect(ctx context.Context, out console, s settings) error {
	if len(s.operands) > 2 {
		return usagef("profile collect takes a kernel and one dump, but also got %q", s.operands[2])
	}
	kernel := s.operands[0]
	dump := "/proc/kcore"
	if len(s.operands) == 2 {
		dump = s.operands[1]
	}
	path := cmp.Or(s.options.Output, strings.TrimSuffix(kernel, ".inst")+".profile")
	err := rewrite.CollectProfile(ctx, kernel, dump, out.profileOutput(path, rewrite.FormatGobolt))
	if errors.Is(err, rewrite.ErrOverwrite) {
		return usagef("%v with -o", err)
	}
	if err == nil && path != standardOutput {
		fmt.Fprintf(out.stderr, "gobolt: wrote %s\n", printable(path))
	}
	return err
}
