package counters

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/cursor"
)

// Stored is counts that are part of the description.
type Stored struct {
	Records []Record
	Samples []Sample
}

// Sample counts how often the program was found at an instruction.
type Sample struct {
	At    addr.In
	Count uint64
}

func (s *Stored) append(buf []byte) []byte {
	var sources, targets, places deltas[addr.In]
	buf = cursor.AppendULEB(buf, uint64(len(s.Records)))
	for _, r := range s.Records {
		buf = cursor.AppendULEB(targets.append(sources.append(buf, r.Source), r.Target), r.Count)
	}
	buf = cursor.AppendULEB(buf, uint64(len(s.Samples)))
	for _, sample := range s.Samples {
		buf = cursor.AppendULEB(places.append(buf, sample.At), sample.Count)
	}
	return buf
}

func (s *Stored) read(c *cursor.Cursor) {
	var sources, targets, places deltas[addr.In]
	s.Records = make([]Record, readLength(c, 3))
	for i := range s.Records {
		s.Records[i] = Record{sources.read(c), targets.read(c), c.ULEB()}
	}
	s.Samples = make([]Sample, readLength(c, 2))
	for i := range s.Samples {
		s.Samples[i] = Sample{places.read(c), c.ULEB()}
	}
}
