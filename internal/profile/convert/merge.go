package convert

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/boltyaml"
	"github.com/gobolt/gobolt/internal/profile/counters"
	"github.com/gobolt/gobolt/internal/profile/fdata"
	"github.com/gobolt/gobolt/internal/profile/perf"
	"github.com/gobolt/gobolt/internal/profile/preagg"
)

// MergesAs returns the format that the sum of these files has, unless another is asked for.
func MergesAs(paths []string) Format {
	// Looking into a pipe would use it up.
	if info, err := os.Stat(paths[0]); err != nil || !info.Mode().IsRegular() {
		return Fdata
	}
	f, err := openProfile(paths[0])
	if err != nil {
		return Fdata
	}
	defer f.Close()
	if f.isPprof() {
		return Pprof
	}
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
		return sum.Warnings, counters.WriteProfile(out, sum)
	}
	if sum.MixesBuilds {
		sum.Warnings = append(sum.Warnings, profile.ErrMixedBuilds.Error())
	}
	return sum.Warnings, fdata.Write(out, sum)
}

// sumOf reads files that need no program, and have the same kind of record.
func sumOf(ctx context.Context, paths []string) (*profile.Profile, error) {
	sum := new(profile.Profile)
	var idle error
	err := eachFile(ctx, paths, func(f *profileFile) error {
		// Of the files of many processes, some may have counted nothing.
		if err := addNamed(sum, f); errors.Is(err, counters.ErrNothingRan) {
			idle = err
		} else if err != nil {
			return err
		}
		// A build's training leaves thousands of files with much the same records.
		if len(paths) > 2 {
			sum.CompactIfGrown()
		}
		if sum.HasBothKinds() {
			return fmt.Errorf("%s and %s: %w", paths[0], f.Path, fdata.ErrMixed)
		}
		return nil
	})
	if err == nil && sum.Len() == 0 {
		err = idle
	}
	return sum, err
}

// addNamed adds a file whose records have names, so that it needs no program.
func addNamed(sum *profile.Profile, f *profileFile) error {
	if f.isPprof() {
		return fmt.Errorf("%s: is a pprof profile, which without its program can be merged only with others, into a .pprof file; or %s", f.Path, fdata.ConvertFirst)
	}
	if boltyaml.Is(f.Head) || preagg.Is(f.Head) {
		return fmt.Errorf("%s: is neither fdata nor in gobolt's format; %s", f.Path, fdata.ConvertFirst)
	}
	return f.addTo(sum)
}

// ReadAlone reads what a file says without its program: its records or, of a perf.data file, where the samples lie.
func ReadAlone(ctx context.Context, path string) (*profile.Profile, *perf.Spread, error) {
	f, err := openProfile(path)
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	if perf.Is(f.Head) {
		spread, err := spreadOf(ctx, f, 0)
		return nil, spread, err
	}
	if f.isPprof() {
		recording, err := readPprof(f)
		if err != nil {
			return nil, nil, err
		}
		return recording.ByFunction(), nil, nil
	}
	prof := new(profile.Profile)
	if err := addNamed(prof, f); err != nil {
		return nil, nil, err
	}
	if prof.HasBothKinds() {
		return nil, nil, fmt.Errorf("%s: %w", path, fdata.ErrMixed)
	}
	return prof, nil, nil
}

func mergeYAML(ctx context.Context, paths []string, out Output) error {
	var sum *boltyaml.Document
	err := eachFile(ctx, paths, func(f *profileFile) error {
		if !boltyaml.Is(f.Head) {
			return fmt.Errorf("%s: is not YAML, so it cannot be merged into YAML; %s", f.Path, fdata.ConvertFirst)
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

func eachFile(ctx context.Context, paths []string, read func(*profileFile) error) error {
	for _, path := range paths {
		f, err := openProfile(path)
		if err != nil {
			return err
		}
		err = read(f)
		err = cmp.Or(f.checkUnchanged(), err)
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
