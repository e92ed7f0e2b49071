package emit

import (
	"slices"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
)

// Packed tightly, functions of 16 lines with a hot first line would crowd into four sets.
func TestHotLinesAreSpreadOverTheSets(t *testing.T) {
	const lines = 16
	fragments := make([]*codeFragment, 2*cacheSets)
	for i := range fragments {
		fragments[i] = &codeFragment{code: &code{lineCounts: append([]float32{1000}, slices.Repeat([]float32{1}, lines-1)...)}}
		fragments[i].End = lines * cacheLine
	}
	sets := newSetModel(fragments)
	var next addr.Out
	var hotLines [cacheSets]int
	for _, u := range fragments {
		u.moveTo(sets.bestFrom(u, next))
		sets.add(u)
		next = u.End
		hotLines[u.Start/cacheLine%cacheSets]++
	}
	if most := slices.Max(hotLines[:]); most > 4 || int(next) > len(fragments)*lines*cacheLine*9/8 {
		t.Errorf("%d hot lines share a set, and the code takes %d bytes", most, next)
	}
	if newSetModel(fragments[:4]) != nil {
		t.Error("code that cannot crowd the cache would be padded")
	}
}
