package profile

import (
	"math"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/profile/counters"
)

// Locator adds records by address to a profile. Only names that it meets enter the profile.
type Locator struct {
	profile *Profile
	symbols []counters.Symbol
	index   addr.Index
	ids     []NameID // by symbol; Unknown until it is met
}

// NewLocator returns a locator that names addresses by symbols.
func NewLocator(p *Profile, symbols []counters.Symbol) *Locator {
	starts := make([]addr.In, len(symbols))
	for i, s := range symbols {
		starts[i] = s.Start
	}
	return &Locator{p, symbols, addr.NewIndex(starts), make([]NameID, len(symbols))}
}

// AddBranch adds a record, unless neither of its ends is known.
func (l *Locator) AddBranch(from, to addr.In, count, mispredicted uint64) {
	p, b := l.profile, Branch{l.Locate(from), l.Locate(to), count, mispredicted}
	if b.From.Name == Unknown && b.To.Name == Unknown {
		return
	}
	if len(p.Branches) == cap(p.Branches) {
		// Doubling copies less, and leaves less garbage, than append's own steps.
		p.Branches = append(make([]Branch, 0, 2*len(p.Branches)+1024), p.Branches...)
	}
	p.Branches = append(p.Branches, b)
}

// AddSample adds a record, unless its place is not known.
func (l *Locator) AddSample(at addr.In, count uint64) {
	if s := (Sample{l.Locate(at), count}); s.At.Name != Unknown {
		l.profile.Samples = append(l.profile.Samples, s)
	}
}

// Locate names an address.
func (l *Locator) Locate(a addr.In) Location {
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
