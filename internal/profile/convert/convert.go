// Package convert reads a profile of any format for a given program, and writes it in another.
package convert

import (
	"fmt"
	"io"
	"path/filepath"

	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/boltyaml"
	"github.com/gobolt/gobolt/internal/profile/counters"
	"github.com/gobolt/gobolt/internal/profile/fdata"
	"github.com/gobolt/gobolt/internal/profile/perf"
)

// Format is a way to write a profile.
type Format int

// The formats.
const (
	Fdata Format = iota
	YAML
	// Gobolt is the format that instrumented programs count into. It alone has the hashes that match a profile to a later build.
	Gobolt
	// Pprof is only for the sum of such files.
	Pprof
)

// Sampling says how to find a program in a perf.data file.
type Sampling struct {
	// IgnoreBuildID takes a recorded file of the same name, although its build-id differs.
	IgnoreBuildID bool
	// IgnoreBranches takes plain samples, although the recording has branch stacks.
	IgnoreBranches bool
	// PID, unless it is 0, is the one process whose samples are taken.
	PID uint32
	// SampledFile is the rewrite of the program that was sampled, if it is not where the recording says.
	SampledFile string
}

// Job is a conversion.
type Job struct {
	Binary, DebugFile string
	DebugDirs         []string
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
	Sampled bool
	// Spread is empty unless a profile was a recording of perf's.
	Spread   perf.Spread
	Warnings []string
}

func (r *Reader) write(prof *profile.Profile, out Output) error {
	if out.Format == Fdata {
		return fdata.Write(out, prof)
	}
	if err := r.CheckOwnAddresses(); err != nil {
		return err
	}
	if out.Format == YAML {
		document, err := boltyaml.FromRecords(r.Pool, r.Program, prof, filepath.Base(r.Path))
		if err != nil {
			return err
		}
		return document.Write(out)
	}
	described, err := r.withBuild(prof)
	if err != nil {
		return err
	}
	return counters.WriteProfile(out, described)
}

func (r *Reader) summarize(prof *profile.Profile) *Summary {
	s := &Summary{Sampled: len(prof.Samples) > 0, Spread: r.Spread, Warnings: prof.Warnings}
	for _, f := range prof.Hottest() {
		s.Functions++
		s.Total += f.Count
	}
	if total := r.Stale.Total(); total > 0 {
		s.Warnings = append(s.Warnings, fmt.Sprintf("of the counts from another build, %.1f%% matched exactly, %.1f%% were inferred and %.1f%% were lost",
			100*r.Stale.Exact/total, 100*r.Stale.Inferred/total, 100*r.Stale.Lost/total))
	}
	return s
}
