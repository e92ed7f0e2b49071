package convert

import (
	"cmp"
	"context"
	"fmt"

	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/attach"
	"github.com/gobolt/gobolt/internal/profile/boltyaml"
	"github.com/gobolt/gobolt/internal/profile/perf"
	"github.com/gobolt/gobolt/internal/profile/preagg"
	"github.com/gobolt/gobolt/internal/profile/stale"
	"github.com/gobolt/gobolt/internal/program"
)

// Reader reads profiles for a program, whose functions it leaves as they are.
type Reader struct {
	Pool    parallel.Pool
	Program *program.Program
	// Path is that of the program.
	Path string
	Sampling

	// Stale says what became of the counts from other builds, and Fresh is the sum of all others.
	Stale stale.Shares
	Fresh float64
	// Spread says where the samples of perf's recordings lie.
	Spread perf.Spread

	// toOriginal asks that samples of a rewrite be named as in the file that it was made from, and readOriginal says that some were.
	toOriginal, readOriginal bool
	code                     [32]byte
}

// Read returns the sum of files in any formats.
func (r *Reader) Read(ctx context.Context, paths []string) (*profile.Profile, error) {
	// The files of one build are summed first, as matching that build takes time.
	var builds []*profile.Profile
	byCode := map[[32]byte]*profile.Profile{}
	for _, path := range paths {
		prof, err := r.readFile(ctx, path)
		if err != nil {
			return nil, err
		}
		var code [32]byte
		if prof.Build != nil && prof.Build.Code != r.codeHash() {
			code = prof.Build.Code
		} else {
			prof.Build = nil
		}
		if sum := byCode[code]; sum != nil {
			sum.Add(prof)
		} else {
			byCode[code] = prof
			builds = append(builds, prof)
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	sum := profile.New()
	for i, prof := range builds {
		prof, err := r.refreshed(prof)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", paths[0], err)
		}
		if i == 0 {
			sum = prof
		} else {
			sum.Add(prof)
		}
	}
	return sum, nil
}

func (r *Reader) codeHash() [32]byte {
	if r.code == [32]byte{} {
		r.code = attach.CodeHash(r.Program)
	}
	return r.code
}

// refreshed matches a profile to the program, if it is of another build.
func (r *Reader) refreshed(prof *profile.Profile) (*profile.Profile, error) {
	if prof.Build == nil {
		r.Fresh += prof.Total()
		return prof, nil
	}
	return stale.Refresh(r.Pool, r.Program, prof, &r.Stale)
}

func (r *Reader) readFile(ctx context.Context, path string) (*profile.Profile, error) {
	f, err := profile.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	prof, err := r.readAny(ctx, f)
	return prof, cmp.Or(f.CheckUnchanged(), err)
}

// readAny tells the format by content.
func (r *Reader) readAny(ctx context.Context, f *profile.File) (prof *profile.Profile, err error) {
	path := f.Path
	switch {
	case perf.Is(f.Head):
		if prof, err = r.fromPerfData(ctx, f); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	case boltyaml.Is(f.Head):
		document, err := boltyaml.Read(f, path)
		if err != nil {
			return nil, err
		}
		if prof, err = document.Records(r.Pool, r.Program); err != nil {
			return nil, err
		}
	case preagg.Is(f.Head):
		if prof, err = r.fromPreaggregated(f); err != nil {
			return nil, err
		}
	default:
		prof = profile.New()
		if err = prof.Read(f); err == nil && prof.Build == nil {
			prof.Sort()
		}
		return prof, err
	}
	if prof.Total() == 0 {
		return nil, fmt.Errorf("%s: the profile has no counts for the code of %s; collect one from this very file", path, r.Path)
	}
	return prof, nil
}
