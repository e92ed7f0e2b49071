package convert

import (
	"cmp"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/attach"
	"github.com/gobolt/gobolt/internal/profile/counters"
)

// Early is the first of some profiles, if it could be read while the program was still being lifted.
type Early struct{ first *profile.Profile }

// ReadEarly reads the first of the profiles for a file, if an instrumented program counted into it. Such a one needs no program.
func ReadEarly(file *input.File, paths []string) (*Early, error) {
	if len(paths) == 0 || !counters.IsAt(paths[0]) {
		return nil, nil
	}
	f, err := openProfile(paths[0])
	if err != nil {
		return nil, err
	}
	defer f.Close()
	code := attach.CodeHash(file)
	prof, err := counters.ReadProfileFor(code, f.handle, f.opened.Size())
	if err := cmp.Or(f.checkUnchanged(), err); err != nil {
		return nil, err
	}
	sortIfNamed(prof)
	if prof.Build != nil && prof.Build.Code == code {
		prof.Build = nil
		// A sum is made by address only of profiles that have the same symbols.
		if len(paths) == 1 {
			prof.DropUnusedSymbols()
		}
	}
	return &Early{prof}, nil
}

// take returns the profile once, and then nil. e may be nil.
func (e *Early) take() *profile.Profile {
	if e == nil {
		return nil
	}
	prof := e.first
	e.first = nil
	return prof
}
