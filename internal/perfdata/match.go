package perfdata

import (
	"debug/elf"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/elffile"
)

var (
	// ErrBuildID says that another build of the file was recorded.
	ErrBuildID = errors.New("the build-id does not match")
	// ErrNotRecorded says that a recording has no samples in the file.
	ErrNotRecorded = errors.New("the recording has no samples")
)

// match returns the recorded files that are f.
func (r *Recording) match(f *elffile.File, path string, ignoreBuildID bool) ([]*File, error) {
	note, _ := f.BuildID()
	id := keepID(note.Desc)
	if same := r.withBuildID(id); len(same) > 0 {
		return same, nil
	}
	named := r.named(f, path)
	if len(named) == 0 {
		return nil, fmt.Errorf("%w in %s%s", ErrNotRecorded, path, r.busiest())
	}
	for _, other := range named {
		if id != nil && other.BuildID != nil && !ignoreBuildID {
			return nil, fmt.Errorf("%w: %s has %x, but the recorded %s had %x; record this build, or pass --ignore-build-id if the code is the same",
				ErrBuildID, path, id, other.Path, other.BuildID)
		}
	}
	return named, nil
}

func (r *Recording) withBuildID(id []byte) []*File {
	// perf cuts a long build-id short, and older versions pad a short one.
	padded := func(id []byte) (fixed [maxBuildID]byte) {
		copy(fixed[:], id)
		return fixed
	}
	same := filter(r.Files, func(f *File) bool { return id != nil && f.BuildID != nil && padded(f.BuildID) == padded(id) })
	// The kernel leaves the build-id out of a mapping if the file's first page is not in memory.
	return append(same, filter(r.Files, func(f *File) bool {
		return f.BuildID == nil && slices.ContainsFunc(same, func(known *File) bool { return known.Path == f.Path })
	})...)
}

// named returns the files that were recorded at path, or failing that, under its base name.
func (r *Recording) named(f *elffile.File, path string) []*File {
	if isKernel(f) {
		return filter(r.Files, (*File).isKernel)
	}
	// perf has the path with its links followed, but the file may have been brought from elsewhere.
	resolved := path
	if absolute, err := filepath.Abs(path); err == nil {
		if followed, err := filepath.EvalSymlinks(absolute); err == nil {
			resolved = followed
		}
	}
	pathOf := func(f *File) string { return strings.TrimSuffix(f.Path, " (deleted)") }
	if there := filter(r.Files, func(f *File) bool { return pathOf(f) == resolved }); len(there) > 0 {
		return there
	}
	return filter(r.Files, func(f *File) bool {
		name := filepath.Base(pathOf(f))
		return name == filepath.Base(path) || name == filepath.Base(resolved)
	})
}

func isKernel(f *elffile.File) bool {
	return slices.ContainsFunc(f.Segments, func(s elffile.Segment) bool { return isCode(s) && address(s.Addr) >= kernelHalf })
}

func isCode(s elffile.Segment) bool { return s.Type == elf.PT_LOAD && s.Flags&elf.PF_X != 0 }

// busiest ends the error for a file without samples.
func (r *Recording) busiest() string {
	if len(r.Files) == 0 {
		return ", or in any other file"
	}
	var names []string
	for _, f := range r.Files[:min(len(r.Files), 3)] {
		names = append(names, fmt.Sprintf("%s (%d)", f.Path, f.total))
	}
	return "; most are in " + strings.Join(names, ", ")
}

func filter(files []*File, keep func(*File) bool) []*File {
	return slices.DeleteFunc(slices.Clone(files), func(f *File) bool { return !keep(f) })
}
