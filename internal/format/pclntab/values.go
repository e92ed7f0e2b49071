package pclntab

import (
	"bytes"
	"encoding/binary"
	"math"
	"sort"
)

// A table of values is a list of runs from the function's entry on. Each is the change of the value, which starts
// at -1, and the length in quanta, both as varints. A change of 0 ends the list, unless it is the first.

// Run gives a value to the code that follows the run before it.
type Run struct {
	// End counts from the function's entry.
	End   uint32
	Value int32
}

// Runs are a decoded table.
type Runs []Run

// AppendRuns decodes the table at an offset in Values. One that is cut short ends there.
func (t *Table) AppendRuns(runs Runs, offset uint32) Runs {
	if offset == 0 {
		return runs
	}
	data := t.Parts[Values][offset:]
	run, at := Run{Value: -1}, 0
	for at < len(data) && (data[at] != 0 || at == 0) {
		change, n := uvarint(data[at:])
		length, m := uvarint(data[at+n:])
		end := uint64(run.End) + length*uint64(t.Quantum)
		isPadded := n > 1 && data[at+n-1] == 0
		if m == 0 || isPadded || end > math.MaxInt32 {
			break
		}
		at += n + m
		run = Run{uint32(end), run.Value + (int32(uint32(change)>>1) ^ -int32(change&1))}
		runs = append(runs, run)
		if data[at-1] == 0 {
			break // only the last run may be empty
		}
	}
	return runs
}

// valuesAt returns the bytes of a table without decoding it. They end with the first zero after its start,
// or with the next if the first is the length of an empty run.
func (t *Table) valuesAt(offset uint32) []byte {
	if offset == 0 {
		return nil
	}
	data := t.Parts[Values][offset:]
	rest, _, _ := bytes.Cut(data[1:], []byte{0})
	size := min(1+len(rest)+1, len(data))
	if size < len(data) && data[size] == 0 && numbersIn(data[:size])%2 == 0 {
		size++
	}
	return data[:size]
}

func numbersIn(data []byte) (count int) {
	for _, b := range data {
		count += int(^b >> 7)
	}
	return count
}

// uvarint takes no bytes of a number that is cut short or too long.
func uvarint(data []byte) (value uint64, size int) {
	if len(data) > 0 && data[0] < 0x80 {
		return uint64(data[0]), 1
	}
	value, size = binary.Uvarint(data[:min(len(data), binary.MaxVarintLen32)])
	return value, max(size, 0)
}

// End is where the last run ends.
func (runs Runs) End() uint32 {
	if len(runs) == 0 {
		return 0
	}
	return runs[len(runs)-1].End
}

// Highest is the largest value, and at least -1.
func (runs Runs) Highest() int32 {
	highest := int32(-1)
	for _, run := range runs {
		highest = max(highest, run.Value)
	}
	return highest
}

// At returns the run that holds a place. The last one is taken to go on for ever, and no table to be all -1.
func (runs Runs) At(offset uint32) Run {
	if len(runs) == 0 {
		return Run{math.MaxUint32, -1}
	}
	last := len(runs) - 1
	if i := sort.Search(last, func(i int) bool { return runs[i].End > offset }); i < last {
		return runs[i]
	}
	return Run{math.MaxUint32, runs[last].Value}
}

// Cursor answers At quickly for places that lie near the one before.
type Cursor struct {
	runs Runs
	last int
}

// Cursor starts at the first run.
func (runs Runs) Cursor() Cursor { return Cursor{runs: runs} }

// At is Runs.At.
func (c *Cursor) At(offset uint32) Run {
	const near = 4
	runs, i := c.runs, c.last
	if len(runs) < 2 || offset >= runs[len(runs)-2].End {
		return runs[max(len(runs)-1, 0):].At(offset)
	}
	if i > 0 && offset < runs[i-1].End || i+near < len(runs) && offset >= runs[i+near].End {
		i = sort.Search(len(runs), func(i int) bool { return runs[i].End > offset })
	}
	for runs[i].End <= offset {
		i++
	}
	c.last = i
	return runs[i]
}

// Extend gives a value to the code from the end of the runs up to a place.
func (runs Runs) Extend(end uint32, value int32) Runs {
	switch last := len(runs) - 1; {
	case end <= runs.End():
	case last >= 0 && runs[last].Value == value:
		runs[last].End = end
	default:
		runs = append(runs, Run{end, value})
	}
	return runs
}

// Append encodes runs that Extend made.
func (runs Runs) Append(data []byte, quantum uint32) []byte {
	last := Run{Value: -1}
	for _, run := range runs {
		change := run.Value - last.Value
		data = binary.AppendUvarint(data, uint64(uint32(change<<1^change>>31)))
		data = binary.AppendUvarint(data, uint64((run.End-last.End)/quantum))
		last = run
	}
	return append(data, 0)
}
