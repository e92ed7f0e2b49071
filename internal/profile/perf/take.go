package perf

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/profile"
)

// Take returns the counts of f, which was opened from path. The recorded files
// with its build-id are f. If there are none, those with its name are, unless
// they have another build-id and that is not to be ignored.
//
// Those files leave the recording, so that a namesake of f cannot claim them too.
func (r *Recording) Take(f *input.File, path string, ignoreBuildID bool) (*profile.Profile, error) {
	files, err := r.match(f, path, ignoreBuildID)
	if err != nil {
		return nil, err
	}
	prof := new(profile.Profile)
	prof.Warnings = slices.Clone(r.warnings)
	hasBranches := slices.ContainsFunc(files, func(f *File) bool { return f.branches != nil })
	used := map[*event]bool{}
	var taken uint64
	for _, file := range files {
		locate, err := locatorOf(file, f)
		if err != nil {
			return nil, err
		}
		events, add := file.sampleEvents, file.addSamplesTo
		if hasBranches {
			events, add = file.branchEvents, file.addBranchesTo
		}
		add(prof, locate)
		taken += file.samplesIn(locate)
		for _, e := range events {
			used[e] = true
		}
	}
	if len(prof.Samples)+len(prof.Branches) == 0 {
		return nil, fmt.Errorf("%w in the code of %s; the recorded %s must have been another build", ErrNotRecorded, path, files[0].Path)
	}
	for _, e := range r.events {
		if used[e] && !slices.Contains(prof.Events, e.name) {
			prof.Events = append(prof.Events, e.name)
			if !hasBranches && e.fields&fieldBranches != 0 && !r.options.IgnoreBranches {
				prof.Warnings = append(prof.Warnings, uselessStacks(e))
			}
		}
	}
	if guessed := pathsOf(guesses(files, f, path)); len(guessed) > 0 {
		prof.Warnings = append(prof.Warnings, fmt.Sprintf("with no build-id to compare, the samples of %s are taken for those of %s by name", strings.Join(guessed, " and "), path))
	}
	prof.Compact()
	r.taken += taken
	r.Files = filter(r.Files, func(f *File) bool { return !slices.Contains(files, f) })
	return prof, nil
}

func uselessStacks(e *event) string {
	if e.hasHistory() {
		return fmt.Sprintf("the branch stacks of %s have no entries in this file, so plain samples are used", e.name)
	}
	return fmt.Sprintf("the branch stacks of %s leave out some kinds of branch, so plain samples are used; record with -j any,u", e.name)
}

func pathsOf(files []*File) []string {
	var paths []string
	for _, f := range files {
		paths = append(paths, f.Path)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// A locator turns a recorded offset into an address, which is profile.Outside if no code is there.
type locator func(offset uint64) addr.In

func locatorOf(recorded *File, f *input.File) (locator, error) {
	if f.Object != nil {
		return moduleLocator(f), nil
	}
	code := slices.DeleteFunc(slices.Clone(f.Segments), func(s input.Segment) bool { return !isCode(s) })
	if recorded.isKernel() {
		return kernelLocator(recorded, f, code)
	}
	// Each segment has its own distance between offset and address.
	return func(offset uint64) addr.In {
		offset, distance := recorded.anchorOf(offset)
		for _, s := range code {
			into := offset - uint64(s.Offset)
			// An anchor is the start of a page, and so may lie before its segment.
			if into >= s.FileSize && (distance == 0 || -into >= largestPage) {
				continue
			}
			if a := s.Addr + addr.In(into+distance); holdsCode(code, a) {
				return a
			}
			break
		}
		return profile.Outside
	}, nil
}

const largestPage = 64 << 10

func holdsCode(code []input.Segment, a addr.In) bool {
	return slices.ContainsFunc(code, func(s input.Segment) bool { return s.Stored().Contains(a) })
}

func kernelLocator(recorded *File, f *input.File, code []input.Segment) (locator, error) {
	if recorded.hidden {
		return nil, errors.New("the kernel hid its addresses from perf; record as root, or with kernel.kptr_restrict=0")
	}
	reference := f.Names.Lookup(recorded.reference)
	if reference == nil {
		return nil, fmt.Errorf("the recording places the kernel by the symbol %s, which the file lacks", recorded.reference)
	}
	return func(offset uint64) addr.In {
		a := reference.Value + addr.In(offset)
		if offset == elsewhere || !holdsCode(code, a) {
			return profile.Outside
		}
		return a
	}, nil
}

// samplesIn returns the number of samples in the file, and in what turns out to be a copy of its code.
func (c *counts) samplesIn(locate locator) uint64 {
	n := c.total
	for offset, count := range c.samples {
		if offset >= firstCopy && locate(offset) != profile.Outside {
			n += count
		}
	}
	return n
}

func (c *counts) addSamplesTo(prof *profile.Profile, locate locator) {
	for offset, count := range c.samples {
		if a := locate(offset); a != profile.Outside {
			prof.Samples = append(prof.Samples, profile.Sample{At: a, Count: count})
		}
	}
}

func (c *counts) addBranchesTo(prof *profile.Profile, locate locator) {
	for offsets, taken := range c.branches {
		from, to := locate(offsets.from), locate(offsets.to)
		if from != profile.Outside || to != profile.Outside {
			prof.AddBranch(profile.Branch{From: from, To: to, Count: taken.Count, Mispredicted: taken.Mispredicted})
		}
	}
	for offsets, count := range c.runs {
		start, last := locate(offsets.from), locate(offsets.to)
		if start != profile.Outside && start <= last {
			prof.Runs = append(prof.Runs, profile.Run{Start: start, Last: last, Count: count})
		}
	}
}
