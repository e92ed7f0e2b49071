package perf

import (
	"errors"
	"fmt"
	"io"

	"github.com/gobolt/gobolt/internal/format/cursor"
)

type recordKind uint32

// The records that matter. The kernel writes those below 64, and perf the rest.
const (
	kindMmap        recordKind = 1
	kindLost        recordKind = 2
	kindComm        recordKind = 3
	kindExit        recordKind = 4
	kindFork        recordKind = 7
	kindSample      recordKind = 9
	kindMmap2       recordKind = 10
	kindLostSamples recordKind = 13
	kindAttr        recordKind = 64
	kindTracingData recordKind = 66
	kindBuildID     recordKind = 67
	kindRound       recordKind = 68
	kindAuxInfo     recordKind = 70
	kindAux         recordKind = 71
	kindEventUpdate recordKind = 78
	kindFeature     recordKind = 80
	kindCompressed  recordKind = 81
	kindCompressed2 recordKind = 83
)

// The flags of a record, whose meaning depends on its kind.
const (
	miscMmapData    = 1 << 13
	miscCommExec    = 1 << 13
	miscForkMadeUp  = 1 << 13 // the process was running before perf started
	miscMmapBuildID = 1 << 14
	miscBuildIDSize = 1 << 15
	miscLostFilter  = 1 << 15 // the samples were dropped on purpose
)

// A mode is the privilege that the processor ran with.
type mode uint16

const (
	modeKernel mode = 1
	modeUser   mode = 2
)

func (r record) mode() mode { return mode(r.misc & 7) }

// isForeign reports whether the addresses are those of a hypervisor or a guest.
func (m mode) isForeign() bool { return m > modeUser }

var (
	errShort = errors.New("a record is too short for its fields")
	errAux   = errors.New("the recording holds a processor trace, which must be decoded first: perf inject --itrace=i100usl --strip -i IN -o OUT")
)

// readRecords reads to the end of the records.
func (r *reader) readRecords(h header) error {
	chunks := &chunks{reader: r, end: h.end}
	chunks.advance()
	if chunks.err == nil {
		if err := r.unpack(chunks); err != nil {
			return fmt.Errorf("compressed records before offset %#x: %w", r.in.offset, err)
		}
	}
	if chunks.err != io.EOF {
		return chunks.err
	}
	return nil
}

// readToChunk takes in records until one is compressed, and returns its
// contents. After the last record it returns io.EOF.
func (r *reader) readToChunk(end uint64) ([]byte, error) {
	for n := 0; r.in.offset < end; n++ {
		if n%recordsPerPoll == 0 && r.ctx.Err() != nil {
			return nil, r.ctx.Err()
		}
		at := r.in.offset
		chunk, err := r.readOuter(end)
		switch {
		case err == io.EOF:
			r.cutShort = r.cutShort || end != untilEOF || len(r.in.unread) > 0 || r.in.offset > at
			return nil, io.EOF
		case err == errRecordSize && r.unfinished: // a crash can leave zeros at the end
			return nil, io.EOF
		case err != nil:
			return nil, fmt.Errorf("offset %#x: %w", at, err)
		case len(chunk) > 0:
			return chunk, nil
		}
	}
	return nil, io.EOF
}

const recordsPerPoll = 1 << 12

// readOuter reads one record from the file itself, and returns any compressed bytes in it.
func (r *reader) readOuter(end uint64) ([]byte, error) {
	rec, err := r.in.next()
	if err != nil {
		return nil, err
	}
	if r.in.offset > end {
		return nil, errors.New("a record runs past the end of the records")
	}
	switch rec.kind {
	case kindCompressed:
		return rec.body, nil
	case kindCompressed2:
		if len(rec.body) < 8 || le.Uint64(rec.body) > uint64(len(rec.body)-8) {
			return nil, errShort
		}
		return rec.body[8:][:le.Uint64(rec.body)], nil
	case kindTracingData: // whose data follows it
		if len(rec.body) < 4 {
			return nil, errShort
		}
		return nil, r.in.copyTo(io.Discard, uint64(le.Uint32(rec.body)))
	}
	return nil, r.readRecord(rec)
}

// readRecord takes in a record, and passes over one of an unknown kind.
func (r *reader) readRecord(rec record) error {
	if rec.kind == kindSample {
		return r.readSample(rec)
	}
	c := cursor.New("record", rec.body, le)
	var err error
	switch rec.kind {
	case kindMmap, kindMmap2:
		r.schedule(rec, r.readMmap(rec, &c))
	case kindComm:
		r.schedule(rec, comm{pid: pid(c.U32()), tid: pid(c.U32()), exec: rec.misc&miscCommExec != 0})
	case kindFork:
		r.schedule(rec, fork{pid: pid(c.U32()), parent: pid(c.U32()), tid: pid(c.U32()), madeUp: rec.misc&miscForkMadeUp != 0})
	case kindExit:
		process, _, thread := pid(c.U32()), c.U32(), pid(c.U32())
		r.schedule(rec, exit{process, thread})
	case kindRound:
		r.queue.endRound()
	case kindLost:
		c.Skip(8)
		r.lostRecords += c.U64()
	case kindLostSamples:
		if rec.misc&miscLostFilter == 0 {
			r.lostSamples += c.U64()
		}
	case kindAttr:
		err = r.readAttr(rec.body)
	case kindEventUpdate:
		const updateName = 2
		if what, e := c.U64(), r.events.byID[c.U64()]; what == updateName && e != nil {
			e.rename(text(c.Bytes(c.Remaining())))
		}
	case kindFeature:
		err = r.readFeature(feature(c.U64()), c.Bytes(c.Remaining()))
	case kindBuildID:
		err = r.readBuildID(rec)
	case kindAuxInfo, kindAux:
		err = errAux
	}
	if c.Err() != nil {
		return errShort
	}
	return err
}

func (r *reader) schedule(rec record, c change) {
	if !rec.mode().isForeign() {
		r.queue.addChange(r.events.timeOf(rec.body), c)
	}
}

// readAttr reads an event as a pipe gives it: a perf_event_attr, and then ids.
func (r *reader) readAttr(body []byte) error {
	if len(body) < minAttrSize {
		return errShort
	}
	size := uint64(max(le.Uint32(body[4:]), minAttrSize))
	if size > uint64(len(body)) {
		return errShort
	}
	return r.events.add(body[:size], body[size:])
}

func (r *reader) readMmap(rec record, c *cursor.Cursor) mmap {
	m := mmap{pid: pid(c.U32()), kernel: rec.mode() == modeKernel}
	c.Skip(4)
	start, size, offset := address(c.U64()), address(c.U64()), c.U64()
	m.mapping = mapping{start: start, end: start + min(size, ^start), offset: offset}
	var id []byte
	if rec.kind == kindMmap2 {
		if identity := c.Bytes(4 + maxBuildID); c.Err() == nil && rec.misc&miscMmapBuildID != 0 {
			id = identity[4:][:min(identity[0], maxBuildID)]
		}
		c.Skip(8) // protection and flags
	}
	path := c.CString()
	m.anonymous = isAnonymous(path)
	if m.anonymous || rec.misc&miscMmapData != 0 {
		return m
	}
	if symbol, ok := kernelReference(path); ok && m.kernel {
		// In place of an offset, the record has the address of the symbol.
		m.file = r.files.kernel(symbol, id)
		m.offset = uint64(start) - offset
		if offset == 0 {
			m.file.hidden = true
			m.start, m.end = kernelHalf, ^address(0)
		}
		return m
	}
	m.file = r.files.mapped(path, id)
	return m
}
