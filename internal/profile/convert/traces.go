package convert

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/addrmap/note"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/internal/load"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/attach"
	"github.com/gobolt/gobolt/internal/profile/preagg"
	"github.com/gobolt/gobolt/internal/profile/trace"
	"github.com/gobolt/gobolt/internal/program"
)

// rewritten is an open file that gobolt made from the program.
type rewritten struct {
	*input.File
	path string
	m    *addrmap.Map
}

func (r *Reader) openRewritten(path string) (*rewritten, error) {
	f, err := input.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	m, input, err := note.Read(f)
	switch {
	case err != nil:
	case input != note.Identify(r.Program.File):
		err = fmt.Errorf("was not made from %s; convert the samples for the file that it was made from, with "+hint.FormatGobolt, r.Path)
	case f.Section(load.CountersSection) != nil:
		err = errors.New("is instrumented; use its own counts")
	}
	if err != nil {
		f.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &rewritten{f, path, m}, nil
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
	return prof, r.addMappedBack(prof, t, sampled)
}

// addMappedBack adds what was seen of a rewrite of the program.
func (r *Reader) addMappedBack(prof *profile.Profile, t *trace.Trace, sampled *rewritten) error {
	b := backMapper{r.Program.Arch, sampled.File, sampled.m}
	returnsToRuns(t, b.arch, b.file, func(a addr.In) program.RefKind { return r.Program.RefKindsAt(b.target(a)) })
	back, copied := b.trace(t)
	for run, count := range copied {
		back.Runs[trace.Run{Start: b.instruction(run.Start), Last: b.instruction(run.Last)}] += count
	}
	if err := unthread(r.Pool, r.Program, sampled.m, back); err != nil {
		return err
	}
	prof.MappedBack = true
	return r.addTrace(prof, back)
}

// addOwnTrace adds what was seen of the program itself.
func (r *Reader) addOwnTrace(prof *profile.Profile, t *trace.Trace) error {
	f := r.Program.File
	returnsToRuns(t, r.Program.Arch, f, r.Program.RefKindsAt)
	if !r.toOriginal || f.Section(note.SectionName) == nil {
		return r.addTrace(prof, t)
	}
	m, _, err := note.Read(f)
	if err != nil {
		return fmt.Errorf("%s: %w", r.Path, err)
	}
	// Copied code has the same fall-throughs here as in the input, and so has code that did not move.
	b, inner := backMapper{r.Program.Arch, f, m}, trace.New()
	t, inner.Runs = b.trace(t)
	if err := followRuns(r.Pool, r.Program, inner); err != nil {
		return err
	}
	for branch, taken := range inner.Branches {
		addBranch(t, b.instruction(branch.From), b.instruction(branch.To), taken)
	}
	r.readOriginal, prof.MappedBack = true, true
	return r.addRecords(prof, profile.NewLocator(prof, originalSymbols(r.Program, m)), t)
}

func (r *Reader) addTrace(prof *profile.Profile, t *trace.Trace) error {
	return r.addRecords(prof, profile.NewLocator(prof, attach.Symbols(r.Program)), t)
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
