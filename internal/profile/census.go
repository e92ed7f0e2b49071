package profile

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/cursor"
	"github.com/gobolt/gobolt/internal/profile/blockhash"
)

// Census is what only probes can tell. With it, code that has no count is known not to have run.
// Its addresses are those of the profile's Build.
type Census struct {
	// Probed are the first addresses of the functions that had probes in every run, in order.
	Probed []addr.In
	// Exits count the instructions that lead to no place in the code, such as returns and traps.
	// Files of the first release have none.
	Exits []Sample
}

// NewCensus returns that of an instrumented file, which outlines just the functions that have probes.
func NewCensus(build *Build, exits []Sample) (*Census, error) {
	census := &Census{Exits: exits}
	c := cursor.New("outlines", build.Outlines, binary.LittleEndian)
	for c.More() {
		if outline := blockhash.Read(&c); len(outline) > 0 {
			census.Probed = append(census.Probed, outline[0].Start)
		}
	}
	if c.Err() != nil {
		return nil, fmt.Errorf("the profile is damaged: %w", c.Err())
	}
	slices.Sort(census.Probed)
	return census, nil
}

// plus returns what is known of the sum of two profiles. Either census may be nil.
func (c *Census) plus(other *Census) *Census {
	if c == nil || other == nil {
		return nil
	}
	sum := &Census{Probed: slices.DeleteFunc(c.Probed, func(start addr.In) bool {
		_, inBoth := slices.BinarySearch(other.Probed, start)
		return !inBoth
	})}
	if len(c.Exits) > 0 && len(other.Exits) > 0 {
		sum.Exits = sortAndSum(append(c.Exits, other.Exits...), compareSamples, addSamples)
	}
	return sum
}
