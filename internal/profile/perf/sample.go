package perf

import (
	"errors"
	"math/bits"

	"github.com/gobolt/gobolt/internal/format/cursor"
)

// A sample is what is kept of its record while it waits in the queue.
type sample struct {
	time  timestamp
	ip    address
	event *event
	pid   pid
	depth uint32 // the number of entries in its branch stack
}

// A stack is a sample's taken branches, newest first, as the record has them.
type stack []byte

const stackEntrySize = 24

func (s stack) from() address      { return address(le.Uint64(s)) }
func (s stack) to() address        { return address(le.Uint64(s[8:])) }
func (s stack) mispredicted() bool { return s[16]&1 != 0 }
func (s stack) older() stack       { return s[stackEntrySize:] }

// onWrongPath reports whether the processor only speculated the branch, and never ran it.
func (s stack) onWrongPath() bool {
	const specShift, specMask, wrongPath = 24, 3, 1 // perf_branch_entry's spec, and PERF_BR_SPEC_WRONG_PATH
	return le.Uint64(s[16:])>>specShift&specMask == wrongPath
}

func (r *reader) readSample(rec record) error {
	e := r.events.ofSample(rec.body)
	if e == nil {
		r.strays++
		return nil
	}
	if rec.mode().isForeign() {
		return nil
	}
	const oneWord = fieldIdentifier | fieldIP | fieldTID | fieldTime | fieldAddr | fieldID | fieldStreamID | fieldCPU | fieldPeriod
	fixed := e.fields.size(oneWord)
	if len(rec.body) < fixed {
		return errShort
	}
	if e.fields&fieldTID == 0 {
		return errors.New("a sample does not name its process")
	}
	s := sample{event: e, pid: pid(le.Uint32(rec.body[e.fields.size(fieldIdentifier|fieldIP):]))}
	if r.options.PID != 0 && s.pid != pid(r.options.PID) {
		return nil
	}
	if e.fields&fieldIP != 0 {
		s.ip = address(le.Uint64(rec.body[e.fields.size(fieldIdentifier):]))
	}
	if e.fields&fieldTime != 0 {
		s.time = timestamp(le.Uint64(rec.body[e.fields.size(fieldIdentifier|fieldIP|fieldTID):]))
	}
	var branches stack
	if e.hasHistory() && !r.options.IgnoreBranches {
		c := cursor.New("sample", rec.body[fixed:], le)
		branches = e.readStack(&c)
		if c.Err() != nil {
			return errShort
		}
		s.depth = uint32(len(branches) / stackEntrySize)
	}
	r.queue.addSample(s, branches)
	return nil
}

// readStack passes over the fields of varying size that come before the branch stack.
func (l *layout) readStack(c *cursor.Cursor) stack {
	// A larger count overruns any record too, but might overflow first.
	count := func() uint64 { return min(c.U64(), 1<<16) }
	if l.fields&fieldRead != 0 {
		values := uint64(1)
		if l.readFormat&readGroup != 0 {
			values = count()
		}
		times := uint64(bits.OnesCount64(l.readFormat & (readTimeEnabled | readTimeRunning)))
		perValue := 1 + uint64(bits.OnesCount64(l.readFormat&(readID|readLost)))
		c.Skip(8 * (times + values*perValue))
	}
	if l.fields&fieldCallchain != 0 {
		c.Skip(8 * count())
	}
	if l.fields&fieldRaw != 0 {
		c.Skip(uint64(c.U32()))
	}
	depth := count()
	if l.branchFilter&branchHWIndex != 0 {
		c.Skip(8)
	}
	return c.Bytes(depth * stackEntrySize)
}
