// Package fdata reads and writes llvm-bolt's text format, which has one record a line:
//
//	header   = "no_lbr" {event} | "boltedcollection"
//	branch   = location location mispredicted count     without no_lbr
//	sample   = location count                           after no_lbr
//	memory   = location location count
//	location = kind name offset
//
// Offsets are hexadecimal and counts decimal. Kind 0 is outside every symbol,
// 1 a symbol and 2 a local symbol; 3, 4 and 5 are the same in a memory record.
package fdata

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/lines"
	"github.com/gobolt/gobolt/internal/profile"
)

// ErrEmpty says that a well-formed file has no records.
var ErrEmpty = errors.New("the profile is empty: it has no branch or sample records")

// MaxLineLength is the most bytes that a line of fdata may have, with its line
// ending. It leaves room for two of the longest C++ names.
const MaxLineLength = 1 << 20

const (
	kindUnknown     = 0
	kindFirstMemory = 3
	kindLastMemory  = 5
)

// reader adds the lines of one file to a profile.
type reader struct {
	fields
	profile *profile.Profile

	sampled     bool // a no_lbr header was seen
	hasBranches bool

	size, bytesRead, records int64

	// Nearly every name repeats the one before it, which saves both scanning and
	// hashing it. lastName is spelled as in the file.
	lastName  []byte
	lastStart addr.In
	unescaped []byte
}

// Read adds the records of a file to p, with their names as undefined symbols. After an error p has the
// records it had before. name is the file's, for messages. size only guides allocation, and may be 0.
func Read(p *profile.Profile, file io.Reader, name string, size int64) error {
	in := bufio.NewReaderSize(file, HeadSize)
	head, err := in.Peek(HeadSize)
	if err != nil && err != io.EOF {
		return err
	}
	if err := checkFormat(head); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	branches, samples := len(p.Branches), len(p.Samples)
	r := reader{profile: p, size: size}
	err = lines.Each(in, name, MaxLineLength, func(line []byte, _ int) error {
		r.bytesRead += int64(len(line)) + 1
		r.fields = fields{line: line}
		r.readLine()
		return r.err
	})
	if err != nil {
		p.Branches = p.Branches[:branches]
		p.Samples = p.Samples[:samples]
		return err
	}
	if r.records == 0 {
		return fmt.Errorf("%s: %w", name, ErrEmpty)
	}
	return nil
}

func (r *reader) readLine() {
	if r.atEnd() {
		return
	}
	switch first := r.line[r.pos]; {
	case first < '0' || first > '9':
		r.readHeader()
	case first >= '0'+kindFirstMemory && first <= '0'+kindLastMemory:
		r.skipMemoryRecord()
	case r.sampled:
		r.readSample()
	default:
		r.readBranch()
	}
}

func (r *reader) readHeader() {
	switch word := r.word("header"); string(word) {
	case "no_lbr":
		// The rest of the line names the sampled events.
		if r.hasBranches {
			r.fail("no_lbr follows branch records; keep branches and samples in separate files")
		}
		r.sampled = true
	case "boltedcollection":
		// The offsets are already those of the original binary.
		r.end("boltedcollection")
		r.profile.MappedBack = true
	default:
		r.fail("%s starts neither an fdata record nor a header", lines.Quote(word))
	}
}

func (r *reader) readBranch() {
	var b profile.Branch
	b.From = r.location()
	if r.err == nil && r.oneFieldLeft() {
		r.fail("the branch record is cut short, or is a sample without a no_lbr line before it")
	}
	b.To = r.location()
	b.Mispredicted = r.decimal("misprediction count")
	b.Count = r.decimal("count")
	r.end("the count")
	r.hasBranches = true
	r.profile.Branches = appendRecord(r, r.profile.Branches, b)
}

func (r *reader) readSample() {
	s := profile.Sample{At: r.location(), Count: r.decimal("count")}
	r.end("a sample's count (the file says no_lbr)")
	r.profile.Samples = appendRecord(r, r.profile.Samples, s)
}

// skipMemoryRecord checks a record of data accesses, which layout has no use for.
func (r *reader) skipMemoryRecord() {
	for range 2 {
		r.kind(kindFirstMemory, kindLastMemory)
		r.word("name")
		r.hex("offset")
	}
	r.decimal("count")
	r.end("a memory record's count")
}

func (r *reader) kind(lowest, highest uint64) uint64 {
	kind := r.decimal("location kind")
	if kind < lowest || kind > highest {
		r.fail("location kind %d is not between %d and %d", kind, lowest, highest)
	}
	return kind
}

func (r *reader) location() addr.In {
	if r.kind(kindUnknown, kindFirstMemory-1) == kindUnknown {
		r.word("name")
		r.hex("offset")
		return profile.Outside
	}
	start := r.symbol()
	offset := r.hex("offset")
	if offset > profile.MaxOffset {
		r.fail("offset %x lies more than 4 GiB into its function", offset)
	}
	if start == profile.Outside {
		return profile.Outside
	}
	return start + addr.In(offset)
}

// symbol reads a name, and returns its placeholder address.
func (r *reader) symbol() addr.In {
	if r.skipWord(r.lastName) {
		return r.lastStart
	}
	name := r.word("name")
	if r.err != nil {
		return profile.Outside
	}
	r.lastName = append(r.lastName[:0], name...)
	if bytes.IndexByte(name, '\\') >= 0 {
		r.unescaped = appendUnescaped(r.unescaped[:0], name)
		name = r.unescaped
	}
	r.lastStart = r.profile.DeclareBytes(name)
	return r.lastStart
}

// appendRecord is append that sizes the list from the part of the file still
// unread, so that a large profile is not copied over and over. Growth stays in
// proportion to what was really read, whatever size the file claims.
func appendRecord[T profile.Branch | profile.Sample](r *reader, list []T, record T) []T {
	r.records++
	if len(list) == cap(list) {
		expected := max(r.size-r.bytesRead, 0) / max(r.bytesRead/r.records, 1)
		list = slices.Grow(list, int(min(expected+expected/8, 256*r.records)))
	}
	return append(list, record)
}
