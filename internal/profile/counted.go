package profile

import (
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/countfile"
)

// ErrNothingRan is the error for an instrumented program's file whose counts are all 0.
var ErrNothingRan = errors.New("nothing ran: all counts are 0; run the instrumented program, or give it work if the file was reset")

// readCounted adds the records of the file that an instrumented program counts into.
func (p *Profile) readCounted(in io.Reader, name string, size int64) error {
	f, err := countfile.Read(in, size)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	places, before := newLocator(p, f.Symbols), len(p.Branches)
	err = f.Records(func(r countfile.Record) {
		b := Branch{From: places.locate(r.Source), To: places.locate(r.Target), Count: r.Count}
		if b.From.Name == Unknown && b.To.Name == Unknown {
			return
		}
		if len(p.Branches) == cap(p.Branches) {
			// Doubling copies less, and leaves less garbage, than append's own steps.
			p.Branches = append(make([]Branch, 0, 2*len(p.Branches)+1024), p.Branches...)
		}
		p.Branches = append(p.Branches, b)
	})
	if err == nil && len(p.Branches) == before {
		err = ErrNothingRan
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if lost := f.Overflow(); lost > 0 {
		p.Warnings = append(p.Warnings, fmt.Sprintf(
			"%s: the table of indirect targets was too full for %d calls or jumps, which count as going to an unknown place", name, lost))
	}
	return nil
}

// locator turns addresses into locations. Only names that it meets enter the profile.
type locator struct {
	profile *Profile
	symbols []countfile.Symbol
	index   addr.Index
	ids     []NameID // by symbol; Unknown until it is met
}

func newLocator(p *Profile, symbols []countfile.Symbol) *locator {
	starts := make([]addr.In, len(symbols))
	for i, s := range symbols {
		starts[i] = s.Start
	}
	return &locator{p, symbols, addr.NewIndex(starts), make([]NameID, len(symbols))}
}

func (l *locator) locate(a addr.In) Location {
	rank := l.index.Rank(a)
	if a == 0 || rank < 0 {
		return Location{}
	}
	i := l.index.Item(rank)
	s := &l.symbols[i]
	if !s.Contains(a) || a-s.Start > math.MaxUint32 {
		return Location{}
	}
	if l.ids[i] == Unknown {
		l.ids[i] = l.profile.Intern(s.Name)
	}
	return Location{l.ids[i], uint32(a - s.Start)}
}
