package convert

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/counts"
	"github.com/gobolt/gobolt/internal/elffile"
	"github.com/gobolt/gobolt/internal/load"
	"github.com/gobolt/gobolt/internal/mapnote"
	"github.com/gobolt/gobolt/internal/perfdata"
	"github.com/gobolt/gobolt/internal/preagg"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/trace"
)

// rewritten is an open file that gobolt made from the program.
type rewritten struct {
	*elffile.File
	path string
	m    *addrmap.Map
}

func (r *Reader) openRewritten(path string) (*rewritten, error) {
	f, err := elffile.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	m, input, err := mapnote.Read(f)
	switch {
	case err != nil:
	case input != mapnote.Identify(r.Program.File):
		err = fmt.Errorf("was not made from %s; convert the samples for the file that it was made from, with --format gobolt", r.Path)
	case f.Section(load.CountersSection) != nil:
		err = errors.New("is instrumented; use its own counts")
	}
	if err != nil {
		f.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &rewritten{f, path, m}, nil
}

// recordedRewrites opens the files of a recording that were made from the program.
func (r *Reader) recordedRewrites(recording *perfdata.Recording) (found []*rewritten, err error) {
	if r.SampledFile != "" {
		one, err := r.openRewritten(r.SampledFile)
		return []*rewritten{one}, err
	}
	for _, f := range recording.Files {
		// A recording also names devices, and files that are gone.
		if info, err := os.Stat(f.Path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		one, err := r.openRewritten(f.Path)
		if err != nil {
			continue
		}
		if slices.ContainsFunc(found, func(other *rewritten) bool { return mapnote.Identify(other.File) == mapnote.Identify(one.File) }) {
			one.Close()
		} else {
			found = append(found, one)
		}
	}
	return found, nil
}

// fromRecording sums what was recorded of the program and of its rewrites.
func (r *Reader) fromRecording(recording *perfdata.Recording) (*profile.Profile, error) {
	rewrites, err := r.recordedRewrites(recording)
	if err != nil {
		return nil, err
	}
	sum := profile.New()
	var failure error
	for _, one := range rewrites {
		defer one.Close()
		t, err := recording.Trace(one.File, one.path, r.IgnoreBuildID)
		if err != nil {
			failure = cmp.Or(failure, err)
			continue
		}
		if err := r.addTrace(sum, mapBack(t, r.Program.Arch, one.File, one.m)); err != nil {
			return nil, err
		}
		sum.MappedBack = true
	}
	if r.SampledFile != "" {
		return sum, failure
	}
	// A rewrite may have the program's name, and its samples are then not the program's.
	t, err := recording.Trace(r.Program.File, r.Path, r.IgnoreBuildID && !sum.MappedBack)
	if err != nil && sum.MappedBack {
		return sum, nil
	}
	if err != nil {
		return nil, cmp.Or(failure, err)
	}
	return sum, r.addOwnTrace(sum, t)
}

func (r *Reader) fromPreaggregated(f *profile.File) (*profile.Profile, error) {
	prof := profile.New()
	if r.SampledFile == "" {
		t, err := preagg.Read(f, f.Path, r.Program.File)
		if err != nil {
			return nil, err
		}
		return prof, r.addOwnTrace(prof, t)
	}
	sampled, err := r.openRewritten(r.SampledFile)
	if err != nil {
		return nil, err
	}
	defer sampled.Close()
	t, err := preagg.Read(f, f.Path, sampled.File)
	if err != nil {
		return nil, err
	}
	prof.MappedBack = true
	return prof, r.addTrace(prof, mapBack(t, r.Program.Arch, sampled.File, sampled.m))
}

// addOwnTrace adds what was seen of the program itself.
func (r *Reader) addOwnTrace(prof *profile.Profile, t *trace.Trace) error {
	f := r.Program.File
	if !r.toOriginal || f.Section(mapnote.SectionName) == nil {
		return r.addTrace(prof, t)
	}
	m, _, err := mapnote.Read(f)
	if err != nil {
		return fmt.Errorf("%s: %w", r.Path, err)
	}
	// The runs that are left lie in code that did not move, so this file serves to follow them.
	t = mapBack(t, r.Program.Arch, f, m)
	r.readOriginal, prof.MappedBack = true, true
	return r.addRecords(prof, profile.NewLocator(prof, originalSymbols(r.Program, m)), t)
}

func (r *Reader) addTrace(prof *profile.Profile, t *trace.Trace) error {
	return r.addRecords(prof, profile.NewLocator(prof, counts.Symbols(r.Program)), t)
}

func (r *Reader) addRecords(prof *profile.Profile, places *profile.Locator, t *trace.Trace) error {
	if err := followRuns(r.Pool, r.Program, t); err != nil {
		return err
	}
	prof.Add(&profile.Profile{Events: t.Events, Warnings: t.Warnings})
	for _, at := range slices.Sorted(maps.Keys(t.Samples)) {
		places.AddSample(at, t.Samples[at])
	}
	byEnds := func(a, b trace.Branch) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To)) }
	for _, b := range slices.SortedFunc(maps.Keys(t.Branches), byEnds) {
		places.AddBranch(b.From, b.To, t.Branches[b].Count, t.Branches[b].Mispredicted)
	}
	return nil
}

func addBranch(t *trace.Trace, from, to addr.In, more trace.Taken) {
	b := trace.Branch{From: from, To: to}
	t.Branches[b] = trace.Taken{Count: t.Branches[b].Count + more.Count, Mispredicted: t.Branches[b].Mispredicted + more.Mispredicted}
}
