package llvmmap

import (
	"debug/elf"
	"encoding/binary"
	"reflect"
	"testing"

	"github.com/gobolt/gobolt/internal/elf/input"
)

// fileOf picks a class and a byte order by the low bits of kind.
func fileOf(kind uint8) *input.File {
	return &input.File{
		Class: []elf.Class{elf.ELFCLASS64, elf.ELFCLASS32}[kind&1],
		Order: []binary.ByteOrder{binary.LittleEndian, binary.BigEndian}[kind>>1&1],
	}
}

const someAddress = "\x10\x20\x00\x00\x00\x00\x00\x00"

func TestOffsetsOfEachVersion(t *testing.T) {
	for header, secondOffset := range map[string]uint32{"": 3, "\x00\x00": 3, "\x01\x00": 8} {
		s := &input.Section{Type: TypeBlockMap, Data: []byte(header + someAddress + "\x02\x01\x04\x08\x03\x02\x01")}
		if header == "" {
			s.Type = TypeOldBlockMap
		}
		got, err := ReadBlockMap(fileOf(0), s)
		want := []Range{{Base: Address{uint64(len(header)), 8, 0x2010}, Blocks: []Block{
			{ID: 0, Offset: 1, Size: 4, Flags: FallsThrough}, {ID: 1, Offset: secondOffset, Size: 2, Flags: Returns}}}}
		if err != nil || !reflect.DeepEqual(got[0].Ranges, want) {
			t.Errorf("header %q: got %+v, %v; want %+v", header, got, err, want)
		}
	}
}

// everyFeature is an entry of version 5 with one block, which has two calls and one successor.
const everyFeature = "\x05\xef\x00\x01" + someAddress + "\x01" + "\x07\x02\x02\x05\x06\x03\x08" + "\x11\x00\x00\x00\x00\x00\x00\x22" +
	"\x64" + "\x09\x0a\x01\x07\x7f\x0b"

func TestEveryFeatureOfVersion5(t *testing.T) {
	got, err := ReadBlockMap(fileOf(0), &input.Section{Type: TypeBlockMap, Data: []byte(everyFeature)})
	want := []Block{{ID: 7, Offset: 2, Size: 14, Flags: FallsThrough, CallEnds: []uint32{5, 11}, Hash: 0x22<<56 | 0x11,
		Frequency: 9, PostLinkCount: 10, Successors: []Successor{{ID: 7, Probability: 0x7f, PostLinkCount: 11}}}}
	if err != nil || got[0].EntryCount != 100 || !reflect.DeepEqual(got[0].Ranges[0].Blocks, want) {
		t.Fatalf("got %+v, %v; want %+v", got, err, want)
	}
	if written, _ := AppendFunction(nil, got[0]); string(written) != everyFeature {
		t.Errorf("it is written as %q", written)
	}
}

func checkField(t *testing.T, f *input.File, s *input.Section, entry Extent, a Address) {
	c := f.Cursor(s)
	c.Seek(a.Field)
	if c.Uint(a.Size) != uint64(a.Value) || c.Err() != nil || a.Field < entry.Start || c.Offset() > entry.End {
		t.Errorf("%+v is no field of the entry %+v", a, entry)
	}
}

func FuzzFuncMap(f *testing.F) {
	f.Add([]byte("\x01\x01"+someAddress+"\x80\x01\x01\x00"+someAddress), uint8(0), uint8(0))
	f.Add([]byte("\x01"+someAddress+someAddress), uint8(2), uint8(fixedEntrySize))
	f.Fuzz(func(t *testing.T, data []byte, kind, entrySize uint8) {
		file, s := fileOf(kind), &input.Section{Data: data, EntrySize: uint64(entrySize)}
		entries, _ := ReadFuncMap(file, s)
		for _, e := range entries {
			checkField(t, file, s, e.Extent, e.Address)
		}
	})
}

func FuzzBlockMap(f *testing.F) {
	f.Add([]byte("\x02\x0f\x01"+someAddress+"\x01\x00\x00\x04\x08\x64\x05\x01\x00\x7f"), uint8(0))
	f.Add([]byte(everyFeature), uint8(0))
	f.Fuzz(func(t *testing.T, data []byte, kind uint8) {
		file, s := fileOf(kind), &input.Section{Data: data, Type: []elf.SectionType{TypeBlockMap, TypeOldBlockMap}[kind>>2&1]}
		functions, _ := ReadBlockMap(file, s)
		for _, fn := range functions {
			if len(fn.Ranges) == 0 {
				t.Error("a function has no range")
			}
			for _, r := range fn.Ranges {
				checkField(t, file, s, fn.Extent, r.Base)
			}
			if kind&7 != 0 || fn.Version < 2 {
				continue
			}
			written, _ := AppendFunction(nil, fn)
			again, err := ReadBlockMap(file, &input.Section{Data: written, Type: TypeBlockMap})
			if err != nil || len(again) != 1 || !reflect.DeepEqual(again[0].Ranges[0].Blocks, fn.Ranges[0].Blocks) {
				t.Errorf("%+v is written as %+v: %v", fn, again, err)
			}
		}
	})
}
