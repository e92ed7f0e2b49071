package coverage

import (
	"fmt"
	"slices"
	"sync"

	"github.com/gobolt/gobolt/internal/elf/debugfile"
	"github.com/gobolt/gobolt/internal/elf/gobinary"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/elf/srcline"
	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/internal/load"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/convert"
	"github.com/gobolt/gobolt/internal/program"
)

// Build lays the counts of a reading on its program. roots are searched for the DWARF that dwz moved to a shared file.
func Build(r *convert.Reading, roots []string) (*Binary, error) {
	if err := r.CheckOwnAddresses(); err != nil {
		return nil, err
	}
	b := &Binary{Path: r.Path, Program: r.Program, Functions: make([]Function, len(r.Program.Functions)), Inexact: whyInexact(r)}
	err := r.Input.Guard(func() error {
		return parallel.All(r.Pool, func() error { return b.readLines(r.Input, roots) }, func() error { return b.count(r) })
	})
	if err != nil {
		return nil, err
	}
	b.warnOfMissingLines()
	if census := r.Profile.Census; census != nil && len(census.Exits) == 0 {
		b.Warnings = append(b.Warnings, b.Path+": the profile is of an earlier gobolt and counts no returns, so a function's last call is taken to have returned; instrument again")
	}
	return b, nil
}

// warnOfMissingLines speaks up if reports by line would lack more than the start-up code.
func (b *Binary) warnOfMissingLines() {
	const startUpSize, share = 4096, 10
	if !b.HasLines() {
		b.Warnings = append(b.Warnings, b.Path+": has no source lines; for those, build it with -g, install its debug package, or use "+hint.DebugFile)
		return
	}
	var all, missing uint64
	for _, f := range b.Program.Functions {
		all += f.Size()
		if b.PositionAt(f.Entry()).Line == 0 && !b.IsGenerated(&b.Functions[f.Index]) {
			missing += f.Size()
		}
	}
	if missing > max(startUpSize, all/share) {
		b.Warnings = append(b.Warnings, fmt.Sprintf("%s: %d%% of its code has no source lines, and is not in the figures by line", b.Path, 100*missing/all))
	}
}

func whyInexact(r *convert.Reading) error {
	const cure = "count with " + hint.Instrument + " on this very file"
	prof := r.Profile
	isMispredicted := func(b profile.Branch) bool { return b.Mispredicted > 0 }
	switch {
	case r.Stale.Total() > 0:
		return fmt.Errorf("%s: the profile is of another build, so it cannot tell coverage; %s", r.Path, cure)
	case len(prof.Samples) > 0 || len(prof.Events) > 0 || prof.MappedBack || slices.ContainsFunc(prof.Branches, isMispredicted):
		return fmt.Errorf("%s: the profile is of samples, which cannot tell what did not run; %s", r.Path, cure)
	case r.Uncounted != "":
		return fmt.Errorf("%s: does not say which functions had probes, so it cannot tell coverage; %s, and keep the profile in gobolt's format", r.Uncounted, cure)
	}
	return nil
}

func (b *Binary) readLines(in *load.Input, roots []string) error {
	f := in.File
	if in.Debug != nil && debugfile.HasDWARF(in.Debug) {
		f = in.Debug
	}
	damaged := func(err error) error {
		return fmt.Errorf("%s: its DWARF cannot be read: %w; strip it to go on without source lines", f.Handle().Name(), err)
	}
	table, err := readDWARF(f, roots)
	if err != nil {
		return damaged(err)
	}
	table = srcline.WithGo(table, in.File)
	if table == nil {
		return nil
	}
	rows, err := table.Rows()
	if err != nil {
		return damaged(err)
	}
	if len(rows.Files) == 0 {
		return nil
	}
	if gobinary.Is(in.File) {
		b.module = findGoModule()
		for i, name := range rows.Files {
			rows.Files[i] = b.module.locate(name)
		}
	}
	b.rows = rows
	b.inlines = sync.OnceValues(func() (*srcline.Inlines, error) {
		inlines, err := table.Inlines()
		if err != nil {
			return nil, damaged(err)
		}
		return inlines, nil
	})
	return nil
}

// readDWARF returns nil for a file that has none.
func readDWARF(f *input.File, roots []string) (*srcline.Table, error) {
	if !debugfile.HasDWARF(f) {
		return nil, nil
	}
	alt := debugfile.FindAlt(f, roots)
	if alt != nil {
		defer alt.Close()
	}
	return srcline.Read(f, alt)
}

func (b *Binary) count(r *convert.Reading) error {
	p := b.Program
	recs := resolve(p, r.Profile)
	b.Samples = recs.samples
	probed := probedFunctions(p, r.Profile.Census)
	return parallel.EachWith(r.Pool, len(p.Functions), func(c *counter, i int) error {
		code, f := p.Functions[i], &b.Functions[i]
		*f = Function{Name: code.Name(), Address: code.Entry(), Entries: recs.entries[i]}
		c.p, c.records, c.f = p, recs, f
		switch {
		case code.Treatment != program.Free:
			c.leaveUnknown(code, code.Reason.String())
		case probed != nil && !probed[i]:
			c.leaveUnknown(code, "it was given no probes")
		default:
			c.count(code)
		}
		return nil
	})
}

// probedFunctions tells, by index, the functions that had probes. It is nil without a census.
func probedFunctions(p *program.Program, census *profile.Census) []bool {
	if census == nil {
		return nil
	}
	probed := make([]bool, len(p.Functions))
	for _, start := range census.Probed {
		if frag := p.FragmentAt(start); frag != nil {
			probed[frag.Func.Index] = true
		}
	}
	return probed
}
