package main

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/gobolt/gobolt/internal/atomicfile"
	page "github.com/gobolt/gobolt/internal/tool/report"
	"github.com/gobolt/gobolt/internal/tool/train"
	"github.com/gobolt/gobolt/rewrite"
)

// trainAndOptimize optimizes by the counts of one run of s.train, and by any other profiles.
func trainAndOptimize(ctx context.Context, out console, opts rewrite.Options, s settings) (*rewrite.Result, error) {
	if err := checkBeforeTraining(opts); err != nil {
		return nil, err
	}
	session, err := train.Prepare(opts.Input, s.train)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	_, err = instrument(ctx, out, rewrite.InstrumentOptions{
		Input: opts.Input, DebugFile: opts.DebugFile, Output: session.Copy, ProfileFile: session.Profile, SkipFuncs: opts.SkipFuncs, Threads: opts.Threads})
	if err != nil {
		return nil, err
	}
	streams := train.Streams{In: os.Stdin, Out: out.stdout, Err: out.stderr}
	if s.stats == standardOutput || opts.Output == "/dev/stdout" || opts.Report == "/dev/stdout" {
		streams.Out = out.stderr
	}
	if err := session.Run(ctx, streams); err != nil {
		return nil, err
	}
	opts.Profiles = append(slices.Clip(opts.Profiles), session.Profile)
	return optimize(ctx, out, opts)
}

// checkBeforeTraining finds the bad paths that would otherwise waste a long run.
func checkBeforeTraining(opts rewrite.Options) error {
	for _, profile := range opts.Profiles {
		if _, err := os.Stat(profile); err != nil {
			return err
		}
	}
	if opts.Report != "" {
		if err := cmp.Or(page.CheckReplaceable(opts.Report), checkWritable(opts.Report)); err != nil {
			return err
		}
	}
	return checkWritable(opts.Output)
}

func checkWritable(path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return nil // a pipe can be opened only once
	}
	output, err := atomicfile.CreatePrivate(path)
	if err == nil {
		output.Discard()
	}
	return err
}
