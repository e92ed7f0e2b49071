package perf

import (
	"cmp"
	"math"
	"slices"
)

// A timestamp is 0 if it is not known.
type timestamp uint64

// A queue puts samples and changes of mappings in order of time.
//
// Each processor has its own buffer, and perf empties them in turn, so a sample
// can come before the mapping that it fell in, or after the one that replaced
// it. When perf has been through all buffers it marks the end of a round. A
// record of round n+2 was written after round n was read, so the end of round
// n+1 settles everything up to the newest time of round n.
//
// Samples need no order among themselves. They are sorted only if a change
// falls due with them.
type queue struct {
	machine *machine
	samples []sample
	stacks  stack // of the samples, in their order
	changes []timedChange
	due     []dueSample // scratch

	newest        timestamp
	newestOfRound timestamp // at the end of the last round

	// room is the number of bytes that may wait. Beyond it, the older half is let go early.
	room   int
	forced timestamp // up to which that was done
	late   int       // changes that came after it, and belonged before
}

const (
	queueRoom = 64 << 20
	// What a waiting sample and a waiting change take, roughly.
	sampleCost = 32
	changeCost = 96
)

type timedChange struct {
	time timestamp
	change
}

// dueSample is a position in samples and in stacks.
type dueSample struct{ index, stack uint32 }

func (q *queue) addSample(s sample, branches stack) {
	if s.time == 0 {
		q.drain()
		q.machine.count(&s, branches)
		return
	}
	q.samples = append(q.samples, s)
	q.stacks = append(q.stacks, branches...)
	q.added(s.time)
}

// addChange applies a change without a time at once: it tells how things were when perf started.
func (q *queue) addChange(time timestamp, c change) {
	if time == 0 {
		c.apply(q.machine)
		return
	}
	if time < q.forced {
		q.late++
	}
	q.changes = append(q.changes, timedChange{time, c})
	q.added(time)
}

func (q *queue) added(time timestamp) {
	q.newest = max(q.newest, time)
	if len(q.samples)*sampleCost+len(q.stacks)+len(q.changes)*changeCost > q.room {
		median := q.medianTime()
		q.forced = max(q.forced, median)
		q.release(median)
	}
}

// medianTime returns a time that half of the waiting bytes are no newer than.
func (q *queue) medianTime() timestamp {
	upTo := func(limit timestamp) (bytes int) {
		for i := range q.samples {
			if s := &q.samples[i]; s.time <= limit {
				bytes += sampleCost + int(s.depth)*stackEntrySize
			}
		}
		for i := range q.changes {
			if q.changes[i].time <= limit {
				bytes += changeCost
			}
		}
		return bytes
	}
	low, high := timestamp(0), q.newest
	for low < high {
		switch middle := low + (high-low)/2; {
		case upTo(middle) < q.room/2:
			low = middle + 1
		default:
			high = middle
		}
	}
	return low
}

func (q *queue) endRound() {
	q.release(q.newestOfRound)
	q.newestOfRound = q.newest
}

func (q *queue) drain() { q.release(math.MaxUint64) }

// release hands everything up to a time to the machine. A change goes before a sample of its time.
func (q *queue) release(limit timestamp) {
	slices.SortStableFunc(q.changes, func(a, b timedChange) int { return cmp.Compare(a.time, b.time) })
	applied := 0
	applyUpTo := func(time timestamp) {
		for ; applied < len(q.changes) && q.changes[applied].time <= time; applied++ {
			q.changes[applied].apply(q.machine)
		}
	}
	q.findDue(limit)
	if len(q.changes) > 0 && q.changes[0].time <= limit {
		slices.SortFunc(q.due, func(a, b dueSample) int { return cmp.Compare(q.samples[a.index].time, q.samples[b.index].time) })
	}
	for _, d := range q.due {
		s := &q.samples[d.index]
		applyUpTo(s.time)
		q.machine.count(s, q.stacks[d.stack:][:s.depth*stackEntrySize])
	}
	applyUpTo(limit)
	q.changes = slices.Delete(q.changes, 0, applied)
	q.dropSamples(limit)
}

func (q *queue) findDue(limit timestamp) {
	q.due = q.due[:0]
	at := uint32(0)
	for i := range q.samples {
		if q.samples[i].time <= limit {
			q.due = append(q.due, dueSample{uint32(i), at})
		}
		at += q.samples[i].depth * stackEntrySize
	}
}

func (q *queue) dropSamples(limit timestamp) {
	samples, stacks, rest := q.samples[:0], q.stacks[:0], q.stacks
	for _, s := range q.samples {
		size := s.depth * stackEntrySize
		if s.time > limit {
			samples = append(samples, s)
			stacks = append(stacks, rest[:size]...)
		}
		rest = rest[size:]
	}
	q.samples = samples
	q.stacks = stacks
}
