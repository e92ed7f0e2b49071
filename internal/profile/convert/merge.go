package convert

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/boltyaml"
	"github.com/gobolt/gobolt/internal/profile/perf"
	"github.com/gobolt/gobolt/internal/profile/preagg"
)

// MergesAs returns the format that the sum of these files has, unless another is asked for.
func MergesAs(paths []string) Format {
	// Looking into a pipe would use it up.
	if info, err := os.Stat(paths[0]); err != nil || !info.Mode().IsRegular() {
		return Fdata
	}
	f, err := profile.Open(paths[0])
	if err != nil {
		return Fdata
	}
	defer f.Close()
	if boltyaml.Is(f.Head) {
		return YAML
	}
	return Fdata
}

// Merge writes the sum of files without their program. YAML goes only with YAML.
func Merge(ctx context.Context, paths []string, out Output) (warnings []string, err error) {
	if out.Format == YAML {
		return nil, mergeYAML(ctx, paths, out)
	}
	sum, err := sumOf(ctx, paths)
	if err != nil {
		return nil, err
	}
	if out.Format == Gobolt {
		return sum.Warnings, sum.WriteGobolt(out)
	}
	if sum.MixesBuilds {
		sum.Warnings = append(sum.Warnings, profile.ErrMixedBuilds.Error())
	}
	return sum.Warnings, sum.WriteFdata(out)
}

// sumOf reads files that need no program, and have the same kind of record.
func sumOf(ctx context.Context, paths []string) (*profile.Profile, error) {
	sum := profile.New()
	var idle error
	distinct := 0
	err := eachFile(ctx, paths, func(f *profile.File) error {
		// Of the files of many processes, some may have counted nothing.
		if err := addNamed(sum, f); errors.Is(err, profile.ErrNothingRan) {
			idle = err
		} else if err != nil {
			return err
		}
		// A build's training leaves thousands of files with much the same records.
		if len(paths) > 2 && len(sum.Branches) > 2*distinct {
			sum.Branches = combined(sum.Branches)
			distinct = len(sum.Branches)
		}
		if len(sum.Branches) > 0 && len(sum.Samples) > 0 {
			return fmt.Errorf("%s and %s: %w", paths[0], f.Path, profile.ErrMixed)
		}
		return nil
	})
	if err == nil && len(sum.Branches)+len(sum.Samples) == 0 {
		err = idle
	}
	return sum, err
}

// addNamed adds a file whose records have names, so that it needs no program.
func addNamed(sum *profile.Profile, f *profile.File) error {
	if boltyaml.Is(f.Head) || preagg.Is(f.Head) {
		return fmt.Errorf("%s: is neither fdata nor in gobolt's format; %s", f.Path, profile.ConvertFirst)
	}
	return sum.Read(f)
}

// ReadAlone reads what a file says without its program: its records or, of a perf.data file, where the samples lie.
func ReadAlone(ctx context.Context, path string) (*profile.Profile, *perf.Spread, error) {
	f, err := profile.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	if perf.Is(f.Head) {
		spread, err := spreadOf(ctx, f)
		return nil, spread, err
	}
	prof := profile.New()
	if err := addNamed(prof, f); err != nil {
		return nil, nil, err
	}
	if len(prof.Branches) > 0 && len(prof.Samples) > 0 {
		return nil, nil, fmt.Errorf("%s: %w", path, profile.ErrMixed)
	}
	return prof, nil, nil
}

// combined sums, in place, the records that have the same ends.
func combined(branches []profile.Branch) []profile.Branch {
	position := map[[2]profile.Location]int{}
	add := func(a, b uint64) uint64 { return min(min(a, math.MaxInt64)+min(b, math.MaxInt64), math.MaxInt64) }
	sums := branches[:0]
	for _, b := range branches {
		ends := [2]profile.Location{b.From, b.To}
		if i, seen := position[ends]; seen {
			sums[i].Count, sums[i].Mispredicted = add(sums[i].Count, b.Count), add(sums[i].Mispredicted, b.Mispredicted)
		} else {
			position[ends] = len(sums)
			sums = append(sums, b)
		}
	}
	return sums
}

func mergeYAML(ctx context.Context, paths []string, out Output) error {
	var sum *boltyaml.Document
	err := eachFile(ctx, paths, func(f *profile.File) error {
		if !boltyaml.Is(f.Head) {
			return fmt.Errorf("%s: is not YAML, so it cannot be merged into YAML; %s", f.Path, profile.ConvertFirst)
		}
		document, err := boltyaml.Read(f, f.Path)
		if err != nil || sum == nil {
			sum = document
			return err
		}
		return sum.Add(document)
	})
	if err != nil {
		return err
	}
	return sum.Write(out)
}

func eachFile(ctx context.Context, paths []string, read func(*profile.File) error) error {
	for _, path := range paths {
		f, err := profile.Open(path)
		if err != nil {
			return err
		}
		err = read(f)
		err = cmp.Or(f.CheckUnchanged(), err)
		f.Close()
		if err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}
