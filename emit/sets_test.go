package emit

import (
	"slices"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/program"
)

// Packed tightly, functions of 16 lines with a hot first line would crowd into four sets.
func TestHotLinesAreSpreadOverTheSets(t *testing.T) {
	const lines = 16
	fragments := make([]*codeFragment, 2*cacheSets)
	for i := range fragments {
		fragments[i] = withHotFirstLine(lines, program.WholeRun)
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

// withHotFirstLine returns a function that runs in the given phases.
func withHotFirstLine(lines uint32, phases ...program.Phase) *codeFragment {
	u := &codeFragment{code: &code{}}
	u.End = addr.Out(lines) * cacheLine
	for _, phase := range phases {
		u.lineCounts = append(u.lineCounts, lineCount{phase, 0, 1000})
		for line := uint32(1); line < lines; line++ {
			u.lineCounts = append(u.lineCounts, lineCount{phase, line, 1})
		}
	}
	return u
}

// Packed tightly, functions of 9 lines fill all sets evenly. But every eighth of them runs in the same phase, and those share 8 sets.
func TestLinesOfOnePhaseAreSpreadOverTheSets(t *testing.T) {
	const lines, phases = 9, 8
	fragments := make([]*codeFragment, 16*cacheSets)
	for i := range fragments {
		fragments[i] = withHotFirstLine(lines, program.WholeRun, program.Phase(1+i%phases))
	}
	sets := newSetModel(fragments)
	var next addr.Out
	var hotLines [phases][cacheSets]int
	for i, u := range fragments {
		u.moveTo(sets.bestFrom(u, next))
		sets.add(u)
		next = u.End
		hotLines[i%phases][u.Start/cacheLine%cacheSets]++
	}
	for phase := range hotLines {
		if most := slices.Max(hotLines[phase][:]); most > 8 {
			t.Errorf("in phase %d, %d hot lines share a set of 8 ways", phase+1, most)
		}
	}
}
