package blockhash

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/format/cursor"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/isa/x86"
	"github.com/gobolt/gobolt/internal/program"
)

var example = Function{
	{Range: addr.Range{Start: 0x1000, End: 0x1010}, Exact: 0x0201, Loose: 0x0403, Successors: [2]Index{1, 2}},
	{Range: addr.Range{Start: 0x1010, End: 0x1012}, Successors: [2]Index{None, None}},
	{Range: addr.Range{Start: 0x1002, End: 0x1003}, Successors: [2]Index{0, None}},
}

func read(data []byte) (Function, error) {
	c := cursor.New("outline", data, binary.LittleEndian)
	f := Read(&c)
	return f, c.Err()
}

func TestStoredFormIsFixed(t *testing.T) {
	const stored = "\x03" + "\x8b\x02\x80\x20\x02\x01\x02\x03\x04" + "\x20\x00\x00\x00\x00" + "\x15\x70\x7e\x00\x00\x00\x00"
	if got := example.Append(nil); string(got) != stored {
		t.Errorf("wrote %q, want %q", got, stored)
	}
	if got, err := read([]byte(stored)); err != nil || !slices.Equal(got, example) {
		t.Errorf("read %v, %v", got, err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(example.Append(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		first, err := read(data)
		if err != nil {
			return
		}
		if again, err := read(first.Append(nil)); err != nil || !slices.Equal(first, again) {
			t.Errorf("%v comes back as %v, %v", first, again, err)
		}
	})
}

func hashes(code string) [2]Hash {
	frag := &program.InputFragment{Section: &input.Section{Data: []byte(code)}}
	frag.End = addr.In(len(code))
	exact, loose := NewHasher(&program.Program{Arch: x86.Arch{}}).hash(frag, &program.Block{BodySize: uint32(len(code))}, new(isa.Inst))
	return [2]Hash{exact, loose}
}

func TestHashes(t *testing.T) {
	const load, otherLoad, add, otherAdd, nop, ret = "\x48\x8b\x05\x10\x00\x00\x00", "\x48\x8b\x05\x00\x20\x00\x00", "\x01\xd8", "\x01\xc8", "\x90", "\xc3"
	base := hashes(load + add + ret)
	if want := [2]Hash{0x757e, 0xecd8}; base != want {
		t.Errorf("got %#v, but stored profiles have %#v", base, want)
	}
	for code, want := range map[string][2]bool{
		otherLoad + nop + add + ret: {true, true},
		otherAdd + load + ret:       {false, true},
		load + ret:                  {false, false},
	} {
		if got := hashes(code); [2]bool{got[0] == base[0], got[1] == base[1]} != want {
			t.Errorf("%x: got %x beside %x, want equality %v", code, got, base, want)
		}
	}
}

func TestStem(t *testing.T) {
	for name, want := range map[string]string{
		"f": "f", "f/2": "f", "f.constprop.0/file.c/1": "f",
		"_ZN3a..b1f17h0123456789abcdefE.llvm.7": "_ZN3a..b1f",
	} {
		if got := Stem(name); got != want {
			t.Errorf("Stem(%q) = %q, want %q", name, got, want)
		}
	}
}
