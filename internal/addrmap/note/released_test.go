package note_test

import (
	"debug/elf"
	"encoding/hex"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/addrmap/note"
	"github.com/gobolt/gobolt/internal/elf/elftest"
	"github.com/gobolt/gobolt/internal/elf/input"
)

// released is the whole section as gobolt wrote it in the first release with
// version 1. Such files are in use, so these bytes must never be regenerated.
// The input had _start at 0x401000, of 20 bytes, and this function, which --shuffle split:
//
//	401014  test %edi, %edi
//	401016  je   40101f
//	401018  mov  $1, %eax
//	40101d  jmp  401024
//	40101f  mov  $2, %eax
//	401024  dec  %eax
//	401026  ret
const released = "07000000 35000000 02004f47 676f626f6c740000" + // the note's sizes, type and owner
	"01 7f 83eedffc0c 03" + // version, the input's size and sum, three fragments
	"80e08002 80a08002 00 02  c002  16 7f" + // _start, and a trap behind it
	"01 14 00 02  20  b101 02" + // the test, and two jumps in the place of je
	"1d 00 04 05  34 10  54 71  21 02  50  22" + // the cold fragment
	"01 80a08002 27" + // all old code is vacated
	"00 00 00 00 00" + // no forwarders, identities, thunks of either kind, or copied tables
	"000000" // padding

func TestOpensTheNoteOfTheFirstRelease(t *testing.T) {
	data, err := hex.DecodeString(strings.ReplaceAll(released, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	f := elftest.Program{Text: elftest.Func("_start", elftest.Exit())}.Build(t).File
	if _, _, err := note.Read(f); err != note.ErrMissing {
		t.Errorf("a file without the note: %v", err)
	}
	f.Sections = append(f.Sections, &input.Section{Name: ".note.gobolt.map", Type: elf.SHT_NOTE, Align: 4, Data: data})
	m, id, err := note.Read(f)
	if err != nil {
		t.Fatal(err)
	}
	if want := (note.ID{Size: 127, Sum: 0xcf97f703}); id != want {
		t.Errorf("the input is %#x, want %#x", id, want)
	}
	if want := []addr.Range{{Start: 0x401000, End: 0x401027}}; !slices.Equal(m.Vacated, want) {
		t.Errorf("%x is vacated, want %x", m.Vacated, want)
	}
	want := []struct {
		owner addr.In
		index int
		spans []addrmap.Span
	}{
		{0x401000, 0, []addrmap.Span{
			{Kind: addrmap.Copied, In: 0x401000, InSize: 20, Out: 0x403000, OutSize: 20},
			{Kind: addrmap.Added, In: 0x401013, Out: 0x403014, OutSize: 1},
		}},
		{0x401014, 0, []addrmap.Span{
			{Kind: addrmap.Copied, In: 0x401014, InSize: 2, Out: 0x403016, OutSize: 2},
			{Kind: addrmap.Remade, In: 0x401016, InSize: 2, Out: 0x403018, OutSize: 11},
		}},
		{0x401014, 1, []addrmap.Span{
			{Kind: addrmap.Copied, In: 0x401024, InSize: 3, Out: 0x403040, OutSize: 3},
			{Kind: addrmap.Copied, In: 0x401018, InSize: 5, Out: 0x403043, OutSize: 5},
			{Kind: addrmap.Remade, In: 0x40101d, InSize: 2, Out: 0x403048, OutSize: 2},
			{Kind: addrmap.Copied, In: 0x40101f, InSize: 5, Out: 0x40304a, OutSize: 5},
			{Kind: addrmap.Added, In: 0x401024, Out: 0x40304f, OutSize: 2},
		}},
	}
	if len(m.Fragments) != len(want) {
		t.Fatalf("%d fragments, want %d", len(m.Fragments), len(want))
	}
	for i, got := range m.Fragments {
		if spans := slices.Collect(got.Spans); got.Owner != want[i].owner || got.Index != want[i].index || !slices.Equal(spans, want[i].spans) {
			t.Errorf("fragment %d is number %d of %s with %+v, want %+v", i, got.Index, got.Owner, spans, want[i])
		}
	}
	if m.Entry(0x40101f) != 0x40304a || m.EntryOrigin(0x403040) != 0x401024 {
		t.Errorf("je goes to %s, and the cold fragment came from %s", m.Entry(0x40101f), m.EntryOrigin(0x403040))
	}
}
