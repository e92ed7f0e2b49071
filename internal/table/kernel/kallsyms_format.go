package kernel

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/format/cursor"
)

const (
	namesPerMarker = 256
	nameIndexSize  = 3
	// bigName is the least length of a packed name that takes two bytes to state.
	bigName = 0x80
)

// kallsymsArrays are the bytes of the arrays that change. byName is nil if the kernel has no name index.
type kallsymsArrays struct{ offsets, names, markers, byName []byte }

// ksym is an entry of kallsyms.
type ksym struct {
	at addr.In
	// packed are the tokens of its type letter and its name.
	packed []byte
	name   string
	// symtabIndex is its symbol in .symtab, or 0.
	symtabIndex input.SymbolIndex
	letter      byte
	// absolute marks a per-CPU symbol, whose value is stored as it is.
	absolute bool
}

// storedSize is the room that the entry takes among the names.
func (s *ksym) storedSize() int {
	if len(s.packed) >= bigName {
		return len(s.packed) + 2
	}
	return len(s.packed) + 1
}

func namesSize(symbols []ksym) (size int) {
	for i := range symbols {
		size += symbols[i].storedSize()
	}
	return size
}

// kallsymsFormat is how one kernel stores its symbols.
type kallsymsFormat struct {
	tokens [256]string
	base   addr.In
	// signed says that offsets count down from -1, and that the others are absolute.
	signed  bool
	indexed bool
	// ignored starts the suffix that does not count in the order of names; kernels built with LTO have one.
	ignored string
}

// readTokens returns the size of the token table.
func (f *kallsymsFormat) readTokens(text, index []byte) (size uint64, err error) {
	const maxToken = 512
	starts, c := cursor.New("kallsyms_token_index", index, binary.LittleEndian), cursor.New("kallsyms_token_table", text, binary.LittleEndian)
	for i := range f.tokens {
		if uint64(starts.U16()) != c.Offset() {
			starts.Failf("token %d is not where its index says", i)
		}
		f.tokens[i] = c.CString()
		if len(f.tokens[i]) > maxToken {
			c.Failf("token %d is longer than any name", i)
		}
	}
	return c.Offset(), cmp.Or(c.Err(), starts.Err())
}

// decode reads count entries, tells what is still open about the format, and cuts the arrays to their sizes.
func (f *kallsymsFormat) decode(a *kallsymsArrays, count uint32) ([]ksym, error) {
	if count == 0 || uint64(count) > uint64(len(a.offsets)/4) || count >= 1<<(8*nameIndexSize) {
		return nil, fmt.Errorf("kallsyms_offsets cannot hold the %d symbols of kallsyms_num_syms", count)
	}
	symbols := make([]ksym, count)
	if err := f.decodeNames(a, symbols); err != nil {
		return nil, err
	}
	a.offsets = a.offsets[:4*count]
	offsets := cursor.New("kallsyms_offsets", a.offsets, binary.LittleEndian)
	// The last symbol is never per-CPU, and no kernel is 2 GiB long.
	f.signed = int32(binary.LittleEndian.Uint32(a.offsets[4*(count-1):])) < 0
	for i := range symbols {
		switch s, offset := &symbols[i], offsets.U32(); {
		case !f.signed:
			s.at = f.base + addr.In(offset)
		case int32(offset) < 0:
			s.at = f.base + addr.In(^offset)
		default:
			s.at = addr.In(offset)
			s.absolute = true
		}
		if i > 0 && symbols[i].at < symbols[i-1].at {
			return nil, fmt.Errorf("kallsyms_offsets is not sorted at %q", symbols[i].name)
		}
	}
	f.indexed = a.byName != nil
	if f.indexed {
		return symbols, f.decodeIndex(a, symbols)
	}
	return symbols, nil
}

