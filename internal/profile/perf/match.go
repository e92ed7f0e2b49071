package perf

import (
	"debug/elf"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/internal/table/kernel/module"
)

var (
	// ErrBuildID says that another build of the file was recorded.
	ErrBuildID = errors.New("the build-id does not match")
	// ErrNotRecorded says that a recording has no samples in the file.
	ErrNotRecorded = errors.New("the recording has no samples")
)

// match returns the recorded files that are f.
func (r *Recording) match(f *input.File, path string, ignoreBuildID bool) ([]*File, error) {
	id := buildID(f)
	if same := r.withBuildID(id); len(same) > 0 {
		return same, nil
	}
	named := r.named(f, path)
	if len(named) == 0 {
		return nil, fmt.Errorf("%w in %s%s", ErrNotRecorded, path, r.busiest())
	}
	for _, other := range named {
		if id != nil && other.BuildID != nil && !ignoreBuildID {
			return nil, fmt.Errorf("%w: %s has %x, but the recorded %s had %x; record this build, name its rewrite with "+hint.SampledFile+", or pass "+hint.IgnoreBuildID+" if the code is the same",
				ErrBuildID, path, id, other.Path, other.BuildID)
		}
	}
	return named, nil
}

func buildID(f *input.File) []byte {
	note, _ := f.BuildID()
	return keepID(note.Desc)
}

// Is reports whether the build-ids show the recorded file to be other.
func (f *File) Is(other *input.File) bool { return f.has(buildID(other)) }

func (f *File) has(id []byte) bool {
	// perf cuts a long build-id short, and older versions pad a short one.
	padded := func(id []byte) (fixed [maxBuildID]byte) {
		copy(fixed[:], id)
		return fixed
	}
	return id != nil && f.BuildID != nil && padded(f.BuildID) == padded(id)
}

// guesses returns the matched files that neither a build-id nor their path shows to be f.
func guesses(matched []*File, f *input.File, path string) []*File {
	if slices.ContainsFunc(matched, func(m *File) bool { return m.Is(f) }) {
		return nil
	}
	return filter(matched, func(m *File) bool { return (m.BuildID == nil || buildID(f) == nil) && m.livePath() != resolve(path) })
}

func (r *Recording) withBuildID(id []byte) []*File {
	same := filter(r.Files, func(f *File) bool { return f.has(id) })
	// The kernel leaves the build-id out of a mapping if the file's first page is not in memory.
	return append(same, filter(r.Files, func(f *File) bool {
		return f.BuildID == nil && slices.ContainsFunc(same, func(known *File) bool { return known.Path == f.Path })
	})...)
}

// named returns the files that were recorded at path, or failing that, under its base name.
func (r *Recording) named(f *input.File, path string) []*File {
	if f.Object != nil {
		name := module.Name(f)
		return filter(r.Files, func(f *File) bool { return name != "" && f.moduleName() == name })
	}
	if isKernel(f) {
		return filter(r.Files, (*File).isKernel)
	}
	resolved := resolve(path)
	if there := filter(r.Files, func(f *File) bool { return f.livePath() == resolved }); len(there) > 0 {
		return there
	}
	// The file may have been brought from elsewhere.
	return filter(r.Files, func(f *File) bool {
		name := filepath.Base(f.livePath())
		return name == filepath.Base(path) || name == filepath.Base(resolved)
	})
}

// resolve returns a path as perf would have it, with its links followed.
func resolve(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		if followed, err := filepath.EvalSymlinks(absolute); err == nil {
			return followed
		}
	}
	return path
}

func (f *File) livePath() string { return strings.TrimSuffix(f.Path, " (deleted)") }

func isKernel(f *input.File) bool {
	return slices.ContainsFunc(f.Segments, func(s input.Segment) bool { return isCode(s) && address(s.Addr) >= kernelHalf })
}

func isCode(s input.Segment) bool { return s.Type == elf.PT_LOAD && s.Flags&elf.PF_X != 0 }

// busiest ends the error for a file without samples.
func (r *Recording) busiest() string {
	sampled := filter(r.Files, func(f *File) bool { return f.total > 0 })
	if len(sampled) == 0 {
		return ", or in any other file"
	}
	var names []string
	for _, f := range sampled[:min(len(sampled), 3)] {
		names = append(names, fmt.Sprintf("%s (%d)", f.Path, f.total))
	}
	return "; most are in " + strings.Join(names, ", ")
}

func filter(files []*File, keep func(*File) bool) []*File {
	return slices.DeleteFunc(slices.Clone(files), func(f *File) bool { return !keep(f) })
}
