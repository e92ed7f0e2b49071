package rewrite

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/internal/load"
	"github.com/gobolt/gobolt/internal/profile/convert"
)

// ConvertOptions says what ConvertProfiles does.
type ConvertOptions struct {
	// Input is the ELF file that the profiles are of. If gobolt wrote it, samples
	// are mapped back to the file that it was made from.
	Input string
	// Profiles may have any format, and be perf.data. They are summed.
	Profiles []string
	// Outputs each get the sum. One whose format is not stated gets fdata.
	Outputs []ProfileOutput

	// The other fields are as in Options.
	DebugFile                         string
	DebugDirs                         []string
	IgnoreBuildID, IgnoreBranchStacks bool
	PID                               uint32
	SampledFile                       string
	Threads                           int
}

// Conversion describes the profile that ConvertProfiles wrote.
type Conversion struct {
	// Functions is how many have counts, and Total is the sum of all counts.
	Functions int
	Total     uint64
	// Sampled says that the counts are of plain samples, not of branches.
	Sampled bool
	// Samples is set if a profile was a recording of perf's.
	Samples  *Samples
	Warnings []string
}

// ConvertProfiles writes the sum of a program's profiles in other formats.
func ConvertProfiles(ctx context.Context, opts ConvertOptions) (*Conversion, error) {
	if err := opts.check(); err != nil {
		return nil, err
	}
	job := convert.Job{
		Binary: opts.Input, DebugFile: opts.DebugFile, DebugDirs: opts.DebugDirs, Profiles: opts.Profiles, Threads: opts.Threads,
		Sampling: convert.Sampling{IgnoreBuildID: opts.IgnoreBuildID, IgnoreBranches: opts.IgnoreBranchStacks, SampledFile: opts.SampledFile, PID: opts.PID},
	}
	var done *convert.Summary
	err := writeProfiles(opts.Outputs, func(outputs []convert.Output) error {
		reading, err := convert.Open(ctx, job)
		if err != nil {
			return err
		}
		defer reading.Close()
		warnings, err := writeReading(reading, opts.DebugDirs, opts.Outputs, outputs)
		done = reading.Summary()
		done.Warnings = append(done.Warnings, warnings...)
		return err
	})
	if err != nil {
		return nil, err
	}
	return &Conversion{Functions: done.Functions, Total: done.Total, Sampled: done.Sampled, Samples: newSamples(&done.Spread), Warnings: done.Warnings}, nil
}

// ErrOverwrite is found by errors.Is in the error of ConvertProfiles, CollectProfile, Cover, Train
// or OptimizeAll, if a profile or a report of coverage would replace an input or another output.
var ErrOverwrite = errors.New("an output would overwrite another of the files")

type overwriteError struct{ error }

func (overwriteError) Is(target error) bool { return target == ErrOverwrite }

func (opts *ConvertOptions) check() error {
	if opts.Input == "" || len(opts.Profiles) == 0 || len(opts.Outputs) == 0 {
		return errors.New("converting needs an input, a profile and an output")
	}
	inputs := slices.Concat(opts.Profiles, []string{opts.Input, debugPath(opts.Input, load.DebugSearch{File: opts.DebugFile, Roots: opts.DebugDirs}), opts.SampledFile})
	for i, out := range opts.Outputs {
		if j := slices.IndexFunc(inputs, out.overwrites); j >= 0 {
			return overwriteError{fmt.Errorf("writing %s would overwrite the input %s", out.Path, inputs[j])}
		}
		for _, earlier := range opts.Outputs[:i] {
			if earlier.Writer == nil && out.overwrites(earlier.Path) {
				return overwriteError{fmt.Errorf("two outputs name %s", out.Path)}
			}
		}
	}
	return nil
}

// MergeProfiles writes the sum of profiles, without their program. YAML goes only with YAML, and pprof with pprof.
// The output may be one of the profiles. If its format is not stated, it is MergedFormat's.
func MergeProfiles(ctx context.Context, profiles []string, out ProfileOutput) (warnings []string, err error) {
	if len(profiles) == 0 {
		return nil, errors.New("merging needs a profile")
	}
	if out.statedFormat() == FormatByName {
		out.Format = MergedFormat(profiles)
	}
	isPprof := out.statedFormat() == FormatPprof && MergedFormat(profiles) == FormatPprof
	if out.report() != nil && !isPprof {
		return nil, errors.New("a report for another tool needs the program; use " + hint.ConvertAll)
	}
	err = writeProfiles([]ProfileOutput{out}, func(outputs []convert.Output) (err error) {
		if isPprof {
			return convert.MergePprof(ctx, profiles, outputs[0])
		}
		warnings, err = convert.Merge(ctx, profiles, outputs[0])
		return err
	})
	return warnings, err
}

// MergedFormat is the format that suits the sum of these profiles: YAML for YAML, pprof for pprof, and otherwise fdata.
func MergedFormat(profiles []string) ProfileFormat {
	if len(profiles) == 0 {
		return FormatFdata
	}
	switch convert.MergesAs(profiles) {
	case convert.YAML:
		return FormatYAML
	case convert.Pprof:
		return FormatPprof
	}
	return FormatFdata
}
