package counters

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/profile"
)

// ErrNothingRan is the error for an instrumented program's file whose counts are all 0.
var ErrNothingRan = errors.New("nothing ran: all counts are 0; run the instrumented program, or give it work if the file was reset")

// ReadProfile reads a file's counts. name is the file's, for messages. size only guides allocation, and may be 0.
func ReadProfile(in io.Reader, name string, size int64) (*profile.Profile, error) {
	f, err := Read(in, size)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return f.profile(name)
}

func (f *File) profile(name string) (*profile.Profile, error) {
	p := &profile.Profile{Samples: f.Stored.Samples, Branches: make([]profile.Branch, 0, f.likelyBranches())}
	exits, err := f.records(p.AddBranch)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	p.Define(f.Symbols)
	p.DropUnknown()
	if p.Len() == 0 {
		return nil, fmt.Errorf("%s: %w", name, ErrNothingRan)
	}
	if lost := f.Overflow(); lost > 0 {
		p.Warnings = append(p.Warnings, fmt.Sprintf(
			"%s: the table of indirect targets was too full for %d calls or jumps, which count as going to an unknown place", name, lost))
	}
	if f.Code == [32]byte{} {
		// It was made from text without the program, so its addresses are made up.
		p.Unlink()
		return p, nil
	}
	p.Build = &profile.Build{Code: f.Code, Outlines: f.Outlines}
	p.Census = f.census
	if f.shape.Counters > 0 && len(f.Outlines) > 0 {
		p.Census, err = profile.NewCensus(p.Build, exits)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return p, nil
}

// likelyBranches is a little more than the records that a file usually gives.
func (f *File) likelyBranches() int {
	const perCounter = 3
	used := 0
	for at := uint64(0); at < f.shape.usedSize(); at += 8 {
		if f.word(at) != 0 {
			used++
		}
	}
	return len(f.Stored.Branches) + perCounter*used
}

// WriteProfile writes a file that needs no counters, with the outlines of the functions that have counts.
// It links and compacts p.
func WriteProfile(out io.Writer, p *profile.Profile) error {
	if p.MixesBuilds {
		return profile.ErrMixedBuilds
	}
	p.Define(withMadeUpAddresses(p.Defined(), p.Undefined()))
	outlines, err := p.Build.OutlinesAt(p.Link())
	if err != nil {
		return err
	}
	p.Compact()
	d := Description{Symbols: p.Defined(), Stored: Stored{p.Branches, p.Samples}, PageSize: 1}
	if p.Build != nil {
		d.Code = p.Build.Code
		d.Census = p.Census
	}
	for _, f := range outlines {
		d.Outlines = append(d.Outlines, f.Append(nil))
	}
	head, shape := d.Encode()
	_, err = out.Write(append(head, make([]byte, shape.CountsSize)...))
	return err
}

// withMadeUpAddresses adds a symbol for each name, where no program has code. The format has no undefined symbols.
func withMadeUpAddresses(symbols []profile.Symbol, names []string) []profile.Symbol {
	const size = profile.MaxOffset + 1
	free := addr.In(1) << 62
	for _, s := range symbols {
		if s.Start == free { // made up when an earlier file was written
			free += size
		}
	}
	symbols = slices.Clip(symbols)
	for _, name := range names {
		symbols = append(symbols, profile.Symbol{Range: addr.Range{Start: free, End: free + size}, Name: name})
		free += size
	}
	return symbols
}
