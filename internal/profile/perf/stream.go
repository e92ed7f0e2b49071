package perf

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

// A stream cuts its source into records. It asks for more bytes only when it
// holds no whole record, which unpack relies on.
type stream struct {
	source io.Reader
	buffer []byte
	unread []byte // a part of buffer
	offset uint64 // of unread in the source
}

func newStream(source io.Reader) *stream {
	// A record's size has 16 bits, so any record fits.
	return &stream{source: source, buffer: make([]byte, 256<<10)}
}

// fill makes n bytes ready, or returns io.EOF if the source has fewer.
func (s *stream) fill(n int) error {
	if len(s.unread) >= n {
		return nil
	}
	kept := copy(s.buffer, s.unread)
	got, err := io.ReadAtLeast(s.source, s.buffer[kept:], n-kept)
	s.unread = s.buffer[:kept+got]
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return io.EOF
	}
	return err
}

// take returns n ready bytes, which are valid until the next fill.
func (s *stream) take(n int) []byte {
	taken := s.unread[:n:n]
	s.unread = s.unread[n:]
	s.offset += uint64(n)
	return taken
}

// copyTo passes on the next n bytes, or returns io.EOF after those that there are.
func (s *stream) copyTo(w io.Writer, n uint64) error {
	for n > 0 {
		if err := s.fill(1); err != nil {
			return err
		}
		piece := s.take(int(min(n, uint64(len(s.unread)))))
		if _, err := w.Write(piece); err != nil {
			return err
		}
		n -= uint64(len(piece))
	}
	return nil
}

// A section is a range of the file.
type section struct{ offset, size uint64 }

// maxSection bounds the parts of a file that are held in memory whole.
const maxSection = 256 << 20

// section returns a range that has not been passed yet.
func (s *stream) section(where section) ([]byte, error) {
	if where.offset < s.offset || where.size > maxSection {
		return nil, fmt.Errorf("a section of %d bytes cannot lie at offset %#x", where.size, where.offset)
	}
	if err := s.copyTo(io.Discard, where.offset-s.offset); err != nil {
		return nil, err
	}
	var data bytes.Buffer // grows with what is there, not with what is claimed
	err := s.copyTo(&data, where.size)
	return data.Bytes(), err
}

// A record's body is valid until its stream is read again.
type record struct {
	kind recordKind
	misc uint16
	body []byte
}

const recordHeaderSize = 8

var errRecordSize = errors.New("a record is smaller than its own header")

// next returns the next record, or io.EOF if no whole one is left.
func (s *stream) next() (record, error) {
	if err := s.fill(recordHeaderSize); err != nil {
		return record{}, err
	}
	size := int(le.Uint16(s.unread[6:]))
	if size < recordHeaderSize {
		return record{}, errRecordSize
	}
	if err := s.fill(size); err != nil {
		return record{}, err
	}
	data := s.take(size)
	return record{recordKind(le.Uint32(data)), le.Uint16(data[4:]), data[recordHeaderSize:]}, nil
}
