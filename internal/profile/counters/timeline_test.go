package counters

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/profile"
)

func countOf(phase profile.Phase, from, to addr.In) (sum uint64) {
	for _, b := range phase {
		if b.From == from && b.To == to {
			sum += b.Count
		}
	}
	return sum
}

func TestTimelineTellsWhatRanWhen(t *testing.T) {
	c, _ := example()
	timeline := &Timeline{path: filepath.Join(t.TempDir(), "profile")}
	endSlice := func(data []byte) {
		if err := os.WriteFile(timeline.path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		timeline.endSlice()
	}
	timeline.endSlice()   // there is no file yet
	endSlice(c.data[:70]) // it is just being written
	endSlice(c.data)
	endSlice(c.data) // nothing ran
	for _, count := range []uint64{10, 100, 1000} {
		c.addTarget(0, 0x100-8, count)
		endSlice(c.data)
	}
	check := func(want ...uint64) {
		t.Helper()
		var got []uint64
		for _, phase := range timeline.Phases() {
			got = append(got, countOf(phase, 0x18, 0x20))
		}
		if !slices.Equal(got, want) {
			t.Errorf("the indirect jump was taken %v times, want %v", got, want)
		}
	}
	check(2, 10, 100, 1000)
	timeline.halve()
	check(12, 1100)
}

func TestWatchSeesTheEndOfTheRun(t *testing.T) {
	c, want := example()
	path := filepath.Join(t.TempDir(), "profile")
	stop := Watch(path)
	if err := os.WriteFile(path, c.data, 0o600); err != nil {
		t.Fatal(err)
	}
	phases := stop().Phases()
	if got := countOf(slices.Concat(phases...), 0x12, 0x20); got != want[[2]addr.In{0x12, 0x20}] {
		t.Errorf("the call was made %d times in %d phases", got, len(phases))
	}
}
