package perf

import (
	"cmp"
	"maps"
	"slices"
)

// NoFile stands for a file where samples lie in none: in generated code, or in mappings that were not recorded.
const NoFile = "[unknown]"

// Spread says in which files the samples of recordings lie. The zero value has none.
type Spread struct {
	// Total is the number of all samples, and Taken of those in the files that were taken.
	Total, Taken uint64

	rest map[string]uint64
}

// FileSamples is the number of samples in one file.
type FileSamples struct {
	Path    string
	Samples uint64
}

// Add adds a recording, from which all that is wanted has been taken.
func (s *Spread) Add(r *Recording) {
	if s.rest == nil {
		s.rest = map[string]uint64{}
	}
	s.Total += r.samples
	s.Taken += r.taken
	unplaced := r.samples - r.taken
	for _, f := range r.Files {
		s.rest[f.Path] += f.total
		unplaced -= f.total
	}
	s.rest[NoFile] += unplaced
}

// Rest returns the files that have samples and were not taken, with the most samples first.
func (s *Spread) Rest() []FileSamples {
	var files []FileSamples
	for _, path := range slices.Sorted(maps.Keys(s.rest)) {
		if n := s.rest[path]; n > 0 {
			files = append(files, FileSamples{path, n})
		}
	}
	slices.SortStableFunc(files, func(a, b FileSamples) int { return cmp.Compare(b.Samples, a.Samples) })
	return files
}
