package srcline

import "testing"

func TestRowsLeaveOutWhatDescribesNoCode(t *testing.T) {
	var r Rows
	add := func(end uint64, rows ...Row) {
		first := len(r.rows)
		r.rows = append(r.rows, rows...)
		r.endSequence(first, end)
	}
	add(0x500, Row{Address: 0, Line: 1}, Row{Address: 0x108, Line: 2}) // discarded by the linker
	add(0x120, Row{Address: 0x100, Line: 3}, Row{Address: 0x110, Line: 4}, Row{Address: 0x110, Line: 5}, Row{Address: 0x120, Line: 6})
	for pc, want := range map[uint64]uint32{0xff: 0, 0x100: 3, 0x108: 3, 0x110: 5, 0x11f: 5, 0x120: 0} {
		if got := r.At(pc).Line; got != want {
			t.Errorf("%#x is on line %d, want %d", pc, got, want)
		}
	}
	if got := r.In(0x110, 0x120); len(got) != 2 {
		t.Errorf("the rows from 0x110 on are %v, want those of lines 4 and 5", got)
	}
}
