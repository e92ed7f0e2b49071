package btf

import (
	"encoding/binary"
	"strings"
	"testing"
)

// encodeSection lays out a header and its parts.
func encodeSection(order binary.AppendByteOrder, parts ...[]byte) []byte {
	out := append(order.AppendUint16(nil, magic), version, 0)
	out = order.AppendUint32(out, uint32(8+8*len(parts)))
	var body []byte
	for _, part := range parts {
		out = order.AppendUint32(order.AppendUint32(out, uint32(len(body))), uint32(len(part)))
		body = append(body, part...)
	}
	return append(out, body...)
}

// seed has a type of each kind, and a record of each sort.
func seed(order binary.AppendByteOrder) (types, ext []byte) {
	words := func(values ...uint32) (out []byte) {
		for _, v := range values {
			out = order.AppendUint32(out, v)
		}
		return out
	}
	const name, zero, path, text = 1, 3, 5, "\x00a\x000\x001:0:2\x00"
	var records []byte
	add := func(k Kind, count uint32, rest ...uint32) {
		records = append(append(records, words(name, uint32(k)<<24|count)...), words(rest...)...)
	}
	add(Int, 0, 4, 32)
	add(Array, 0, 0, 1, 1, 3)
	add(Struct, 1, 12, name, 2, 0)
	add(Enum, 1, 4, name, 7)
	add(FuncProto, 1, 1, name, 1)
	add(Func, 1, 5)
	add(Var, 0, 1, 1)
	for _, k := range []Kind{Const, Volatile, Restrict, TypeTag, Typedef, Pointer, Forward, Float} {
		add(k, 0, 3)
	}
	add(Union, 1, 4, 0, 1, 0)
	add(Enum64, 1, 8, name, 1, 2)
	add(DataSec, 1, 4, 7, 0, 4)
	add(DeclTag, 0, 3, 0)
	return encodeSection(order, records, []byte(text)), encodeSection(order,
		words(8, name, 1, 0, 6),
		words(16, name, 1, 0, name, name, 1<<10|1),
		words(16, name, 3, 0, 8, path, uint32(fieldByteOffset), 8, 4, zero, uint32(enumeratorValue), 16, 11, zero, uint32(typeSize)))
}

func parseBoth(types, ext []byte, bigEndian bool) (*Info, error) {
	var order binary.ByteOrder = binary.LittleEndian
	if bigEndian {
		order = binary.BigEndian
	}
	info, err := parseTypes(types, order)
	if err != nil {
		return nil, err
	}
	return info, info.parseExt(ext, order, func(name string) bool { return len(name) == 1 })
}

func FuzzParse(f *testing.F) {
	for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
		types, ext := seed(order)
		if _, err := parseBoth(types, ext, order == binary.BigEndian); err != nil {
			f.Fatalf("the seed is refused: %v", err)
		}
		f.Add(types, ext, order == binary.BigEndian)
	}
	f.Fuzz(func(t *testing.T, types, ext []byte, bigEndian bool) {
		info, err := parseBoth(types, ext, bigEndian)
		if err != nil {
			if message := err.Error(); !strings.HasPrefix(message, ".BTF") || strings.Contains(message, "\n") {
				t.Fatalf("not one line that names its place: %q", message)
			}
			return
		}
		for _, s := range info.Sections {
			for _, r := range s.Relocations {
				if info.Describe(r) == "" {
					t.Fatalf("%+v was accepted, but has no description", r)
				}
			}
		}
	})
}
