package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/profile/convert"
	"github.com/gobolt/gobolt/internal/profile/perf"
	"github.com/gobolt/gobolt/rewrite"
)

func runConvert(ctx context.Context, out console, s settings) error {
	switch {
	case len(s.operands) < 2:
		return usagef("profile convert needs the program and then its profile: gobolt profile convert BINARY FILE... -o OUT")
	case s.options.Output == "":
		return usagef("no output file given; add -o OUT")
	}
	s.options.Input, s.options.Profiles = s.operands[0], s.operands[1:]
	format, _ := s.outputFormat()
	return convertProfiles(ctx, out, s.options, destination{s.options.Output, format})
}

// convertProfiles writes the sum of the profiles of opts.Input to each destination.
func convertProfiles(ctx context.Context, out console, opts rewrite.Options, destinations ...destination) error {
	if err := checkProfileDestinations(destinations, opts); err != nil {
		return err
	}
	job := convert.Job{Binary: opts.Input, DebugFile: opts.DebugFile, Profiles: opts.Profiles, Threads: opts.Threads, Sampling: sampling(opts)}
	var summary *convert.Summary
	err := writeProfiles(out.stdout, destinations, func(outputs []convert.Output) (err error) {
		summary, err = convert.Run(ctx, job, outputs...)
		return err
	})
	if err != nil {
		return err
	}
	out.warn(summary.Warnings...)
	if s := &summary.Spread; float64(s.Taken) < mostSamples*float64(s.Total) {
		out.warn("of the samples, " + timeElsewhere(float64(s.Taken)/float64(s.Total), fileShares(s)))
	}
	unit := "branches"
	if summary.Sampled {
		unit = "samples"
	}
	for _, d := range destinations {
		if d.path != standardOutput {
			fmt.Fprintf(out.stderr, "gobolt: wrote %s: %s %s in %s functions\n",
				printable(d.path), grouped(summary.Total), unit, grouped(uint64(summary.Functions)))
		}
	}
	return nil
}

func fileShares(spread *perf.Spread) (shares []rewrite.FileShare) {
	for _, f := range spread.Rest() {
		shares = append(shares, rewrite.FileShare{File: f.Path, Share: float64(f.Samples) / float64(spread.Total)})
	}
	return shares
}

func sampling(opts rewrite.Options) convert.Sampling {
	return convert.Sampling{IgnoreBuildID: opts.IgnoreBuildID, IgnoreBranches: opts.IgnoreBranchStacks, SampledFile: opts.SampledFile}
}

// checkProfileDestinations refuses to write over an input, or twice to one file.
func checkProfileDestinations(destinations []destination, opts rewrite.Options) error {
	inputs := slices.Concat(opts.Profiles, []string{opts.Input, opts.DebugFile, opts.SampledFile})
	for i, d := range destinations {
		overwrites := func(path string) bool { return d.path != standardOutput && atomicfile.Overwrites(d.path, path) }
		if j := slices.IndexFunc(inputs, overwrites); j >= 0 {
			return usagef("writing %s would overwrite the input %s", d.path, inputs[j])
		}
		if slices.ContainsFunc(destinations[:i], func(other destination) bool { return overwrites(other.path) }) {
			return usagef("two outputs name %s", d.path)
		}
	}
	return nil
}
