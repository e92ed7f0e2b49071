package kernel

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
)

const kallsymsTestBase addr.In = 0xffffffff81000000

// kallsymsTestFormat has a token for each printable letter, and a few longer ones.
func kallsymsTestFormat() kallsymsFormat {
	f := kallsymsFormat{base: kallsymsTestBase}
	for c := '!'; c <= '~'; c++ {
		f.tokens[c] = string(c)
	}
	copy(f.tokens[1:], []string{"t__pfx_", "ab", "bcde", ".cold"})
	return f
}

func spelledKsym(name string, at addr.In) ksym {
	return ksym{at: at, name: name, letter: 'T', packed: []byte("T" + name)}
}

func TestKallsymsRoundTrip(t *testing.T) {
	for _, signed := range []bool{false, true} {
		for _, indexed := range []bool{false, true} {
			var symbols []ksym
			if signed {
				symbols = append(symbols, spelledKsym("per_cpu", 0x40))
				symbols[0].absolute = true
			}
			for i := range 600 {
				symbols = append(symbols, spelledKsym(fmt.Sprint("f", i*7%500), kallsymsTestBase+addr.In(16*i)))
			}
			symbols = append(symbols, spelledKsym(strings.Repeat("big", 100), kallsymsTestBase+1<<20))
			written, read := kallsymsTestFormat(), kallsymsTestFormat()
			written.signed, written.indexed = signed, indexed
			a, err := written.encode(symbols)
			if err != nil {
				t.Fatal(err)
			}
			got, err := read.decode(&a, uint32(len(symbols)))
			if err != nil || read != written || !reflect.DeepEqual(got, symbols) {
				t.Errorf("signed %v, indexed %v: other symbols or another format came back, with the error %v", signed, indexed, err)
			}
		}
	}
}

func twoKallsyms() kallsymsArrays {
	return kallsymsArrays{offsets: []byte("\xff\xff\xff\xff\xef\xff\xff\xff"), names: []byte("\x02Tz\x02t\x02"), markers: make([]byte, 4), byName: []byte{0, 0, 1, 0, 0, 0}}
}

func TestKallsymsDecodes(t *testing.T) {
	f, a := kallsymsTestFormat(), twoKallsyms()
	got, err := f.decode(&a, 2)
	if err != nil || got[0].name != "z" || got[0].at != kallsymsTestBase || got[1].name != "ab" || got[1].at != kallsymsTestBase+16 {
		t.Fatalf("got %v, %v", got, err)
	}
	for want, damage := range map[string]func(*kallsymsArrays){
		"cannot hold":    func(a *kallsymsArrays) { a.offsets = a.offsets[:4] },
		"not sorted":     func(a *kallsymsArrays) { a.offsets[0] = 0 },
		"kallsyms_names": func(a *kallsymsArrays) { a.names[3] = 9 },
		"marker":         func(a *kallsymsArrays) { a.markers[0] = 1 },
		"named twice":    func(a *kallsymsArrays) { a.byName[5] = 1 },
		"no known order": func(a *kallsymsArrays) { a.byName[2], a.byName[5] = 0, 1 },
	} {
		a := twoKallsyms()
		damage(&a)
		if _, err := f.decode(&a, 2); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want %q", err, want)
		}
	}
}

func TestKallsymsPacksInFewestTokens(t *testing.T) {
	f := kallsymsTestFormat()
	p := newNamePacker(&f.tokens)
	if s := p.symbol("abcde", ".cold"); s.name != "abcde.cold" || string(s.packed) != "ta\x03\x04" {
		t.Errorf("got %q as %q", s.name, s.packed)
	}
	if s := p.symbol("é"+strings.Repeat("x", 300), ".cold"); len(s.name) > 127 || !strings.HasPrefix(s.name, "x") || !strings.HasSuffix(s.name, ".cold") {
		t.Errorf("got %q", s.name)
	}
}

func TestKallsymsOrdersAliases(t *testing.T) {
	var symbols []ksym
	for _, name := range []string{"weak", "_", "__sched_text_end", "__f", "g", "f"} {
		symbols = append(symbols, spelledKsym(name, kallsymsTestBase+16))
	}
	symbols[0].letter = 'W'
	var got []string
	for _, s := range sortKallsyms(append(symbols, spelledKsym("low", kallsymsTestBase))) {
		got = append(got, s.name)
	}
	if want := []string{"low", "g", "f", "__f", "__sched_text_end", "weak", "_"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestKallsymsMakesRoomFromPadding(t *testing.T) {
	k := &kallsyms{kallsymsFormat: kallsymsTestFormat()}
	p := newNamePacker(&k.tokens)
	k.slots.spare = p.symbol("_", "")
	for _, name := range []string{"__pfx_first", "first", "__pfx_second", "second", "__pfx_third", "third"} {
		k.symbols = append(k.symbols, p.symbol(name, ""))
	}
	k.places = map[string]addr.Range{"names": {End: addr.In(namesSize(k.symbols))}}
	symbols := append(slices.Clone(k.symbols), p.symbol("first", ".cold"))
	gone := make([]bool, len(symbols))
	// The new name is a byte longer than that of its padding, so a second one has to shrink.
	spares, err := k.makeRoom(symbols, gone, map[string]bool{"first": true})
	if want := []bool{true, false, false, false, true, false, false}; err != nil || spares != 1 || !slices.Equal(gone, want) {
		t.Errorf("got %d spares, %v gone, and %v", spares, gone, err)
	}
	symbols = append(symbols, slices.Repeat([]ksym{p.symbol("x", "")}, 3)...)
	if _, err := k.makeRoom(symbols, make([]bool, len(symbols)), nil); err == nil {
		t.Error("four names went into three slots")
	}
}

func FuzzKallsyms(f *testing.F) {
	a, format := twoKallsyms(), kallsymsTestFormat()
	var text, index []byte
	for _, token := range format.tokens {
		index = binary.LittleEndian.AppendUint16(index, uint16(len(text)))
		text = append(append(text, token...), 0)
	}
	f.Add(a.offsets, a.names, a.markers, a.byName, text, index, uint32(2))
	f.Fuzz(func(t *testing.T, offsets, names, markers, byName, text, index []byte, count uint32) {
		format := kallsymsFormat{base: kallsymsTestBase}
		if _, err := format.readTokens(text, index); err != nil {
			return
		}
		symbols, err := format.decode(&kallsymsArrays{offsets, names, markers, byName}, count)
		if err != nil {
			return
		}
		newNamePacker(&format.tokens).symbol(symbols[0].name, ".cold")
		a, err := format.encode(symbols)
		if err != nil {
			return
		}
		if again, err := format.decode(&a, count); err != nil || !reflect.DeepEqual(again, symbols) {
			t.Errorf("other symbols came back, with the error %v", err)
		}
	})
}
