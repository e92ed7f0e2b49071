// Package pclntab reads and writes the table in which a Go program describes its
// functions to its own runtime, as Go 1.18 and later write it for 64-bit machines.
package pclntab

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"unsafe"
)

// Magic starts the header, and tells the layout of the records.
type Magic uint32

// The known layouts, by the first release that has them.
const (
	Go118 Magic = 0xfffffff0
	Go120 Magic = 0xfffffff1
)

// WordSize is that of a pointer.
const WordSize = 8

// The header is the magic, two zeros, the quantum and the size of a pointer, and then eight words.
const (
	HeaderSize = 72
	// TextWord is the offset of the word that holds the start of the text, up to Go 1.25.
	TextWord = 24

	countWord   = 8
	filesWord   = 16
	offsetWords = 32
	indexEntry  = 8
)

var order = binary.LittleEndian

// Header is what the start of the table says of the rest.
type Header struct {
	Magic Magic
	// Quantum is what all distances in code are a multiple of.
	Quantum uint32
	// Count is the number of entries in the index, without the closing one.
	Count, FileCount uint64
	// Text is 0 from Go 1.26 on.
	Text uint64
	// Offsets lead from the header to each part.
	Offsets [PartCount]uint64
}

// Part is one of the tables that follow the header.
type Part int

// The parts, in their order.
const (
	Names   Part = iota // of functions
	Units               // the files of each compilation unit
	Files               // their names
	Values              // the tables that give a value to each instruction
	Records             // the index by address, and a record for each function
	PartCount
)

// ReadHeader reports whether data starts with a header of a known layout.
func ReadHeader(data []byte) (h Header, ok bool) {
	if len(data) < HeaderSize {
		return h, false
	}
	h = Header{Magic: Magic(order.Uint32(data)), Quantum: uint32(data[6]),
		Count: order.Uint64(data[countWord:]), FileCount: order.Uint64(data[filesWord:]), Text: order.Uint64(data[TextWord:])}
	for part := range h.Offsets {
		h.Offsets[part] = order.Uint64(data[offsetWords+WordSize*part:])
	}
	return h, (h.Magic == Go118 || h.Magic == Go120) && data[4]|data[5] == 0 && (h.Quantum == 1 || h.Quantum == 4) && data[7] == WordSize
}

// Put stores the header at the start of data.
func (h *Header) Put(data []byte) {
	order.PutUint32(data, uint32(h.Magic))
	copy(data[4:], []byte{0, 0, byte(h.Quantum), WordSize})
	order.PutUint64(data[countWord:], h.Count)
	order.PutUint64(data[filesWord:], h.FileCount)
	order.PutUint64(data[TextWord:], h.Text)
	for part, offset := range h.Offsets {
		order.PutUint64(data[offsetWords+WordSize*part:], offset)
	}
}

// Table is a header with its parts. It holds on to their bytes.
type Table struct {
	Header
	Parts [PartCount][]byte
}

// New checks that the index is in order, and that each record and the start of each of its tables lie within their parts.
func New(h Header, parts [PartCount][]byte) (*Table, error) {
	t := &Table{h, parts}
	records := parts[Records]
	if h.Count == 0 || h.Count >= uint64(len(records))/indexEntry {
		return nil, fmt.Errorf("an index of %d functions does not suit a table of %d bytes", h.Count, len(records))
	}
	// Records share names and tables. With no limit to that, reading them all could take the square of their size.
	const nameSharing, valueSharing, spare = 4, 64, 1 << 20
	namesLeft := nameSharing*(len(parts[Names])+len(records)) + spare
	valuesLeft := valueSharing*(len(parts[Values])+len(records)) + spare
	for i := range t.Len() {
		offset := uint64(t.RecordOffset(i))
		if t.Start(i) > t.Start(i+1) {
			return nil, fmt.Errorf("function %d is out of order", i)
		}
		if offset+uint64(h.Magic.recordSize()) > uint64(len(records)) || offset+t.recordAt(uint32(offset)).statedSize() > uint64(len(records)) {
			return nil, fmt.Errorf("the record of function %d reaches past the table's end", i)
		}
		r := t.Record(i)
		for slot := range r.Slots() {
			if uint64(r.ValuesOffset(slot)) >= uint64(len(parts[Values])) {
				return nil, fmt.Errorf("the record of function %d names values past the table's end", i)
			}
			valuesLeft -= 1 + len(t.valuesAt(r.ValuesOffset(slot)))
			if valuesLeft < 0 {
				return nil, fmt.Errorf("the functions up to %d share more values than a linker would", i)
			}
		}
		namesLeft -= len(t.Name(r.NameOffset()))
		if namesLeft < 0 {
			return nil, fmt.Errorf("the functions up to %d share longer names than a linker would", i)
		}
	}
	return t, nil
}

// Len is the number of entries in the index. A function that was split has one for each fragment.
func (t *Table) Len() int { return int(t.Count) }

// Start is where an entry's code starts, from the start of the text. For Len it is where the last ends.
func (t *Table) Start(i int) uint32 { return order.Uint32(t.Parts[Records][indexEntry*i:]) }

// RecordOffset tells the record of an entry from all others.
func (t *Table) RecordOffset(i int) uint32 { return order.Uint32(t.Parts[Records][indexEntry*i+4:]) }

// Record returns the record of an entry.
func (t *Table) Record(i int) Record {
	r := t.recordAt(t.RecordOffset(i))
	r.Bytes = r.Bytes[:r.statedSize()]
	return r
}

func (t *Table) recordAt(offset uint32) Record { return Record{t.Parts[Records][offset:], t.Magic} }

// Longer names are cut short.
const (
	maxName = 1 << 16
	maxPath = 1 << 12
)

// Name returns the function's name at an offset in Names.
func (t *Table) Name(offset uint32) string { return stringAt(t.Parts[Names], offset, maxName) }

// FileName returns the name of a file by its number in a function's tables, or "".
func (t *Table) FileName(r Record, number int32) string {
	at := 4 * (uint64(r.unit()) + uint64(number))
	if units := t.Parts[Units]; number >= 0 && at+4 <= uint64(len(units)) {
		return stringAt(t.Parts[Files], order.Uint32(units[at:]), maxPath)
	}
	return ""
}

func stringAt(part []byte, offset uint32, limit int) string {
	if uint64(offset) >= uint64(len(part)) {
		return ""
	}
	rest := part[offset:]
	text, _, _ := bytes.Cut(rest[:min(len(rest), limit)], []byte{0})
	return unsafe.String(unsafe.SliceData(text), len(text))
}
