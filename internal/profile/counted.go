package profile

import (
	"errors"
	"fmt"
	"io"

	"github.com/gobolt/gobolt/internal/profile/counters"
)

// ErrNothingRan is the error for an instrumented program's file whose counts are all 0.
var ErrNothingRan = errors.New("nothing ran: all counts are 0; run the instrumented program, or give it work if the file was reset")

// readCounted adds the records of a file in gobolt's own format.
func (p *Profile) readCounted(in io.Reader, name string, size int64) error {
	f, err := counters.Read(in, size)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	places, before := NewLocator(p, f.Symbols), len(p.Branches)+len(p.Samples)
	err = f.Records(func(r counters.Record) { places.AddBranch(r.Source, r.Target, r.Count, 0) })
	for _, s := range f.Stored.Samples {
		places.AddSample(s.At, s.Count)
	}
	if err == nil && len(p.Branches)+len(p.Samples) == before {
		err = ErrNothingRan
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if lost := f.Overflow(); lost > 0 {
		p.Warnings = append(p.Warnings, fmt.Sprintf(
			"%s: the table of indirect targets was too full for %d calls or jumps, which count as going to an unknown place", name, lost))
	}
	if f.Code != [32]byte{} {
		p.noteBuild(&Build{f.Code, f.Symbols, f.Outlines})
	}
	return nil
}
