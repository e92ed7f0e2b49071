package convert

import (
	"context"
	"fmt"

	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/internal/load"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/profile"
)

// Reading is an open program with the sum of its profiles.
type Reading struct {
	Input *load.Input
	Reader
	Profile *profile.Profile
}

// Open lifts the job's program and reads its profiles, of which there may be none.
// Samples of a binary that gobolt wrote are mapped back to the file that it was made from.
func Open(ctx context.Context, job Job) (*Reading, error) {
	in, err := load.Open(job.Binary, load.DebugSearch{File: job.DebugFile, Roots: job.DebugDirs})
	if err != nil {
		return nil, err
	}
	r := &Reading{Input: in}
	err = in.Guard(func() error {
		pool := parallel.NewPool(ctx, job.Threads)
		loaded, err := load.Program(pool, in.File, load.Options{})
		if err != nil {
			return fmt.Errorf("%s: %w", job.Binary, err)
		}
		r.Reader = Reader{Pool: pool, Program: loaded.Program, Path: job.Binary, Sampling: job.Sampling, toOriginal: true}
		r.Profile, err = r.Read(ctx, job.Profiles)
		return err
	})
	if err != nil {
		in.Close()
		return nil, err
	}
	return r, nil
}

// Close closes the program.
func (r *Reading) Close() { r.Input.Close() }

// Write writes the sum in one format.
func (r *Reading) Write(out Output) error {
	return r.Input.Guard(func() error { return r.write(r.Profile, out) })
}

// Summary describes the sum.
func (r *Reading) Summary() *Summary { return r.summarize(r.Profile) }

// CheckOwnAddresses returns an error if the sum is at the addresses of another file than the program.
func (r *Reader) CheckOwnAddresses() error {
	if r.readOriginal {
		return fmt.Errorf("%s: is a rewrite, and only fdata can be written without the file that it was made from; name that file, and this one with "+hint.SampledFile, r.Path)
	}
	return nil
}
