package stock

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

const (
	arrayAlign     = 8
	namesPerMarker = 256
	tokenIndexSize = 2 * 256
	nameIndexSize  = 3
	maxSymbols     = 1 << 24
)

// findKallsyms returns where the arrays of kallsyms start, by their names less "kallsyms_". The build puts them in one of two orders:
//
//	to Linux 6.3:  offsets relative_base num_syms names markers [seqs_of_names] token_table token_index
//	since 6.4:     num_syms names markers token_table token_index offsets relative_base seqs_of_names
//
// The digits are tokens of their own, in a row, which shows the token table. The count
// is the one word before it that predicts where the markers are, and what they say.
func (m *image) findKallsyms() (map[string]addr.In, error) {
	rodata := m.file.Section(".rodata")
	if rodata == nil || !rodata.Loaded() {
		return nil, errors.New("is a kernel without symbols and without a section .rodata; use the unstripped vmlinux")
	}
	data := rodata.Data
	table, index, found := findTokens(data)
	if !found {
		return nil, errors.New("is a kernel without symbols and without kallsyms; build it with CONFIG_KALLSYMS_ALL, or use the unstripped vmlinux")
	}
	isBase := func(offset int) bool {
		return offset >= 0 && offset+8 <= len(data) && m.text.Contains(addr.In(isa.Abs64.Get(data[offset:])))
	}
	for at := table - arrayAlign; at >= 0; at -= arrayAlign {
		word := binary.LittleEndian.Uint64(data[at:])
		if word <= namesPerMarker || word >= maxSymbols {
			continue
		}
		count, names := int(word), at+arrayAlign
		for _, between := range []int{0, aligned(nameIndexSize * count)} {
			markers := table - between - aligned(4*markerCount(count))
			if markers <= names || !markersFit(data[names:markers], data[markers:], count) {
				continue
			}
			offsets := map[string]int{"num_syms": at, "names": names, "markers": markers, "token_table": table, "token_index": index}
			switch base := index + tokenIndexSize + aligned(4*count); {
			case between == 0 && isBase(base):
				offsets["offsets"], offsets["relative_base"], offsets["seqs_of_names"] = index+tokenIndexSize, base, base+8
			case isBase(at - 8):
				offsets["offsets"], offsets["relative_base"] = at-8-aligned(4*count), at-8
				if between > 0 {
					offsets["seqs_of_names"] = table - between
				}
			default:
				return nil, unknownKallsyms(errors.New("it has no kallsyms_relative_base"))
			}
			starts := map[string]addr.In{}
			for name, offset := range offsets {
				starts[name] = rodata.Start + addr.In(offset)
			}
			return starts, nil
		}
	}
	return nil, unknownKallsyms(errors.New("no names and markers lie before its tokens"))
}

func unknownKallsyms(cause error) error {
	return fmt.Errorf("kallsyms has an unknown layout: %w; the file is damaged or from a kernel version that gobolt does not support, so use the unstripped vmlinux", cause)
}

func aligned(size int) int { return int(addr.AlignUp(uint64(size), arrayAlign)) }

func markerCount(symbols int) int { return (symbols + namesPerMarker - 1) / namesPerMarker }

// findTokens returns the offsets of the token table and of its index.
func findTokens(data []byte) (table, index int, found bool) {
	digits := []byte("0\x001\x002\x003\x004\x005\x006\x007\x008\x009\x00")
	for at := 0; ; at++ {
		next := bytes.Index(data[at:], digits)
		if next < 0 {
			return 0, 0, false
		}
		at += next
		end := at
		for range 256 - '0' {
			const maxToken = 512
			end += bytes.IndexByte(data[end:min(end+maxToken, len(data))], 0) + 1
		}
		index = aligned(end)
		if index+tokenIndexSize > len(data) {
			continue
		}
		start := func(token int) int { return int(binary.LittleEndian.Uint16(data[index+2*token:])) }
		table = at - start('0')
		if table >= 0 && table%arrayAlign == 0 && start(0) == 0 && start('9') == start('0')+2*9 {
			return table, index, true
		}
	}
}

// markersFit reports whether the first and the last group of names end where they should.
func markersFit(names, markers []byte, count int) bool {
	marker := func(i int) int { return int(binary.LittleEndian.Uint32(markers[4*i:])) }
	skip := func(at, n int) int {
		for ; n > 0; n-- {
			if at >= len(names) {
				return -arrayAlign
			}
			size, width := binary.Uvarint(names[at:min(at+2, len(names))])
			at += width + int(size)
		}
		return at
	}
	last := markerCount(count) - 1
	return marker(0) == 0 && marker(1) > 0 && skip(0, namesPerMarker) == marker(1) &&
		aligned(skip(marker(last), count-last*namesPerMarker)) == len(names)
}
