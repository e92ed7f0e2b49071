package cursor

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
)

func little(data ...byte) *Cursor { return new(New(".test", data, binary.LittleEndian)) }

func TestFixedIntegers(t *testing.T) {
	data := []byte{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}
	for order, want := range map[binary.ByteOrder][4]uint64{
		binary.LittleEndian: {1, 0x0302, 0x07060504, 0x0f0e0d0c0b0a0908},
		binary.BigEndian:    {1, 0x0203, 0x04050607, 0x08090a0b0c0d0e0f},
	} {
		c := New(".test", data, order)
		if got := [4]uint64{c.Uint(1), c.Uint(2), c.Uint(4), c.Uint(8)}; got != want || c.More() || c.Err() != nil {
			t.Errorf("%v: got %#x, %v; want %#x", order, got, c.Err(), want)
		}
	}
}

func TestErrors(t *testing.T) {
	nines := bytes.Repeat([]byte{0xff}, 9)
	for _, test := range []struct {
		data []byte
		read func(*Cursor)
		want string
	}{
		{[]byte{1, 2, 3}, func(c *Cursor) { c.U8(); c.U32() }, ".test+0x1: truncated: need 4 bytes, have 2"},
		{[]byte{1}, func(c *Cursor) { c.U8(); c.Skip(math.MaxUint64) }, ".test+0x1: truncated"},
		{[]byte{1}, func(c *Cursor) { c.Seek(2) }, "offset 0x2 is outside"},
		{[]byte{1, 2, 3}, func(c *Cursor) { c.Uint(3) }, "integer size 3"},
		{[]byte("abc"), func(c *Cursor) { c.CString() }, "no terminating NUL"},
		{[]byte{0x80}, func(c *Cursor) { c.ULEB() }, "truncated ULEB128"},
		{[]byte{0x80}, func(c *Cursor) { c.SLEB() }, "truncated SLEB128"},
		{slices.Concat(nines, []byte{2}), func(c *Cursor) { c.ULEB() }, "overflows"},
		{slices.Concat(nines, []byte{1}), func(c *Cursor) { c.SLEB() }, "overflows"},
		{[]byte{0xf0, 0xff, 0xff, 0xff}, func(c *Cursor) { c.Length() }, ".test+0x0: reserved initial length"},
		{[]byte{1}, func(c *Cursor) { c.Pointer(0x05, Bases{}) }, "unknown pointer encoding 0x5"},
		{[]byte{1}, func(c *Cursor) { c.Pointer(0x61, Bases{}) }, "unknown pointer encoding 0x61"},
	} {
		c := little(test.data...)
		test.read(c)
		first := c.Err()
		if first == nil || !strings.Contains(first.Error(), test.want) {
			t.Errorf("got %v, want %q", first, test.want)
		}
		c.Seek(0)
		c.Failf("a later failure")
		if c.U8() != 0 || c.ULEB() != 0 || c.CString() != "" || c.More() || c.Err() != first {
			t.Errorf("%q is not sticky", test.want)
		}
	}
}

func TestSectionNameStaysText(t *testing.T) {
	c := New("a\x1b[2J\n", nil, binary.LittleEndian)
	c.U8()
	if strings.ContainsAny(c.Err().Error(), "\x1b\n") {
		t.Errorf("control characters in %q", c.Err())
	}
}

func TestSub(t *testing.T) {
	c := little(1, 'h', 'i', 0, 5)
	c.U8()
	sub := c.Sub(3)
	if s := sub.CString(); s != "hi" || sub.Offset() != 4 || sub.More() {
		t.Errorf("read %q up to %d", s, sub.Offset())
	}
	sub.Seek(0)
	if sub.Err() == nil {
		t.Error("sought outside the window")
	}
	if c.U8() != 5 || c.Err() != nil {
		t.Error("the parent did not go on behind the window")
	}
	sub = c.Sub(1)
	if sub.Err() == nil || c.Err() == nil {
		t.Error("a window past the end is no error")
	}
}

func TestLength(t *testing.T) {
	c := little(7, 0, 0, 0, 0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0, 1, 0, 0, 0)
	if n, is64 := c.Length(); n != 7 || is64 {
		t.Errorf("short form: %d, %v", n, is64)
	}
	if n, is64 := c.Length(); n != 1<<32 || !is64 {
		t.Errorf("long form: %d, %v", n, is64)
	}
}

// checkLEB compares both readers with arbitrary-precision arithmetic.
func checkLEB(t *testing.T, data []byte) {
	end := slices.IndexFunc(data, func(b byte) bool { return b < 0x80 }) + 1
	unsigned := new(big.Int)
	for _, b := range slices.Backward(data[:end]) {
		unsigned.Lsh(unsigned, 7).Or(unsigned, big.NewInt(int64(b&0x7f)))
	}
	signed := new(big.Int).Set(unsigned)
	if end > 0 && data[end-1]&0x40 != 0 {
		signed.Sub(signed, new(big.Int).Lsh(big.NewInt(1), uint(7*end)))
	}
	c := little(data...)
	if v, ok := c.ULEB(), end > 0 && unsigned.IsUint64(); ok != (c.Err() == nil) || ok && (v != unsigned.Uint64() || c.Offset() != uint64(end)) {
		t.Fatalf("ULEB(%x) = %d, %v; want %v", data, v, c.Err(), unsigned)
	}
	c = little(data...)
	if v, ok := c.SLEB(), end > 0 && signed.IsInt64(); ok != (c.Err() == nil) || ok && (v != signed.Int64() || c.Offset() != uint64(end)) {
		t.Fatalf("SLEB(%x) = %d, %v; want %v", data, v, c.Err(), signed)
	}
}

