package perf

import (
	"errors"
	"fmt"
	"math/bits"
	"strings"
)

// fields says what an event's samples hold: perf_event_attr.sample_type. The
// fields that are not listed here all come after the branch stack.
type fields uint64

const (
	fieldIP fields = 1 << iota
	fieldTID
	fieldTime
	fieldAddr
	fieldRead
	fieldCallchain
	fieldID
	fieldCPU
	fieldPeriod
	fieldStreamID
	fieldRaw
	fieldBranches
	fieldIdentifier fields = 1 << 16
)

// size is the number of bytes that those of some one-word fields take that are present.
func (f fields) size(some fields) int { return 8 * bits.OnesCount64(uint64(f&some)) }

// The bits of perf_event_attr.read_format.
const (
	readTimeEnabled = 1 << iota
	readTimeRunning
	readID
	readGroup
	readLost
)

// The bits of perf_event_attr.branch_sample_type.
const (
	branchAny       = 1 << 3
	branchCallStack = 1 << 11
	branchHWIndex   = 1 << 17
	// branchKinds are the filters that keep only calls, returns, conditional jumps and so on.
	branchKinds = 1<<4 | 1<<5 | 1<<6 | 1<<7 | 1<<10 | 1<<12 | 1<<13
)

// The flags of perf_event_attr.
const (
	attrExcludeUser   = 1 << 4
	attrExcludeKernel = 1 << 5
	attrSampleIDAll   = 1 << 18
)

// An event is something that was sampled.
type event struct {
	name string
	layout
}

// A layout says where things are in an event's records.
type layout struct {
	fields       fields
	readFormat   uint64
	branchFilter uint64
	// trailer is the fields that end each record that is not a sample.
	trailer fields
}

const (
	minAttrSize = 64
	maxEvents   = 1 << 16
	maxIDs      = 1 << 22
)

func parseEvent(attr []byte) *event {
	flags := le.Uint64(attr[40:])
	e := &event{name: defaultName(le.Uint32(attr), le.Uint64(attr[8:]), flags)}
	e.fields = fields(le.Uint64(attr[24:]))
	e.readFormat = le.Uint64(attr[32:])
	if len(attr) >= 80 {
		e.branchFilter = le.Uint64(attr[72:])
	}
	if flags&attrSampleIDAll != 0 {
		e.trailer = e.fields & (fieldTID | fieldTime | fieldID | fieldStreamID | fieldCPU | fieldIdentifier)
	}
	return e
}

// defaultName serves if the recording ends before it names its events.
func defaultName(kind uint32, config, flags uint64) string {
	known := [][2]string{{"cycles", "instructions"}, {"cpu-clock", "task-clock"}}
	name := fmt.Sprintf("event-%d-%#x", kind, config)
	if kind < 2 && config < 2 {
		name = known[kind][config]
	}
	switch flags & (attrExcludeUser | attrExcludeKernel) {
	case attrExcludeKernel:
		name += ":u"
	case attrExcludeUser:
		name += ":k"
	}
	return name
}

// rename keeps the name one word, as profiles list names between spaces.
func (e *event) rename(name string) {
	if words := strings.Fields(name); len(words) > 0 {
		e.name = strings.Join(words, "_")
	}
}

// hasHistory reports whether the branch stacks hold every taken branch. If not,
// nothing is known of what ran between two entries. Stacks that perf decoded
// from a processor trace name no filter at all.
func (l *layout) hasHistory() bool {
	return l.fields&fieldBranches != 0 && l.branchFilter&branchCallStack == 0 &&
		(l.branchFilter&branchAny != 0 || l.branchFilter&branchKinds == 0)
}

// idPlaces returns where a sample has its event's id, and how far before its end
// another record has it. Either is negative if there is none.
func (l *layout) idPlaces() (inSample, fromEnd int) {
	inSample, fromEnd = -1, -1
	switch {
	case l.fields&fieldIdentifier != 0:
		inSample, fromEnd = 0, 8
	case l.fields&fieldID != 0:
		inSample, fromEnd = l.fields.size(fieldIP|fieldTID|fieldTime|fieldAddr), l.fields.size(fieldID|fieldStreamID|fieldCPU)
	}
	if l.trailer == 0 {
		fromEnd = -1
	}
	return inSample, fromEnd
}

// events finds the event that a record belongs to.
type events struct {
	all  []*event
	byID map[uint64]*event
	// All events have their ids in the same places, or no record could be read.
	idInSample, idFromEnd int
}

// add takes a perf_event_attr of at least minAttrSize, and the ids that stand for it.
func (es *events) add(attr, ids []byte) error {
	if len(es.all) == maxEvents || len(es.byID)+len(ids)/8 > maxIDs {
		return fmt.Errorf("there are more than %d events or %d ids", maxEvents, maxIDs)
	}
	e := parseEvent(attr)
	inSample, fromEnd := e.idPlaces()
	if len(es.all) == 0 {
		es.byID = map[uint64]*event{}
		es.idInSample = inSample
		es.idFromEnd = fromEnd
	} else if inSample != es.idInSample || inSample < 0 && e.fields != es.all[0].fields {
		return errors.New("the samples of different events cannot be told apart")
	}
	es.all = append(es.all, e)
	for ; len(ids) >= 8; ids = ids[8:] {
		es.byID[le.Uint64(ids)] = e
	}
	return nil
}

// ofSample returns a sample's event, or nil.
func (es *events) ofSample(body []byte) *event {
	switch {
	case len(es.all) == 0:
		return nil
	case len(es.all) == 1 || es.idInSample < 0 || len(body) < es.idInSample+8:
		return es.all[0]
	}
	return es.byID[le.Uint64(body[es.idInSample:])]
}

// timeOf returns the time of a record that is not a sample, or 0.
func (es *events) timeOf(body []byte) timestamp {
	if len(es.all) == 0 {
		return 0
	}
	e := es.all[0] // which is also right for the records that perf makes up, with an id of 0
	if es.idFromEnd > 0 && len(body) >= es.idFromEnd {
		if named := es.byID[le.Uint64(body[len(body)-es.idFromEnd:])]; named != nil {
			e = named
		}
	}
	at := len(body) - e.trailer.size(^fieldTID)
	if e.trailer&fieldTime == 0 || at < 0 {
		return 0
	}
	return timestamp(le.Uint64(body[at:]))
}
