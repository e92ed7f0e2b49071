package counters

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/cursor"
	"github.com/gobolt/gobolt/internal/profile"
)

// Stored is counts that are part of the description. Mispredictions are not kept.
type Stored struct {
	Branches []profile.Branch
	Samples  []profile.Sample
}

func (s *Stored) append(buf []byte) []byte {
	var sources, targets deltas[addr.In]
	buf = cursor.AppendULEB(buf, uint64(len(s.Branches)))
	for _, r := range s.Branches {
		buf = cursor.AppendULEB(targets.append(sources.append(buf, r.From), r.To), r.Count)
	}
	return appendSamples(buf, s.Samples)
}

func appendSamples(buf []byte, samples []profile.Sample) []byte {
	var places deltas[addr.In]
	buf = cursor.AppendULEB(buf, uint64(len(samples)))
	for _, sample := range samples {
		buf = cursor.AppendULEB(places.append(buf, sample.At), sample.Count)
	}
	return buf
}

func (s *Stored) read(c *cursor.Cursor) {
	var sources, targets deltas[addr.In]
	s.Branches = make([]profile.Branch, readLength(c, 3))
	for i := range s.Branches {
		s.Branches[i] = profile.Branch{From: sources.read(c), To: targets.read(c), Count: c.ULEB()}
	}
	s.Samples = readSamples(c)
}

func readSamples(c *cursor.Cursor) []profile.Sample {
	var places deltas[addr.In]
	samples := make([]profile.Sample, readLength(c, 2))
	for i := range samples {
		samples[i] = profile.Sample{At: places.read(c), Count: c.ULEB()}
	}
	return samples
}

func (d *Description) appendCensus(buf []byte) []byte {
	var starts deltas[addr.In]
	buf = cursor.AppendULEB(buf, uint64(len(d.Census.Probed)))
	for _, start := range d.Census.Probed {
		buf = starts.append(buf, start)
	}
	return appendSamples(buf, d.Census.Exits)
}

func readCensus(c *cursor.Cursor) *profile.Census {
	var starts deltas[addr.In]
	probed := make([]addr.In, readLength(c, 1))
	for i := range probed {
		probed[i] = starts.read(c)
	}
	return &profile.Census{Probed: probed, Exits: readSamples(c)}
}
