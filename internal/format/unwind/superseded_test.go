package unwind

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
)

const framesAt, headerAt = 0x1000, 0x2000

// overlappingFDEs has two entries for 0x100, and one that starts inside them.
func overlappingFDEs() []FDE {
	return []FDE{
		{Range: addr.Range{Start: 0x200, End: 0x210}, Offset: 1},
		{Range: addr.Range{Start: 0x100, End: 0x140}, Offset: 2},
		{Range: addr.Range{Start: 0x100, End: 0x130}, Offset: 3},
		{Range: addr.Range{Start: 0x120, End: 0x150}, Offset: 4},
	}
}

func offsetsInEffect(header []byte) (offsets []addr.Offset) {
	for _, f := range InEffect(overlappingFDEs(), framesAt, Section{Addr: headerAt, Data: header, Order: binary.LittleEndian, PointerSize: 8}) {
		offsets = append(offsets, f.Offset)
	}
	return offsets
}

func someSearchTable() []byte {
	header, _ := binary.Append([]byte{1, 0x1b, 0x03, 0x3b}, binary.LittleEndian, []int32{framesAt - headerAt - 4, 1, 0x100 - headerAt, framesAt + 3 - headerAt})
	return header
}

func TestTheSearchTableDecidesOverlaps(t *testing.T) {
	if got := offsetsInEffect(someSearchTable()); !slices.Equal(got, []addr.Offset{3, 1}) {
		t.Errorf("with a table: got %v", got)
	}
	if got := offsetsInEffect(nil); !slices.Equal(got, []addr.Offset{2, 4, 1}) {
		t.Errorf("without one: got %v", got)
	}
}

func FuzzSearchTable(f *testing.F) {
	f.Add(someSearchTable())
	f.Fuzz(func(t *testing.T, header []byte) {
		FramesOf(Section{Data: header, Order: binary.LittleEndian, PointerSize: 8})
		if got := offsetsInEffect(header); !slices.Contains(got, 1) {
			t.Errorf("the entry that overlaps none is gone: %v", got)
		}
	})
}
