package dwarf

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
)

// appendCovered is appendLive for the indexes, which may list data too.
func (m *mover) appendCovered(outRanges []addr.OutRange, r addr.Range) []addr.OutRange {
	if !m.isCode(r.Start) && r.Start != 0 && r.Start < r.End {
		return append(outRanges, r.Unmoved())
	}
	return m.appendLive(outRanges, r)
}

func (rw *rewriter) rewriteAranges() error {
	var data []byte
	var outRanges []addr.OutRange
	const tupleSize = 2 * addressSize
	for c := rw.old.at(".debug_aranges", 0); c.More(); {
		start := c.Offset()
		set, e := readContribution(&c)
		unit := rw.moved.shift(set.Uint(e.offsetSize))
		if size, segmentSize := set.U8(), set.U8(); e.version != 2 || size != addressSize || segmentSize != 0 {
			set.Failf("unsupported header")
		}
		padding := -(set.Offset() - start) % tupleSize
		set.Skip(padding)
		outRanges = outRanges[:0]
		for set.Remaining() >= tupleSize {
			first := addr.In(set.U64())
			outRanges = rw.mover.appendCovered(outRanges, addr.Range{Start: first, End: first + addr.In(set.U64())})
		}
		if set.Err() != nil {
			return set.Err()
		}
		outRanges = append(addrmap.Coalesce(outRanges), addr.OutRange{})
		data = le.AppendUint16(e.appendLength(data, 4+e.offsetSize+int(padding)+tupleSize*len(outRanges)), e.version)
		data = append(append(e.appendOffset(data, unit), addressSize, 0), make([]byte, padding)...)
		for _, r := range outRanges {
			data = le.AppendUint64(le.AppendUint64(data, uint64(r.Start)), r.Size())
		}
	}
	rw.changed[".debug_aranges"] = data
	return nil
}

// rewriteGDBIndex replaces the index's table of addresses. The rest names units, which stay where they are if it is kept.
func (rw *rewriter) rewriteGDBIndex() error {
	const name, addressesWord = ".gdb_index", 3
	c, old := rw.old.at(name, 0), rw.old[name]
	words := 6
	if version := c.U32(); version == 9 {
		words++
	} else if version < 5 || version > 9 {
		c.Failf("unsupported version %d", version)
	}
	c.Seek(4 * addressesWord)
	start, end := uint64(c.U32()), uint64(c.U32())
	if start < 4*uint64(words) {
		c.Failf("the addresses overlap the header")
	}
	c.Seek(start)
	table := c.Sub(end - start)
	if table.Err() != nil {
		return table.Err()
	}
	data := slices.Clone(old[:start])
	var outRanges []addr.OutRange
	for table.More() {
		r, unit := addr.Range{Start: addr.In(table.U64()), End: addr.In(table.U64())}, table.U32()
		outRanges = addrmap.Coalesce(rw.mover.appendCovered(outRanges[:0], r))
		for _, now := range outRanges {
			data = le.AppendUint32(appendPair(data, now.Start, now.End), unit)
		}
	}
	for word := addressesWord + 1; word < words; word++ {
		le.PutUint32(data[4*word:], le.Uint32(data[4*word:])+uint32(len(data))-uint32(end))
	}
	rw.changed[name] = append(data, old[end:]...)
	return table.Err()
}
