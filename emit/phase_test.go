package emit

import (
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/program"
)

func TestBestStartPadsOnlyForLinesThatRun(t *testing.T) {
	// 30 bytes run on each call, and the 60 behind them on one in a hundred.
	f := &program.Graph{
		Blocks: []program.Block{{BodySize: 30, Count: 100}, {BodySize: 60, Count: 1}},
		Layout: [][]program.BlockID{{0, 1}},
	}
	as := assembly{f: f, slots: []slot{{at: 0, body: 30}, {at: 30, body: 60}}}
	c := code{lines: as.linesByPhase()}
	for first, want := range map[addr.Out]addr.Out{0: 0, 20: 20, 34: 34, 36: 64, 62: 64} {
		if got := c.bestStart(first, 2); got != want {
			t.Errorf("from %d on: starts at %d, want %d", first, got, want)
		}
	}
}
