package memdump

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/cursor"
)

// docs/formats.md describes the locator and the id.

const (
	// IDSize is the size of the id in a kernel's image.
	IDSize  = len(idMagic) + sha256.Size
	idMagic = "gobolt counters\x00"

	// A locator that has none of the fields of version 2 is written as version 1.
	plainVersion, version = 1, 2
	// shiftUnit is that of KASLR, in virtual and in physical memory.
	shiftUnit = 2 << 20
	// maxCounters is the size of the kernel's whole mapping.
	maxCounters = 1 << 30
)

// Mark is bytes that are at an address for as long as the kernel runs.
type Mark struct {
	At    addr.Out
	Bytes []byte
}

// Locator says how to find a kernel's counters. Addresses are as in the file.
type Locator struct {
	Counters addr.OutRange
	// ID tells the file. Witness lies far from it, so a stray copy of the id's page lacks it. It may be empty.
	ID, Witness Mark
	// Targets is the table of indirect targets, which follows the counters, and Code is where those of interest lie. Both may be empty.
	Targets, Code addr.OutRange
	// Boot are variables that are 0 until they get a random value, which lasts for that boot.
	Boot []addr.OutRange

	// module is nil for a kernel. It is not stored, but read from the file.
	module *loadable
}

// Identify makes the id, from the rest of the locator and the description of the counters.
func (l *Locator) Identify(description []byte) {
	l.ID.Bytes = nil
	hash := sha256.New()
	hash.Write(l.Encode())
	hash.Write(description)
	l.ID.Bytes = hash.Sum([]byte(idMagic))
}

// Encode returns the stored form.
func (l *Locator) Encode() []byte {
	le := binary.LittleEndian
	buf := le.AppendUint64(le.AppendUint64(le.AppendUint32(nil, plainVersion), uint64(l.Counters.Start)), l.Counters.Size())
	for _, m := range []Mark{l.ID, l.Witness} {
		buf = append(le.AppendUint16(le.AppendUint64(buf, uint64(m.At)), uint16(len(m.Bytes))), m.Bytes...)
	}
	if l.Targets.Size() == 0 && len(l.Boot) == 0 {
		return buf
	}
	le.PutUint32(buf, version)
	for _, r := range append([]addr.OutRange{l.Targets, l.Code}, l.Boot...) {
		buf = le.AppendUint64(le.AppendUint64(buf, uint64(r.Start)), r.Size())
	}
	return buf
}

// ReadLocator reads what Encode wrote, and checks it against the description.
func ReadLocator(data, description []byte) (*Locator, error) {
	c := cursor.New("the counters' locator", data, binary.LittleEndian)
	v := c.U32()
	if v > version {
		return nil, fmt.Errorf("its counters have format version %d, and this gobolt reads up to %d; use a newer gobolt", v, version)
	}
	readRange := func() addr.OutRange {
		start := addr.Out(c.U64())
		return addr.OutRange{Start: start, End: start + addr.Out(c.U64())}
	}
	l := &Locator{Counters: readRange()}
	for _, m := range []*Mark{&l.ID, &l.Witness} {
		m.At = addr.Out(c.U64())
		m.Bytes = c.Bytes(uint64(c.U16()))
	}
	if v > plainVersion {
		l.Targets = readRange()
		l.Code = readRange()
		for c.More() {
			l.Boot = append(l.Boot, readRange())
		}
	}
	stored := l.ID.Bytes
	l.Identify(description)
	if c.Err() != nil || !bytes.Equal(stored, l.ID.Bytes) || !l.isSound() {
		return nil, errors.New("the description of its counters is damaged; instrument the kernel again")
	}
	return l, nil
}

func (l *Locator) isSound() bool {
	const maxBootValueSize = 64
	return l.Counters.Start <= l.Counters.End && l.countsSize() <= maxCounters &&
		(l.Targets.Size() == 0 || l.Counters.End <= l.Targets.Start && l.Targets.Start < l.Targets.End) &&
		len(l.Boot) <= maxBootValues && !slices.ContainsFunc(l.Boot, func(r addr.OutRange) bool { return r.Size() > maxBootValueSize })
}

// Collect reads the counters from a dump: a kcore, QEMU's ELF dump, or raw memory from a multiple of 2 MiB on.
func (l *Locator) Collect(file io.ReaderAt, size int64) (*Snapshot, error) {
	d, err := openDump(file, size)
	if err != nil {
		return nil, unreadable(err)
	}
	shift, err := l.find(d)
	if err != nil {
		return nil, err
	}
	counters := make([]byte, l.countsSize())
	if err := d.read(counters, uint64(l.Counters.Start)+shift); err != nil {
		return nil, unreadable(err)
	}
	if bytes.Count(counters, []byte{0}) == len(counters) {
		return nil, errors.New("all counts in it are 0; take the dump after the kernel has booted")
	}
	s := &Snapshot{id: sha256.Sum256(l.ID.Bytes), Counts: counters, tableOffset: l.tableOffset()}
	for i, r := range l.Boot {
		if value := make([]byte, r.Size()); d.read(value, uint64(r.Start)+shift) == nil {
			s.boot[1+i] = signOf(value)
		}
	}
	return s, nil
}

func unreadable(cause error) error {
	if cause == errTruncated || cause == errAbsent {
		return fmt.Errorf("cannot read the counters: %w; take a whole dump", cause)
	}
	return fmt.Errorf("cannot read the counters: %w", cause)
}

// find tries each place where KASLR may have put the id, and returns what to add to the file's addresses.
func (l *Locator) find(d *dump) (shift uint64, err error) {
	var found int
	var trouble error
	var other bool
	id, witness := make([]byte, len(l.ID.Bytes)), make([]byte, len(l.Witness.Bytes))
	for _, s := range d.extents {
		for offset := (uint64(l.ID.At) - s.start) % shiftUnit; offset < s.size; offset += shiftUnit {
			by := s.start + offset - uint64(l.ID.At)
			err := d.read(id, s.start+offset)
			if err != nil && err != errAbsent {
				trouble = err
				break
			}
			if err != nil || !bytes.Equal(id, l.ID.Bytes) {
				other = other || bytes.HasPrefix(id, []byte(idMagic))
				continue
			}
			if err := d.read(witness, uint64(l.Witness.At)+by); err != nil {
				trouble = err
			} else if bytes.Equal(witness, l.Witness.Bytes) {
				shift = by
				found++
			}
		}
	}
	switch {
	case found == 1:
		return shift, nil
	case found > 1:
		return 0, fmt.Errorf("it holds %d copies of the kernel; take a dump after a cold start, or use /proc/kcore", found)
	case other:
		return 0, errors.New("it is of a kernel that was instrumented differently; name the very file that was booted")
	case trouble != nil:
		return 0, unreadable(trouble)
	}
	return 0, errors.New("the instrumented kernel is not in it; take a whole dump of the machine that booted this very file")
}
