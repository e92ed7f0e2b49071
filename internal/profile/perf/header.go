package perf

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"syscall"

	"github.com/gobolt/gobolt/internal/format/cursor"
)

const (
	pipeHeaderSize = 16
	fileHeaderSize = 104
	sectionSize    = 16
)

// header is what a file says of its own layout. A pipe says nothing.
type header struct {
	// end is where the records end, or untilEOF.
	end      uint64
	features [4]uint64 // a bit for each
}

const untilEOF = math.MaxUint64

var errDirectory = errors.New("the recording is a directory, which cannot be read; record without --threads, or after --kcore name the file \"data\" in it")

// readHeader reads up to the first record.
func (r *reader) readHeader() (header, error) {
	h, err := r.readEitherHeader()
	switch {
	case errors.Is(err, io.EOF):
		return h, fmt.Errorf("the recording ends at offset %#x, inside its header", r.in.offset+uint64(len(r.in.unread)))
	case errors.Is(err, syscall.EISDIR):
		return h, errDirectory
	}
	return h, err
}

func (r *reader) readEitherHeader() (header, error) {
	if err := r.in.fill(pipeHeaderSize); err != nil {
		return header{}, err
	}
	switch string(r.in.unread[:len(magic)]) {
	case magic:
	case bigEndianMagic:
		return header{}, errors.New("recordings from big-endian machines are not supported")
	default:
		return header{}, errors.New("not a recording of perf: it does not start with " + magic)
	}
	switch size := le.Uint64(r.in.unread[len(magic):]); {
	case size == pipeHeaderSize:
		r.in.take(pipeHeaderSize)
		return header{end: untilEOF}, nil
	case size < fileHeaderSize:
		return header{}, fmt.Errorf("offset 0x8: a header cannot have %d bytes", size)
	}
	return r.readFileHeader()
}

func (r *reader) readFileHeader() (header, error) {
	if err := r.in.fill(fileHeaderSize); err != nil {
		return header{}, err
	}
	c := cursor.New("header", r.in.take(fileHeaderSize), le)
	c.Skip(pipeHeaderSize)
	entrySize, attrs, data := c.U64(), readSection(&c), readSection(&c)
	c.Skip(sectionSize) // no longer used
	h := header{end: data.offset + data.size}
	for i := range h.features {
		h.features[i] = c.U64()
	}
	if h.has(featureDirectory) {
		return h, errDirectory
	}
	if data.offset < fileHeaderSize || data.offset > maxSection || h.end < data.offset {
		return h, fmt.Errorf("offset 0x28: %d bytes of records cannot lie at offset %#x", data.size, data.offset)
	}
	if data.size == 0 { // perf fills this in as it exits
		h.end = untilEOF
		r.unfinished = true
	}
	front, err := r.in.section(section{fileHeaderSize, data.offset - fileHeaderSize})
	if err != nil {
		return h, err
	}
	if err := r.readEventTable(front, attrs, entrySize); err != nil {
		return h, fmt.Errorf("table of events at offset %#x: %w", attrs.offset, err)
	}
	return h, nil
}

func readSection(c *cursor.Cursor) section { return section{c.U64(), c.U64()} }

// readEventTable reads entries of a perf_event_attr and a section of ids each.
// front is the bytes between the header and the records.
func (r *reader) readEventTable(front []byte, where section, entrySize uint64) error {
	if entrySize < minAttrSize+sectionSize || where.size%entrySize != 0 {
		return fmt.Errorf("%d bytes are not entries of %d bytes", where.size, entrySize)
	}
	table, err := r.fetch(front, where)
	if err != nil {
		return err
	}
	for ; len(table) > 0; table = table[entrySize:] {
		c := cursor.New("entry", table, le)
		attr := c.Bytes(entrySize - sectionSize)
		ids, err := r.fetch(front, readSection(&c))
		if err != nil {
			return err
		}
		if err := r.events.add(attr, ids); err != nil {
			return err
		}
	}
	return nil
}

// fetch returns a section that is needed before the records are read. It is in
// front, except in files that "perf inject" made from a pipe.
func (r *reader) fetch(front []byte, where section) ([]byte, error) {
	if where.size == 0 {
		return nil, nil
	}
	if where.size > maxSection || where.offset < fileHeaderSize || where.offset > math.MaxInt64-maxSection {
		return nil, fmt.Errorf("a section of %d bytes cannot lie at offset %#x", where.size, where.offset)
	}
	if start := where.offset - fileHeaderSize; start+where.size <= uint64(len(front)) {
		return front[start : start+where.size], nil
	}
	file, ok := r.in.source.(io.ReaderAt)
	if !ok {
		return nil, errors.New("it follows the records, so the recording must be read from a regular file")
	}
	var data bytes.Buffer
	if _, err := io.CopyN(&data, io.NewSectionReader(file, int64(where.offset), int64(where.size)), int64(where.size)); err != nil {
		return nil, err
	}
	return data.Bytes(), nil
}
