package pclntab

import "math"

// The runtime starts its search of the index from a hint: for each 4 KiB of code the number of an entry, and for
// each sixteenth of those a byte to add. The search only goes forward, so a hint may be too low but never too high.
const (
	bucketSpan = 4096
	subBuckets = 16
	bucketSize = 4 + subBuckets
)

// BucketsSize is the size of the hints for that many bytes of code.
func BucketsSize(code uint32) int { return (int(code)/bucketSpan + 1) * bucketSize }

// PutBuckets fills data, whose length came from BucketsSize, with the hints for the table's index.
func (t *Table) PutBuckets(data []byte) {
	entry, at := 0, uint64(t.Start(0))
	for ; len(data) > 0; data = data[bucketSize:] {
		var first int
		for sub := range subBuckets {
			for entry+1 < t.Len() && uint64(t.Start(entry+1)) <= at {
				entry++
			}
			if sub == 0 {
				first = entry
			}
			data[4+sub] = byte(min(entry-first, math.MaxUint8))
			at += bucketSpan / subBuckets
		}
		order.PutUint32(data, uint32(first))
	}
}

// IndexSize is the size of an index of that many entries, with the closing one.
func IndexSize(count int) int { return indexEntry * (count + 1) }

// PutEntry stores an entry in the index at the start of records.
func PutEntry(records []byte, i int, start, recordOffset uint32) {
	order.PutUint32(records[indexEntry*i:], start)
	order.PutUint32(records[indexEntry*i+4:], recordOffset)
}
