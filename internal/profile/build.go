package profile

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/cursor"
	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/internal/profile/blockhash"
	"github.com/gobolt/gobolt/internal/profile/counters"
)

// Build describes the code that was profiled. The fields are as in countfile.Description.
type Build struct {
	Code     [32]byte
	Symbols  []counters.Symbol
	Outlines []byte
}

// ErrMixedBuilds is the error for storing the sum of profiles that describe different code.
var ErrMixedBuilds = errors.New("the profiles are of different builds; sum them for one of those with " + hint.ConvertAll)

func (p *Profile) noteBuild(b *Build) {
	if p.Build == nil {
		p.Build = b
	} else if b != nil && b.Code != p.Build.Code {
		p.MixesBuilds = true
	}
}

// Starts returns, for each name of the profile, its address in the profiled build, or 0.
func (p *Profile) Starts() []addr.In {
	starts := make([]addr.In, len(p.Names))
	if p.Build != nil {
		for _, s := range p.Build.Symbols {
			if id := p.ids[s.Name]; id != Unknown {
				starts[id] = s.Start
			}
		}
	}
	return starts
}

// Outlines returns those of the functions that the profile names.
func (p *Profile) Outlines() ([]blockhash.Function, error) {
	if p.Build == nil {
		return nil, nil
	}
	starts := p.Starts()
	slices.Sort(starts)
	var named []blockhash.Function
	c := cursor.New("outlines", p.Build.Outlines, binary.LittleEndian)
	for c.More() {
		f := blockhash.Read(&c)
		for i, b := range f {
			if i > 0 && b.Start == f[i-1].End {
				continue
			}
			if _, found := slices.BinarySearch(starts, b.Start); found {
				named = append(named, f)
				break
			}
		}
	}
	if c.Err() != nil {
		return nil, fmt.Errorf("the profile is damaged: %w", c.Err())
	}
	return named, nil
}

// WriteGobolt writes p in gobolt's own format, with the outlines of the functions that it names.
func (p *Profile) WriteGobolt(out io.Writer) error {
	if p.MixesBuilds {
		return ErrMixedBuilds
	}
	outlines, err := p.Outlines()
	if err != nil {
		return err
	}
	d := counters.Description{PageSize: 1}
	for _, f := range outlines {
		d.Outlines = append(d.Outlines, f.Append(nil))
	}
	if p.Build != nil {
		d.Code, d.Symbols = p.Build.Code, slices.Clip(p.Build.Symbols)
	}
	// A name that the build lacks gets an address where no program has code.
	starts, free := p.Starts(), addr.In(1)<<62
	for _, name := range slices.Sorted(maps.Keys(p.ids)) {
		if id := p.ids[name]; id != Unknown && starts[id] == 0 {
			starts[id], free = free, free+math.MaxUint32+1
			d.Symbols = append(d.Symbols, counters.Symbol{Range: addr.Range{Start: starts[id], End: free}, Name: name})
		}
	}
	d.Stored = p.stored(starts)
	head, shape := d.Encode()
	_, err = out.Write(append(head, make([]byte, shape.CountsSize)...))
	return err
}

// stored returns the records by address, sorted and summed.
func (p *Profile) stored(starts []addr.In) (s counters.Stored) {
	address := func(l Location) addr.In {
		if l.Name == Unknown {
			return 0
		}
		return starts[l.Name] + addr.In(l.Offset)
	}
	branches, samples := map[[2]addr.In]uint64{}, map[addr.In]uint64{}
	for _, b := range p.Branches {
		ends := [2]addr.In{address(b.From), address(b.To)}
		branches[ends] = addCounts(branches[ends], b.Count)
	}
	for _, sample := range p.Samples {
		samples[address(sample.At)] = addCounts(samples[address(sample.At)], sample.Count)
	}
	for ends, count := range branches {
		s.Records = append(s.Records, counters.Record{Source: ends[0], Target: ends[1], Count: count})
	}
	slices.SortFunc(s.Records, func(a, b counters.Record) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Target, b.Target))
	})
	for _, at := range slices.Sorted(maps.Keys(samples)) {
		s.Samples = append(s.Samples, counters.Sample{At: at, Count: samples[at]})
	}
	return s
}
