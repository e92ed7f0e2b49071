package memdump

import (
	"encoding/binary"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/profile/counters"
)

// runtime.InlineTargets describes the table of indirect targets.
const (
	// SlotSize is that of a count and the key behind it.
	SlotSize = 16
	// TableAlign is the size of a bucket.
	TableAlign = 256
	wordSize   = 8
)

// Targets decodes a table of indirect targets. place gets a target's distance from the table in
// memory, and returns its offset from the description's base, or false if it is in other code.
// The counts of such targets are added to their own counters, in values.
func Targets(values, table []byte, place func(distance int32) (uint32, bool)) []counters.Target {
	le := binary.LittleEndian
	var targets []counters.Target
	for ; len(table) >= SlotSize; table = table[SlotSize:] {
		count, key := le.Uint64(table), le.Uint64(table[wordSize:])
		distance := uint32(key >> 32)
		counter := uint32(key) - distance
		if key == 0 || count == 0 || int(counter) >= len(values)/wordSize {
			continue
		}
		if offset, known := place(int32(distance)); known {
			targets = append(targets, counters.Target{Counter: counter, Offset: offset, Count: count})
		} else {
			own := values[wordSize*int(counter):]
			le.PutUint64(own, le.Uint64(own)+count)
		}
	}
	return targets
}

// profile joins what Collect returned with the description. It changes counts.
func (l *Locator) profile(description, counts []byte, textLead uint64) ([]byte, error) {
	values, table := counts[:l.Counters.Size()], counts[l.tableOffset():]
	targets := Targets(values, table, func(distance int32) (uint32, bool) {
		target := l.Targets.Start + addr.Out(distance) - addr.Out(textLead)
		return uint32(target - l.Code.Start), l.Code.Contains(target) && (l.module == nil || l.module.text.Contains(target))
	})
	return counters.WithCounters(description, values, targets...)
}

// countsSize is that of the counters, the table, and the padding between.
func (l *Locator) countsSize() uint64 {
	return uint64(max(l.Counters.End, l.Targets.End) - l.Counters.Start)
}

func (l *Locator) tableOffset() uint64 { return l.countsSize() - l.Targets.Size() }
