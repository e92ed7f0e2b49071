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
	prof, err := fromNamed(f)
	if err := cmp.Or(f.checkUnchanged(), err); err != nil {
		return nil, err
	}
	// The outlines hold on to the whole file, and only another build needs them.
	if prof.Build != nil && prof.Build.Code == attach.CodeHash(file) {
		prof.Build = nil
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
