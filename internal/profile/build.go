package profile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/cursor"
	"github.com/gobolt/gobolt/internal/profile/blockhash"
)

// Build describes the code that was profiled, so that its counts can be matched to a later build.
type Build struct {
	// Code is a hash of all of it.
	Code [32]byte
	// Outlines are those of its functions, one after the other, as blockhash.Function.Append writes them.
	Outlines []byte
}

// ErrMixedBuilds is the error for storing the sum of profiles that describe different code.
var ErrMixedBuilds = errors.New("the profiles are of different builds; sum them for one of those with 'gobolt profile convert BINARY FILE...'")

// OutlinesAt returns the outlines of the functions with a fragment at one of the sorted starts. b may be nil.
func (b *Build) OutlinesAt(starts []addr.In) ([]blockhash.Function, error) {
	if b == nil {
		return nil, nil
	}
	var outlines []blockhash.Function
	c := cursor.New("outlines", b.Outlines, binary.LittleEndian)
	for c.More() {
		if f := blockhash.Read(&c); hasFragmentAt(f, starts) {
			outlines = append(outlines, f)
		}
	}
	if c.Err() != nil {
		return nil, fmt.Errorf("the profile is damaged: %w", c.Err())
	}
	return outlines, nil
}

func hasFragmentAt(f blockhash.Function, starts []addr.In) bool {
	for i, block := range f {
		if i > 0 && block.Start == f[i-1].End {
			continue
		}
		if _, found := slices.BinarySearch(starts, block.Start); found {
			return true
		}
	}
	return false
}
