package convert

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/perf"
)

// fromPerfData sums what perf recorded of the program and of its rewrites.
func (r *Reader) fromPerfData(ctx context.Context, f *profileFile) (*profile.Profile, error) {
	recording, err := readRecording(ctx, f, perf.Options{IgnoreBranches: r.IgnoreBranches, PID: r.PID})
	if err != nil {
		return nil, err
	}
	defer r.Spread.Add(recording)
	sum := new(profile.Profile)
	if r.SampledFile != "" {
		sampled, err := r.openRewritten(r.SampledFile)
		if err != nil {
			return nil, err
		}
		defer sampled.Close()
		return sum, r.takeRewrite(sum, recording, sampled)
	}

	var failure error // of the first rewrite, which says more than that the program was not recorded
	for _, recorded := range slices.Clone(recording.Files) {
		// A recording also names devices, and files that are gone or were replaced by their rewrite.
		taken := !slices.Contains(recording.Files, recorded)
		if taken || !atomicfile.IsRegular(recorded.Path) || recorded.Is(r.Program.File) {
			continue
		}
		if sampled, err := r.openRewritten(recorded.Path); err == nil {
			failure = cmp.Or(failure, r.takeRewrite(sum, recording, sampled))
			sampled.Close()
		}
	}
	seen, err := recording.Take(r.Program.File, r.Path, r.IgnoreBuildID && !sum.MappedBack)
	switch {
	case err == nil:
		return sum, r.addOwnRecords(sum, seen)
	case sum.MappedBack:
		return sum, ctx.Err()
	}
	return nil, cmp.Or(failure, err)
}

func (r *Reader) takeRewrite(sum *profile.Profile, recording *perf.Recording, sampled *rewritten) error {
	seen, err := recording.Take(sampled.File, sampled.path, r.IgnoreBuildID)
	if err != nil {
		return err
	}
	return r.addMappedBack(sum, seen, sampled)
}

func readRecording(ctx context.Context, f *profileFile, options perf.Options) (*perf.Recording, error) {
	var in io.Reader = f
	if atomicfile.IsRegular(f.Path) { // some files describe their events at the end
		file, err := os.Open(f.Path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		in = struct {
			io.Reader
			io.ReaderAt
		}{f, file}
	}
	return perf.Read(ctx, in, options)
}

// Spread says in which files the samples of a perf.data file lie: those of one process, or all for 0.
func Spread(ctx context.Context, path string, pid uint32) (_ *perf.Spread, err error) {
	defer parallel.Recover(&err)
	f, err := openProfile(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if !perf.Is(f.Head) {
		return nil, fmt.Errorf("%s: is not a recording of perf's, and no other profile says which files ran", path)
	}
	return spreadOf(ctx, f, pid)
}

func spreadOf(ctx context.Context, f *profileFile, pid uint32) (*perf.Spread, error) {
	recording, err := readRecording(ctx, f, perf.Options{IgnoreBranches: true, PID: pid})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Path, err)
	}
	spread := new(perf.Spread)
	spread.Add(recording)
	if spread.Total == 0 {
		return nil, fmt.Errorf("%s: the recording has no samples", f.Path)
	}
	return spread, nil
}