func (f *kallsymsFormat) decodeNames(a *kallsymsArrays, symbols []ksym) error {
	const maxName = 1024
	names, markers := cursor.New("kallsyms_names", a.names, binary.LittleEndian), cursor.New("kallsyms_markers", a.markers, binary.LittleEndian)
	var text strings.Builder
	text.Grow(24 * len(symbols))
	for i := range symbols {
		if i%namesPerMarker == 0 && uint64(markers.U32()) != names.Offset() {
			markers.Failf("the marker of symbol %d is not at its name", i)
		}
		s, start := &symbols[i], text.Len()
		s.packed = names.Bytes(names.ULEB())
		for _, token := range s.packed {
			if text.Len()-start <= maxName {
				text.WriteString(f.tokens[token])
			}
		}
		if size := text.Len() - start; size == 0 || size > maxName {
			names.Failf("the name of symbol %d is empty or too long", i)
		}
		if err := cmp.Or(names.Err(), markers.Err()); err != nil {
			return err
		}
		s.letter, s.name = text.String()[start], text.String()[start+1:]
	}
	a.names, a.markers = a.names[:names.Offset()], a.markers[:markers.Offset()]
	return nil
}

func (f *kallsymsFormat) decodeIndex(a *kallsymsArrays, symbols []ksym) error {
	c := cursor.New("kallsyms_seqs_of_names", a.byName, binary.BigEndian)
	names, seen := make([]string, len(symbols)), make([]bool, len(symbols))
	for i := range names {
		n := int(c.U8())<<16 | int(c.U16())
		if n >= len(symbols) || seen[n] {
			c.Failf("symbol %d is unknown or named twice", n)
		}
		if c.Err() != nil {
			return c.Err()
		}
		names[i] = symbols[n].name
		seen[n] = true
	}
	a.byName = a.byName[:c.Offset()]
	for _, suffix := range []string{"", ".llvm.", "."} {
		f.ignored = suffix
		if slices.IsSortedFunc(names, f.compareNames) {
			return nil
		}
	}
	return errors.New("kallsyms_seqs_of_names is in no known order")
}

func (f *kallsymsFormat) compareNames(a, b string) int {
	if f.ignored != "" {
		a, _, _ = strings.Cut(a, f.ignored)
		b, _, _ = strings.Cut(b, f.ignored)
	}
	return strings.Compare(a, b)
}

// encode makes the arrays of symbols that are sorted by address.
func (f *kallsymsFormat) encode(symbols []ksym) (kallsymsArrays, error) {
	a := kallsymsArrays{offsets: make([]byte, 0, 4*len(symbols)), names: make([]byte, 0, namesSize(symbols))}
	for i := range symbols {
		s := &symbols[i]
		offset := uint32(s.at - f.base)
		switch {
		case s.absolute:
			offset = uint32(s.at)
		case s.at < f.base || s.at-f.base > math.MaxInt32:
			return a, fmt.Errorf("kallsyms: %q at %v is out of reach of kallsyms_relative_base", s.name, s.at)
		case f.signed:
			offset = ^offset
		}
		a.offsets = binary.LittleEndian.AppendUint32(a.offsets, offset)
		if i%namesPerMarker == 0 {
			a.markers = binary.LittleEndian.AppendUint32(a.markers, uint32(len(a.names)))
		}
		a.names = append(cursor.AppendULEB(a.names, uint64(len(s.packed))), s.packed...)
	}
	if f.indexed {
		order := indexes(len(symbols))
		slices.SortFunc(order, func(a, b int32) int {
			return cmp.Or(f.compareNames(symbols[a].name, symbols[b].name), cmp.Compare(a, b))
		})
		a.byName = make([]byte, 0, nameIndexSize*len(symbols))
		for _, n := range order {
			a.byName = append(a.byName, byte(n>>16), byte(n>>8), byte(n))
		}
	}
	return a, nil
}

func indexes(count int) []int32 {
	all := make([]int32, count)
	for i := range all {
		all[i] = int32(i)
	}
	return all
}
