package convert

import (
	"errors"
	"fmt"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/addrmap/note"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/internal/load"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/attach"
	"github.com/gobolt/gobolt/internal/profile/preagg"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table/kernel/vmlinuz"
)

// rewritten is an open file that gobolt made from the program.
type rewritten struct {
	*input.File
	path string
	m    *addrmap.Map
}

func (r *Reader) openRewritten(path string) (*rewritten, error) {
	f, _, err := vmlinuz.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	m, madeFrom, err := note.Read(f)
	switch {
	case err != nil:
	case madeFrom != note.Identify(r.Program.File):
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

func (r *Reader) fromPreaggregated(f *profileFile) (*profile.Profile, error) {
	prof := new(profile.Profile)
	if r.SampledFile == "" {
		seen, err := preagg.Read(f, f.Path, r.Program.File)
		if err != nil {
			return nil, err
		}
		return prof, r.addOwnRecords(prof, seen)
	}
	sampled, err := r.openRewritten(r.SampledFile)
	if err != nil {
		return nil, err
	}
	defer sampled.Close()
	seen, err := preagg.Read(f, f.Path, sampled.File)
	if err != nil {
		return nil, err
	}
	return prof, r.addMappedBack(prof, seen, sampled)
}

// addMappedBack adds what was seen of a rewrite of the program.
func (r *Reader) addMappedBack(prof *profile.Profile, seen *profile.Profile, sampled *rewritten) error {
	b := backMapper{r.Program.Arch, sampled.File, sampled.m}
	returnsToRuns(seen, b.arch, b.file, func(a addr.In) program.RefKind { return r.Program.RefKindsAt(b.target(a)) })
	back, copied := b.mapBack(seen)
	for _, run := range copied.Runs {
		back.Runs = append(back.Runs, profile.Run{Start: b.instruction(run.Start), Last: b.instruction(run.Last), Count: run.Count})
	}
	if err := unthread(r.Pool, r.Program, sampled.m, back); err != nil {
		return err
	}
	prof.MappedBack = true
	return r.addRecords(prof, back, attach.Symbols(r.Program))
}

// addOwnRecords adds what was seen of the program itself.
func (r *Reader) addOwnRecords(prof *profile.Profile, seen *profile.Profile) error {
	f := r.Program.File
	returnsToRuns(seen, r.Program.Arch, f, r.Program.RefKindsAt)
	if !r.toOriginal || f.Section(note.SectionName) == nil {
		return r.addRecords(prof, seen, attach.Symbols(r.Program))
	}
	m, _, err := note.Read(f)
	if err != nil {
		return fmt.Errorf("%s: %w", r.Path, err)
	}
	// Copied code has the same fall-throughs here as in the input, and so has code that did not move.
	b := backMapper{r.Program.Arch, f, m}
	back, copied := b.mapBack(seen)
	if err := followRuns(r.Pool, r.Program, copied); err != nil {
		return err
	}
	for _, edge := range copied.Branches {
		back.AddBranch(profile.Branch{From: b.instruction(edge.From), To: b.instruction(edge.To), Count: edge.Count})
	}
	r.readOriginal = true
	prof.MappedBack = true
	return r.addRecords(prof, back, originalSymbols(r.Program, m))
}

// addRecords adds what a sampler saw of the code that symbols describe.
func (r *Reader) addRecords(prof, seen *profile.Profile, symbols []profile.Symbol) error {
	if err := followRuns(r.Pool, r.Program, seen); err != nil {
		return err
	}
	seen.Define(symbols)
	seen.DropUnknown()
	seen.Compact()
	prof.Add(seen)
	return nil
}
