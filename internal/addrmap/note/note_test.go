package note

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"reflect"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/parallel"
)

// version1 is sample as docs/formats.md has it, written out by hand.
const version1 = "01 05 07" + // version and ID
	"01 8012 8002 05 03" + // one fragment of three spans
	"4e 08 00 8001" + "8801 04 00" + "25 05 70" +
	"01 8002 10" + "01 8004 05" + "01 8004" + "01 30 40" + "01 31 41" + "01 50 08 50 60 00"

func sample() *addrmap.Map {
	f := addrmap.Fragment{OutRange: addr.OutRange{Start: 0x900, End: 0x90e}, Owner: 0x100, Index: 1, Whole: true}
	f.SetSpans([]addrmap.Span{
		{Kind: addrmap.Added, In: 0x108, Out: 0x900, OutSize: 4, Depth: 128},
		{Kind: addrmap.Copied, In: 0x108, InSize: 8, Out: 0x904, OutSize: 8, Lead: 4},
		{Kind: addrmap.Remade, In: 0x100, InSize: 5, Out: 0x90c, OutSize: 2},
	})
	m := addrmap.New([]addrmap.Fragment{f})
	m.Vacated, m.Forwarders = []addr.Range{{Start: 0x100, End: 0x110}}, []addr.Range{{Start: 0x200, End: 0x205}}
	m.Identities[0x200], m.EntryThunks[0x30], m.PublicThunks[0x31] = true, 0x40, 0x41
	m.TableCopies = []addrmap.TableCopy{{Range: addr.Range{Start: 0x50, End: 0x58}, Base: 0x50, Out: 0x60}}
	return m
}

func pinned(t testing.TB) []byte {
	desc, err := hex.DecodeString(strings.ReplaceAll(version1, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return desc
}

func encoded(t *testing.T, id ID, m *addrmap.Map) []byte {
	const headSize = 20
	var note bytes.Buffer
	if err := Write(parallel.NewPool(t.Context(), 0), &note, id, m); err != nil || note.Len()%4 != 0 {
		t.Fatalf("a note of %d bytes: %v", note.Len(), err)
	}
	return note.Bytes()[headSize:][:binary.LittleEndian.Uint32(note.Bytes()[4:])]
}

func TestVersion1(t *testing.T) {
	want := pinned(t)
	if got := encoded(t, ID{5, 7}, sample()); !bytes.Equal(got, want) {
		t.Errorf("wrote %x, want %x", got, want)
	}
	if m, id, err := decode(want); err != nil || id != (ID{5, 7}) || !reflect.DeepEqual(m, sample()) {
		t.Errorf("read %+v, %v, %v", m, id, err)
	}
	for size := range want {
		if _, _, err := decode(want[:size]); err == nil {
			t.Errorf("the first %d bytes pass for a map", size)
		}
	}
	if _, _, err := decode([]byte{2}); err == nil || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("a later version: %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(pinned(f))
	f.Fuzz(func(t *testing.T, desc []byte) {
		m, id, err := decode(desc)
		if err != nil {
			return
		}
		for i := range m.Fragments {
			for s := range m.Fragments[i].Spans {
				m.Pointer(s.In)
			}
		}
		if again, _, err := decode(encoded(t, id, m)); err != nil || len(again.Fragments) != len(m.Fragments) {
			t.Errorf("the map does not survive being written: %v", err)
		}
	})
}
