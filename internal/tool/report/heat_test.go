package report

import (
	"slices"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/tool/metrics"
)

func out(start, end addr.Out) addr.OutRange { return addr.OutRange{Start: start, End: end} }

func TestHotSpotsFollowTheMap(t *testing.T) {
	// The hot block moves down into the old code, and its jump grows. The cold one does not count.
	f := &program.Function{Fragments: []*program.InputFragment{{}}}
	ran := metrics.Prediction{{Function: f, Weighted: true, Hot: []metrics.HotBlock{{Range: addr.Range{Start: 0x2000, End: 0x2012}, Count: 7}}}}
	fragment := addrmap.Fragment{OutRange: out(0x1000, 0x101d), Owner: 0x2000}
	fragment.SetSpans([]addrmap.Span{
		{In: 0x2000, InSize: 0x10, Out: 0x1000, OutSize: 0x10},
		{In: 0x2012, InSize: 8, Out: 0x1010, OutSize: 8},
		{In: 0x2010, InSize: 2, Out: 0x1018, OutSize: 5, Kind: addrmap.Remade},
	})
	got := hotSpots(ran, addrmap.New([]addrmap.Fragment{fragment}))
	if want := []spot{{out(0x1000, 0x1010), 0, 7}, {out(0x1018, 0x101d), 0, 7}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestHeatMapSharesHeatAndClosesGaps(t *testing.T) {
	const high = 0xffffffff81000000
	got := newHeatMap([]addr.OutRange{out(0, 128)}, []addr.OutRange{out(high, high+64)},
		[]spot{{out(0, 16), 1, 1}, {out(16, 32), 1, 1}, {out(40, 96), 2, 1}, {out(96, 104), 3, 5}}, []spot{{out(high, high+8), 2, 1}})
	if want := []Address{0, 64, high}; !slices.Equal(got.Starts, want) {
		t.Errorf("starts %x, want %x", got.Starts, want)
	}
	if want := []Cell{{true, 56. / 128, 1}, {true, 72. / 128, 3}, {}}; !slices.Equal(got.Before, want) {
		t.Errorf("before %v, want %v", got.Before, want)
	}
	if want := []Cell{{}, {}, {true, 1, 2}}; !slices.Equal(got.After, want) {
		t.Errorf("after %v, want %v", got.After, want)
	}
	if large := newHeatMap([]addr.OutRange{out(0, 16<<20)}, nil, nil, nil); large.CellSize != 4096 || len(large.Starts) != 4096 {
		t.Errorf("16 MiB make %d cells of %d bytes", len(large.Starts), large.CellSize)
	}
}
