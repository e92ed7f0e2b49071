package convert

import (
	"context"
	"fmt"
	"io"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/pprof"
)

// fromPprof sums what a CPU profile has of the program, of its rewrites, and of its other builds.
func (r *Reader) fromPprof(f *profileFile) (*profile.Profile, error) {
	recording, err := readPprof(f)
	if err != nil {
		return nil, err
	}
	rewrites, err := r.openRewrites(recording)
	if err != nil {
		return nil, err
	}
	opts := pprof.Options{IgnoreBuildID: r.IgnoreBuildID}
	for _, sampled := range rewrites {
		defer sampled.Close()
		back := backMapper{r.Program.Arch, sampled.File, sampled.m}
		opts.Images = append(opts.Images, pprof.Image{File: sampled.File, Path: sampled.path, Origin: back.instruction})
	}
	opts.Images = append(opts.Images, pprof.Image{File: r.Program.File, Path: r.Path})
	seen, shares, err := recording.Match(r.Program, opts)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Path, err)
	}
	r.Stale.Exact += shares.Exact
	r.Stale.Inferred += shares.Inferred
	r.Stale.Lost += shares.Lost
	r.Fresh -= shares.Exact + shares.Inferred // Read counts all that needs no more matching
	prof := new(profile.Profile)
	return prof, r.addOwnRecords(prof, seen)
}

func readPprof(f *profileFile) (*pprof.Recording, error) {
	recording, err := pprof.Read(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Path, err)
	}
	return recording, nil
}

// openRewrites opens the rewrite that the user named, or else those that still lie where they were profiled.
func (r *Reader) openRewrites(recording *pprof.Recording) (rewrites []*rewritten, err error) {
	if r.SampledFile != "" {
		sampled, err := r.openRewritten(r.SampledFile)
		if err != nil {
			return nil, err
		}
		return []*rewritten{sampled}, nil
	}
	const maxRewrites = 16
	for _, path := range recording.Paths() {
		if len(rewrites) == maxRewrites || !atomicfile.IsRegular(path) {
			continue
		}
		if sampled, err := r.openRewritten(path); err == nil {
			rewrites = append(rewrites, sampled)
		}
	}
	return rewrites, nil
}

// MergePprof writes the sum of pprof's CPU profiles as one.
func MergePprof(ctx context.Context, paths []string, out io.Writer) error {
	var sum *pprof.Recording
	err := eachFile(ctx, paths, func(f *profileFile) error {
		if !f.isPprof() {
			return fmt.Errorf("%s: is not a pprof profile, and only those can be merged into one without the program; use %s", f.Path, hint.ConvertAll)
		}
		recording, err := readPprof(f)
		if err != nil || sum == nil {
			sum = recording
			return err
		}
		if err := sum.Add(recording); err != nil {
			return fmt.Errorf("%s: %w", f.Path, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return sum.Write(out)
}
