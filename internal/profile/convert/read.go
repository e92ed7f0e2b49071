package convert

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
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
	// Early stands for the first file, unless it is nil.
	Early *Early

	// Stale says what became of the counts from other builds, and Fresh is the sum of all others.
	Stale stale.Shares
	Fresh float64
	// Spread says where the samples of perf's recordings lie.
	Spread perf.Spread
	// Uncounted is a file that has no census.
	Uncounted string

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
		if prof.Census == nil {
			r.Uncounted = path
		}
		var code [32]byte
		if prof.Build != nil && prof.Build.Code != r.codeHash() {
			code = prof.Build.Code
		} else {
			r.takeAsFresh(prof, len(paths) > 1)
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
	sum := new(profile.Profile)
	for _, prof := range builds {
		prof, err := r.refreshed(prof)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", paths[0], err)
		}
		sum.Add(prof)
	}
	return sum, nil
}

// takeAsFresh marks a profile as one of this very code. A sum goes by name where symbols differ, as they
// do between machines with and without the debug file. So one with addresses gets the program's names.
func (r *Reader) takeAsFresh(prof *profile.Profile, isSummed bool) {
	if prof.Build != nil && isSummed {
		names := map[addr.Range]string{}
		for _, s := range attach.Symbols(r.Program) {
			names[s.Range] = s.Name
		}
		renamed := slices.Clone(prof.Defined())
		for i, s := range renamed {
			renamed[i].Name = cmp.Or(names[s.Range], s.Name)
		}
		prof.Define(renamed)
	}
	prof.Build = nil
}

func (r *Reader) codeHash() [32]byte {
	if r.code == [32]byte{} {
		r.code = attach.CodeHash(r.Program.File)
	}
	return r.code
}

// refreshed matches a profile to the program, if it is of another build.
func (r *Reader) refreshed(prof *profile.Profile) (*profile.Profile, error) {
	if prof.Build == nil {
		r.Fresh += prof.Total()
		return prof, nil
	}
	prof.Census = nil
	return stale.Refresh(r.Pool, r.Program, prof, &r.Stale)
}

func (r *Reader) readFile(ctx context.Context, path string) (*profile.Profile, error) {
	if prof := r.Early.take(); prof != nil {
		return prof, nil
	}
	f, err := openProfile(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	prof, err := r.readAny(ctx, f)
	return prof, cmp.Or(f.checkUnchanged(), err)
}

// readAny tells the format by content.
func (r *Reader) readAny(ctx context.Context, f *profileFile) (prof *profile.Profile, err error) {
	switch {
	case perf.Is(f.Head):
		prof, err = r.fromPerfData(ctx, f)
		if err != nil {
			err = fmt.Errorf("%s: %w", f.Path, err)
		}
	case f.isPprof():
		prof, err = r.fromPprof(f)
	case boltyaml.Is(f.Head):
		prof, err = r.fromYAML(f)
	case preagg.Is(f.Head):
		prof, err = r.fromPreaggregated(f)
	default:
		return fromNamed(f)
	}
	if err != nil {
		return nil, err
	}
	if prof.Total() == 0 {
		return nil, fmt.Errorf("%s: the profile has no counts for the code of %s; collect one from this very file", f.Path, r.Path)
	}
	return prof, nil
}

func (r *Reader) fromYAML(f *profileFile) (*profile.Profile, error) {
	document, err := boltyaml.Read(f, f.Path)
	if err != nil {
		return nil, err
	}
	return document.Records(r.Pool, r.Program)
}

// fromNamed reads fdata, or gobolt's own format.
func fromNamed(f *profileFile) (*profile.Profile, error) {
	prof := new(profile.Profile)
	if err := f.addTo(prof); err != nil {
		return nil, err
	}
	sortIfNamed(prof)
	return prof, nil
}

// sortIfNamed keeps the order of a text's lines from changing the layout.
func sortIfNamed(prof *profile.Profile) {
	if prof.Build == nil {
		prof.Unlink()
		prof.Compact()
	}
}
