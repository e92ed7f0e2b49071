package attach

import (
	"slices"
	"testing"

	"github.com/gobolt/gobolt/internal/program"
)

func TestBranchWithoutRecordsKeepsBothEdgesWarm(t *testing.T) {
	f := &program.Graph{Blocks: []program.Block{
		{Exit: program.Branch, Count: 100, Taken: program.Edge{To: 2}, Next: program.Edge{To: 1}},
		{Exit: program.Goto, Next: program.Edge{To: 3}},
		{Exit: program.Stop},
		{Exit: program.Stop},
		{Exit: program.Stop},
	}}
	estimateUnrecorded(f)
	var got []uint64
	for _, b := range f.Blocks {
		got = append(got, b.Count)
	}
	if want := []uint64{100, 50, 50, 50, 0}; !slices.Equal(got, want) {
		t.Errorf("counts are %v, want %v", got, want)
	}
}