func TestLEB(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	groups := []byte{0, 0, 0x7f, 0x7f, 1, 0x40, 0x3f}
	for range 20000 {
		data := make([]byte, 1+r.IntN(13))
		for i := range data {
			data[i] = 0x80 | groups[r.IntN(len(groups))]
		}
		data[len(data)-1] &^= 0x80
		checkLEB(t, data)

		v := int64(r.Uint64()) >> r.IntN(64)
		if c := little(AppendSLEB(AppendULEB(nil, uint64(v)), v)...); c.ULEB() != uint64(v) || c.SLEB() != v || c.More() {
			t.Fatalf("%d does not survive", v)
		}
	}
}

func TestEveryPointerEncoding(t *testing.T) {
	in := Bases{Section: 0x1000, Text: 0x2000, Data: 0x3000, Func: 0x4000, PointerSize: 8}
	out := OutBases{Section: 0x1000, Text: 0x2000, Data: 0x3000, Func: 0x4000, PointerSize: 8}
	minusTwo := []byte{0xfe, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff}
	forms := map[Encoding]struct {
		stored []byte
		value  int64
	}{
		AbsPtr: {minusTwo, -2}, Signed: {minusTwo, -2},
		ULEB128: {[]byte{0x7e}, 0x7e}, SLEB128: {[]byte{0x7e}, -2},
		UData2: {minusTwo[:2], 0xfffe}, SData2: {minusTwo[:2], -2},
		UData4: {minusTwo[:4], 0xfffffffe}, SData4: {minusTwo[:4], -2},
		UData8: {minusTwo, -2}, SData8: {minusTwo, -2},
	}
	origins := map[Encoding]int64{AbsPtr: 0, PCRel: 0x1001, TextRel: 0x2000, DataRel: 0x3000, FuncRel: 0x4000}
	for i := range 256 {
		enc := Encoding(i)
		form, knownForm := forms[enc&0x0f]
		origin, knownOrigin := origins[enc&0x70]
		stored, want, valid := form.stored, addr.In(origin+form.value), knownForm && knownOrigin
		switch {
		case enc == Omit:
			stored, want, valid = nil, 0, true
		case enc&^Indirect == Aligned:
			stored = append(make([]byte, 7), stored...)
			valid = true
		}
		// A leading byte moves the pointer off the section's start and alignment.
		stored = append([]byte{0}, stored...)
		c := little(stored...)
		c.U8()
		got := c.Pointer(enc, in)
		written, err := AppendPointer([]byte{0}, binary.LittleEndian, enc, want.Unmoved(), out)
		if (c.Err() == nil) != valid || (err == nil) != valid {
			t.Errorf("%#x: reading gave %v, writing %v", i, c.Err(), err)
		}
		if !valid {
			continue
		}
		if got != want || c.More() || !bytes.Equal(written, stored) {
			t.Errorf("%#x: read %v, wrote %x; want %v, %x", i, got, written, want, stored)
		}
		null, err := AppendPointer(nil, binary.LittleEndian, enc, 0, out)
		if err != nil || little(null...).Pointer(enc, in) != 0 || len(bytes.Trim(null, "\x00")) != 0 {
			t.Errorf("%#x: null became %x, %v", i, null, err)
		}
	}
}

func TestPointerOutOfReach(t *testing.T) {
	for enc, target := range map[Encoding]addr.Out{
		PCRel | SData4: 0x80001000, PCRel | UData4: 0xfff, UData2: 0x10000, PCRel | SData8: 0x1000,
	} {
		if _, err := AppendPointer(nil, binary.LittleEndian, enc, target, OutBases{Section: 0x1000, PointerSize: 8}); err == nil {
			t.Errorf("%#x expressed %v", enc, target)
		}
	}
}

func FuzzCursor(f *testing.F) {
	f.Add([]byte{0, 1, 2, 3, 4, 5, 6, 7}, []byte("\x85\x01some text\x00 and more of it"))
	f.Fuzz(func(t *testing.T, script, data []byte) {
		checkLEB(t, data[:min(len(data), 64)])
		c := little(data...)
		for _, step := range script {
			switch n := uint64(step >> 3); step & 7 {
			case 0:
				c.Uint(int(n))
			case 1:
				c.Skip(c.ULEB())
			case 2:
				c.Seek(uint64(c.SLEB()))
			case 3:
				c.CString()
			case 4:
				c.Length()
			case 5:
				*c = c.Sub(n)
			case 6:
				c.Pointer(Encoding(c.U8()), Bases{Section: addr.In(n), PointerSize: 8})
			}
			if c.Offset() > uint64(len(data)) || c.Remaining() > uint64(len(data))-c.Offset() || c.Err() != nil && c.More() {
				t.Fatalf("at %d with %d left of %d: %v", c.Offset(), c.Remaining(), len(data), c.Err())
			}
		}
	})
}
