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
	var sources, targets, places deltas[addr.In]
	buf = cursor.AppendULEB(buf, uint64(len(s.Branches)))
	for _, r := range s.Branches {
		buf = cursor.AppendULEB(targets.append(sources.append(buf, r.From), r.To), r.Count)
	}
	buf = cursor.AppendULEB(buf, uint64(len(s.Samples)))
	for _, sample := range s.Samples {
		buf = cursor.AppendULEB(places.append(buf, sample.At), sample.Count)
	}
	return buf
}

func (s *Stored) read(c *cursor.Cursor) {
	var sources, targets, places deltas[addr.In]
	s.Branches = make([]profile.Branch, readLength(c, 3))
	for i := range s.Branches {
		s.Branches[i] = profile.Branch{From: sources.read(c), To: targets.read(c), Count: c.ULEB()}
	}
	s.Samples = make([]profile.Sample, readLength(c, 2))
	for i := range s.Samples {
		s.Samples[i] = profile.Sample{At: places.read(c), Count: c.ULEB()}
	}
}
