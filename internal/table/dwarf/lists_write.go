package dwarf

import (
	"cmp"
	"math"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/format/cursor"
)

// listWriter gathers one unit's new range or location lists.
type listWriter struct {
	data    []byte
	offsets []link
	indexes []indexUse
	// done has the new offset for each old one.
	done map[uint64]uint64
}

type indexUse struct {
	index field
	list  uint64
}

func (w *listWriter) reset() {
	if w.done == nil {
		w.done = map[uint64]uint64{}
	}
	clear(w.done)
	w.data, w.offsets, w.indexes = w.data[:0], w.offsets[:0], w.indexes[:0]
}

// refer makes an attribute name the list at an offset in w.data.
func (w *listWriter) refer(f field, list uint64) {
	if f.isLEB {
		w.indexes = append(w.indexes, indexUse{f, list})
	} else {
		w.offsets = append(w.offsets, link{f.bytes, list})
	}
}

// finish appends the lists to c. base is the unit's attribute for their table of offsets, if it has one.
func (w *listWriter) finish(c *chunk, e encoding, base field) error {
	if e.version >= 5 && (len(w.data) > 0 || base.present()) {
		// The narrowest fields get the lowest numbers.
		slices.SortStableFunc(w.indexes, func(a, b indexUse) int { return cmp.Compare(a.index.bits(), b.index.bits()) })
		var lists []uint64
		numbers := w.done
		clear(numbers)
		for _, use := range w.indexes {
			number, has := numbers[use.list]
			if !has {
				number = uint64(len(lists))
				lists = append(lists, use.list)
				numbers[use.list] = number
			}
			if err := use.index.set(number); err != nil {
				return err
			}
		}
		tableSize := len(lists) * e.offsetSize
		c.data = append(e.appendLength(c.data, 8+tableSize+len(w.data)), 5, 0, addressSize, 0)
		c.data = le.AppendUint32(c.data, uint32(len(lists)))
		if base.present() {
			c.linkHere(base)
		}
		for _, list := range lists {
			c.data = e.appendOffset(c.data, uint64(tableSize)+list)
		}
	}
	c.links = slices.Grow(c.links, len(w.offsets))
	for _, l := range w.offsets {
		c.links = append(c.links, link{l.from, uint64(len(c.data)) + l.to})
	}
	c.data = append(c.data, w.data...)
	return nil
}

// appendPair appends an entry of a list before version 5.
func appendPair(data []byte, start, end addr.Out) []byte {
	return le.AppendUint64(le.AppendUint64(data, uint64(start)), uint64(end))
}

// startPairList makes the addresses of a list before version 5 count from pairBase.
func (p *patcher) startPairList(data []byte) []byte {
	if p.baseIsZero {
		return data
	}
	return appendPair(data, math.MaxUint64, p.pairBase)
}

func appendOffsetPair(data []byte, r addr.OutRange, base addr.Out) []byte {
	return cursor.AppendULEB(cursor.AppendULEB(append(data, listOffsetPair), uint64(r.Start-base)), uint64(r.End-base))
}

// writeRanges adds a range list, and returns its offset among the unit's.
func (p *patcher) writeRanges(outRanges []addr.OutRange) uint64 {
	data := p.newRanges.data
	offset := uint64(len(data))
	if p.version < 5 {
		data = p.startPairList(data)
		for _, r := range outRanges {
			data = appendPair(data, r.Start-p.pairBase, r.End-p.pairBase)
		}
		p.newRanges.data = appendPair(data, 0, 0)
		return offset
	}
	if len(outRanges) == 1 {
		data = cursor.AppendULEB(le.AppendUint64(append(data, listStartLength-1), uint64(outRanges[0].Start)), outRanges[0].Size())
	} else if len(outRanges) > 1 {
		base := min(outRanges[0].Start, outRanges[1].Start) // all but the first are in order
		data = le.AppendUint64(append(data, listBase-1), uint64(base))
		for _, r := range outRanges {
			data = appendOffsetPair(data, r, base)
		}
	}
	p.newRanges.data = append(data, listEnd)
	return offset
}

// clip cuts ranges, in place, down to the code that is to be described.
func (p *patcher) clip(ranges []addr.OutRange) []addr.OutRange {
	if p.within.Size() == 0 {
		return ranges
	}
	inside := ranges[:0]
	for _, r := range ranges {
		r = addr.OutRange{Start: max(r.Start, p.within.Start), End: min(r.End, p.within.End)}
		if r.Start < r.End {
			inside = append(inside, r)
		}
	}
	return inside
}

// nearby is how far from a base address offsets are still short.
const nearby = 1 << 14

// writeLocations adds a location list, and returns its offset among the unit's.
func (p *patcher) writeLocations(entries []listEntry) uint64 {
	data := p.newLocations.data
	offset := uint64(len(data))
	inPairs := p.version < 5 && !p.isSplit
	if inPairs {
		data = p.startPairList(data)
	}
	var base addr.Out
	for _, e := range entries {
		p.expression = append(p.expression[:0], e.expression...)
		if !p.isGo { // whose expressions name no code and no entries
			p.patchExpression(p.expression, 0)
		}
		if e.isDefault {
			data = append(cursor.AppendULEB(append(data, listDefault), uint64(len(p.expression))), p.expression...)
			continue
		}
		p.outRanges = p.clip(addrmap.Coalesce(p.mover.appendLive(p.outRanges[:0], e.Range)))
		if e.Start == e.End && !p.isGo {
			// At a function's entry, gdb reads an empty range as the value on entry.
			at := p.mover.Entry(e.Start)
			p.outRanges = append(p.outRanges, addr.OutRange{Start: at, End: at})
		}
		for _, r := range p.outRanges {
			switch {
			case inPairs:
				data = le.AppendUint16(appendPair(data, r.Start-p.pairBase, r.End-p.pairBase), uint16(len(p.expression)))
			case p.version < 5:
				data = cursor.AppendULEB(append(data, listIndexLength), p.pool.add(r.Start))
				data = le.AppendUint16(le.AppendUint32(data, uint32(r.Size())), uint16(len(p.expression)))
			case p.isSplit: // where gdb 13 misreads offsets from a base
				data = cursor.AppendULEB(le.AppendUint64(append(data, listStartLength), uint64(r.Start)), r.Size())
				data = cursor.AppendULEB(data, uint64(len(p.expression)))
			default:
				if base == 0 || r.Start-base >= nearby {
					base = r.Start - min(r.Start-1, 32)
					data = le.AppendUint64(append(data, listBase), uint64(base))
				}
				data = cursor.AppendULEB(appendOffsetPair(data, r, base), uint64(len(p.expression)))
			}
			data = append(data, p.expression...)
		}
	}
	if inPairs {
		p.newLocations.data = appendPair(data, 0, 0)
	} else {
		p.newLocations.data = append(data, listEnd)
	}
	return offset
}
