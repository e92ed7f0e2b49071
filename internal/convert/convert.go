// Package convert reads a profile of any format for a given program, and writes it in another.
package convert

import (
	"context"
	"errors"
	"io"
)

// Format is a way to write a profile.
type Format int

// The formats.
const (
	Fdata Format = iota
	YAML
	// Gobolt is the format that instrumented programs count into. It alone has the hashes that match a profile to a later build.
	Gobolt
)

// Sampling says how to find a program in a perf.data file.
type Sampling struct {
	// IgnoreBuildID takes a recorded file of the same name, although its build-id differs.
	IgnoreBuildID bool
	// IgnoreBranches takes plain samples, although the recording has branch stacks.
	IgnoreBranches bool
	// SampledFile is the rewrite of the program that was sampled, if it is not where the recording says.
	SampledFile string
}

// Job is a conversion.
type Job struct {
	Binary, DebugFile string
	Profiles          []string
	Sampling
	Threads int
}

// Output is one form of the result.
type Output struct {
	io.Writer
	Format Format
}

// Summary describes a finished conversion.
type Summary struct {
	// Functions is how many have counts, and Total is the sum of all counts.
	Functions int
	Total     uint64
	// Sampled says that the counts are plain samples, not branches.
	Sampled  bool
	Warnings []string
}

// Run reads the job's profiles once, and writes their sum to each output.
func Run(ctx context.Context, job Job, outputs ...Output) (*Summary, error) {
	return nil, errors.ErrUnsupported
}
