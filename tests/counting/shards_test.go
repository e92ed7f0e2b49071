package counting

import (
	"bytes"
	"encoding/binary"
	"maps"
	"os"
	"strconv"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// profileParts is a profile file, cut where its header says.
type profileParts struct {
	version        uint32
	common, shards []byte
	commonEnd      uint64
}

func partsOf(t *testing.T, counting harness.Program) profileParts {
	data := harness.ReadFile(t, harness.ProfileOf(counting.Main()))
	le := binary.LittleEndian
	start := le.Uint64(data[32:])
	end := start + le.Uint64(data[40:])
	return profileParts{le.Uint32(data[8:]), data[start:end], data[end:], end}
}

func (p profileParts) usesShards() bool { return bytes.Count(p.shards, []byte{0}) < len(p.shards) }

// piecesDone runs testdata/shards.c.
func piecesDone(t *testing.T, counting harness.Program, args ...string) int64 {
	t.Helper()
	pieces, err := strconv.ParseInt(runQuietly(t, counting, args...), 10, 64)
	if err != nil {
		t.Fatal(err)
	}
	return pieces
}

func TestShardsAreExactInACrowd(t *testing.T) {
	forCounting(t, "shards.c", "", "gcc -O2 bfd pie|nopie", func(t *testing.T, _, counting harness.Program) {
		for _, way := range []string{"crowd", "vfork"} {
			pieces := piecesDone(t, counting, way)
			expectWork(t, gobolt.MainCounts(t, counting), pieces)
			if !partsOf(t, counting).usesShards() {
				t.Error("nothing was counted by processor")
			}
			gobolt.Must(t, "profile", "reset", harness.ProfileOf(counting.Main()))
		}
	})
}

func TestProbesKeepTheCarry(t *testing.T) {
	forCounting(t, "shards.c", "", "gcc -O2 bfd pie", func(t *testing.T, original, counting harness.Program) {
		if got, want := runQuietly(t, counting, "carry"), runQuietly(t, original, "carry"); got != want {
			t.Errorf("printed %q, want %q", got, want)
		}
		if len(gobolt.MainCounts(t, counting).Within("add_long")) == 0 {
			t.Error("the loop has no probes")
		}
	})
}

func TestThreadsWithoutRseqCountInCommon(t *testing.T) {
	forCounting(t, "shards.c", "", "gcc -O2 bfd pie -DCLONES", func(t *testing.T, _, counting harness.Program) {
		pieces := piecesDone(t, counting, "clone")
		expectWork(t, gobolt.MainCounts(t, counting), pieces)
		if version := partsOf(t, counting).version; version != 1 {
			t.Errorf("a program that calls clone has a profile of version %d", version)
		}
	})
}

func TestCountsAreExactWithoutRseq(t *testing.T) {
	forCounting(t, "shards.c", "", "gcc -O2 bfd pie", func(t *testing.T, _, counting harness.Program) {
		command := counting.Command("crowd")
		command.Env = append(command.Env, "GLIBC_TUNABLES=glibc.pthread.rseq=0")
		pieces, _ := strconv.ParseInt(command.Run(t).Stdout, 10, 64)
		expectWork(t, gobolt.MainCounts(t, counting), pieces)
		if len(partsOf(t, counting).shards) > 0 {
			t.Error("the file has shards")
		}
	})
}

func TestFaultInAShardLosesNoCount(t *testing.T) {
	forCounting(t, "shards.c", "", "gcc -O2 bfd pie", func(t *testing.T, _, counting harness.Program) {
		piecesDone(t, counting, "little") // which the cut takes away
		end := strconv.FormatUint(partsOf(t, counting).commonEnd, 10)
		pieces := piecesDone(t, counting, "cut", harness.ProfileOf(counting.Main()), end)
		// A probe of the first run may have been preempted, and have counted in common.
		expectCounts(t, gobolt.MainCounts(t, counting), 1, map[string]int64{"work": pieces, "quarter": pieces / 4})
	})
}

func TestProfileDoesNotGrowWithRuns(t *testing.T) {
	forCounting(t, "shards.c", "", "gcc -O2 bfd nopie", func(t *testing.T, _, counting harness.Program) {
		size := func() int64 {
			info, err := os.Stat(harness.ProfileOf(counting.Main()))
			if err != nil {
				t.Fatal(err)
			}
			return info.Size()
		}
		pieces := piecesDone(t, counting, "little")
		first := size()
		harness.Must(t, "sh", "-c", `seq 10000 | xargs -n 1 -P 4 "$0" >/dev/null`, counting.Main())
		if last := size(); last != first {
			t.Errorf("the file grew from %d bytes to %d", first, last)
		}
		expectWork(t, gobolt.MainCounts(t, counting), 10001*pieces)
	})
}

func TestEarlierProfileMovesCountersAndNoCount(t *testing.T) {
	forCounting(t, "flow.c", "", "gcc -O2 bfd pie", func(t *testing.T, original, counting harness.Program) {
		counting.Output(t)
		placed := gobolt.Instrumented(t, original, "--data", harness.ProfileOf(counting.Main()))
		placed.Expect(t, original.Output(t), "instrumented by a profile")
		if got, want := gobolt.MainCounts(t, placed), gobolt.MainCounts(t, counting); !maps.Equal(got, want) {
			t.Errorf("counted %v, want %v", got, want)
		}
		if before, after := additions(t, counting), additions(t, placed); after >= before {
			t.Errorf("probes ran %d times by guesses, and %d times by the profile", before, after)
		}
	})
}

// additions is how often the probes for edges ran.
func additions(t *testing.T, counting harness.Program) (sum uint64) {
	le := binary.LittleEndian
	counters := int(le.Uint32(harness.ReadFile(t, harness.ProfileOf(counting.Main()))[12:]))
	parts := partsOf(t, counting)
	all := append(parts.common, parts.shards...)
	for start := 0; start < len(all); start += len(parts.common) {
		for i := range counters {
			sum += le.Uint64(all[start+8*i:])
		}
	}
	return sum
}
