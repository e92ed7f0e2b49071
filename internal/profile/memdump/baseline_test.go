package memdump

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/profile/counters"
)

func words(values ...uint64) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, values)
	return data
}

// snapshotOf reads memory with two counters, one slot, and a random value of the boot.
func snapshotOf(t testing.TB, description string, boot byte, counts ...uint64) *Snapshot {
	l := newLocator(description)
	l.Targets = addr.OutRange{Start: textStart + 0x310, End: textStart + 0x320}
	l.Boot = []addr.OutRange{{Start: textStart + 0x380, End: textStart + 0x390}}
	l.Identify([]byte(description))
	memory := memoryOf(l)
	copy(memory[0x300:], words(counts...))
	memory[0x385] = boot
	l, err := ReadLocator(l.Encode(), []byte(description))
	if err != nil {
		t.Fatal(err)
	}
	s, err := l.Collect(bytes.NewReader(memory), int64(len(memory)))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestBaseline(t *testing.T) {
	path := filepath.Join(t.TempDir(), "baseline")
	if err := snapshotOf(t, "graphs", 0, 1, 1, 0, 0).store(path); err == nil {
		t.Error("a baseline was stored that would fit any boot")
	}
	if err := snapshotOf(t, "graphs", 7, 10, 20, 5, 99).store(path); err != nil {
		t.Fatal(err)
	}
	later := snapshotOf(t, "graphs", 7, 10, 23, 9, 99)
	if err := later.sinceReset(path); err != nil || !bytes.Equal(later.Counts, words(0, 3, 4, 99)) {
		t.Errorf("got %v, %v", later.Counts, err)
	}
	for failure, s := range map[string]*Snapshot{
		"another boot":         snapshotOf(t, "graphs", 8, 10, 23, 9, 99),
		"nothing shows":        snapshotOf(t, "graphs", 0, 10, 23, 9, 99),
		"another instrumented": snapshotOf(t, "others", 7, 10, 23, 9, 99),
		"do not go on":         snapshotOf(t, "graphs", 7, 9, 23, 9, 99),
		"not go on from":       snapshotOf(t, "graphs", 7, 10, 23, 9, 100),
	} {
		if err := s.sinceReset(path); err == nil || !strings.Contains(err.Error(), failure) {
			t.Errorf("got %v, want %q", err, failure)
		}
	}
	if err := os.Truncate(path, 100); err != nil {
		t.Fatal(err)
	}
	if err := later.sinceReset(path); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("a cut baseline gave %v", err)
	}
	if err := os.WriteFile(path, []byte("the user's notes"), 0o666); err != nil {
		t.Fatal(err)
	}
	if err := later.store(path); err == nil {
		t.Error("another file was replaced")
	}
}

func TestTargetsInOtherCodeCountAsUnknown(t *testing.T) {
	key := func(counter uint32, distance int32) uint64 {
		return uint64(distance)<<32 | uint64(uint32(distance)+counter)
	}
	values := words(0, 2)
	got := Targets(values, words(5, key(1, -64), 0, 0, 3, key(1, 4096), 9, key(2, -64)), func(distance int32) (uint32, bool) {
		return uint32(100 + distance), distance < 0
	})
	if !slices.Equal(got, []counters.Target{{Counter: 1, Offset: 36, Count: 5}}) || !bytes.Equal(values, words(0, 5)) {
		t.Errorf("got %v and %v", got, values)
	}
}

func FuzzBaseline(f *testing.F) {
	f.Add([]byte(baselineMagic))
	f.Fuzz(func(t *testing.T, body []byte) {
		sum := signOf(body)
		s := snapshotOf(t, "graphs", 7, 10, 23, 9, 99)
		if err := s.subtract(slices.Concat(body, sum[:])); err == nil && binary.LittleEndian.Uint64(s.Counts) > 10 {
			t.Error("a count grew")
		}
	})
}
