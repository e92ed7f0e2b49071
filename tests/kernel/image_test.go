package kernel

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"slices"
	"sort"
	"testing"
)

type span struct{ start, end uint64 }

func (s span) has(at uint64) bool { return at >= s.start && at < s.end }

// image is a kernel as its loader sees it, and its symbols.
type image struct {
	raw      []byte
	file     *elf.File
	segments []elf.ProgHeader
	code     []span
	symbols  []elf.Symbol        // by address
	values   map[string][]uint64 // of the symbols of each name, in the file's order
	namesAt  map[uint64][]string
}

func parseImage(t testing.TB, raw []byte) *image {
	t.Helper()
	file, err := elf.NewFile(bytes.NewReader(raw))
	if err != nil {
		t.Fatal(err)
	}
	symbols, err := file.Symbols()
	if err != nil {
		t.Fatal(err)
	}
	m := &image{raw: raw, file: file, values: map[string][]uint64{}, namesAt: map[uint64][]string{}}
	for _, p := range file.Progs {
		if p.Type == elf.PT_LOAD {
			m.segments = append(m.segments, p.ProgHeader)
		}
	}
	for _, s := range file.Sections {
		if s.Flags&elf.SHF_EXECINSTR != 0 && s.Size > 0 {
			m.code = append(m.code, span{s.Addr, s.Addr + s.Size})
		}
	}
	slices.SortFunc(m.code, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	for _, s := range symbols {
		if kind := elf.ST_TYPE(s.Info); s.Name != "" && s.Section != elf.SHN_UNDEF && kind != elf.STT_FILE && kind != elf.STT_SECTION {
			m.symbols = append(m.symbols, s)
			m.values[s.Name] = append(m.values[s.Name], s.Value)
			m.namesAt[s.Value] = append(m.namesAt[s.Value], s.Name)
		}
	}
	slices.SortFunc(m.symbols, func(a, b elf.Symbol) int { return cmp.Compare(a.Value, b.Value) })
	return m
}

// from returns the loaded bytes from an address on, as a part of m.raw.
func (m *image) from(at uint64) []byte {
	for i := range m.segments {
		if p := &m.segments[i]; at-p.Vaddr < p.Filesz {
			return m.raw[p.Off+at-p.Vaddr : p.Off+p.Filesz]
		}
	}
	return nil
}

func (m *image) bytesIn(s span) []byte {
	data := m.from(s.start)
	return data[:min(uint64(len(data)), s.end-s.start)]
}

func (m *image) u32(at uint64) uint32 { return binary.LittleEndian.Uint32(m.from(at)) }
func (m *image) u64(at uint64) uint64 { return binary.LittleEndian.Uint64(m.from(at)) }

// rel returns what a 32-bit distance from its own place names.
func (m *image) rel(at uint64) uint64 { return at + uint64(int32(m.u32(at))) }

func (m *image) isCode(at uint64) bool {
	return slices.ContainsFunc(m.code, func(s span) bool { return s.has(at) })
}

// symbol returns 0 if there is none of that name.
func (m *image) symbol(name string) uint64 {
	if values := m.values[name]; values != nil {
		return values[0]
	}
	return 0
}

func (m *image) between(start, stop string) span { return span{m.symbol(start), m.symbol(stop)} }

// name gives an address as a symbol and an offset.
func (m *image) name(at uint64) string {
	i := sort.Search(len(m.symbols), func(i int) bool { return m.symbols[i].Value > at }) - 1
	if i < 0 {
		return fmt.Sprintf("%#x", at)
	}
	return fmt.Sprintf("%s+%#x (%#x)", m.symbols[i].Name, at-m.symbols[i].Value, at)
}

func isFunction(s elf.Symbol) bool { return elf.ST_TYPE(s.Info) == elf.STT_FUNC }
