package dwarf

import (
	"math"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/cursor"
)

// The kinds of entry in a location list of version 5. Range lists have no
// default entry, and number the kinds after it one lower.
const (
	listEnd = iota
	listBaseIndex
	listIndexIndex
	listIndexLength
	listOffsetPair
	listDefault
	listBase
	listStartEnd
	listStartLength
	listGNUViewPair
)

// listSource is where a unit's range or location lists are.
type listSource struct {
	sections contents
	name     string
	// indexBase is where the table of offsets starts. offsetBase is added to plain offsets.
	indexBase, offsetBase uint64
}

// open returns a cursor at the list that an attribute names.
func (s *listSource) open(e encoding, f field) cursor.Cursor {
	if !f.isLEB {
		return s.sections.at(s.name, s.offsetBase+f.value)
	}
	c := s.sections.at(s.name, s.indexBase-4)
	if count := c.U32(); f.value >= uint64(count) {
		c.Failf("list %d is not among the table's %d", f.value, count)
	}
	c.Skip(f.value * uint64(e.offsetSize))
	c.Seek(s.indexBase + c.Uint(e.offsetSize))
	return c
}

// listEntry is an entry of a range or location list, but for discarded code's.
type listEntry struct {
	addr.Range
	expression []byte
	isDefault  bool
}

// readList returns the entries of the list at c, until the next call.
func (p *patcher) readList(c *cursor.Cursor, locations bool) []listEntry {
	p.entries = p.entries[:0]
	if p.version >= 5 || p.isSplit && locations {
		p.readTaggedList(c, locations)
	} else {
		p.readPairList(c, locations)
	}
	return p.entries
}

func (p *patcher) readPairList(c *cursor.Cursor, locations bool) {
	for base := p.base; ; {
		start, end := addr.In(c.U64()), addr.In(c.U64())
		if start == 0 && end == 0 {
			return
		}
		if start == math.MaxUint64 {
			base = end
			continue
		}
		e := listEntry{Range: addr.Range{Start: base + start, End: base + end}}
		if locations {
			e.expression = c.Bytes(uint64(c.U16()))
		}
		// Only Go's linker lets offsets wrap around, for functions below the unit's first.
		if (e.Start >= base || p.isGo) && p.mover.isCode(e.Start) {
			p.entries = append(p.entries, e)
		}
	}
}

// readTaggedList reads a list of version 5, or one of the split location lists that came before it.
func (p *patcher) readTaggedList(c *cursor.Cursor, locations bool) {
	for base, baseIsLive := p.base, true; ; {
		kind := int(c.U8())
		if !locations && kind >= listDefault {
			kind++
		}
		var e listEntry
		switch kind {
		case listEnd:
			return
		case listBaseIndex:
			base = p.indexed(c, c.ULEB())
			baseIsLive = p.mover.isCode(base)
			continue
		case listBase:
			base = addr.In(c.U64())
			baseIsLive = p.mover.isCode(base)
			continue
		case listGNUViewPair:
			c.ULEB()
			c.ULEB()
			continue
		case listIndexIndex:
			e.Start, e.End = p.indexed(c, c.ULEB()), p.indexed(c, c.ULEB())
		case listIndexLength:
			e.Start = p.indexed(c, c.ULEB())
			if p.version >= 5 {
				e.End = e.Start + addr.In(c.ULEB())
			} else {
				e.End = e.Start + addr.In(c.U32())
			}
		case listOffsetPair:
			e.Start, e.End = base+addr.In(c.ULEB()), base+addr.In(c.ULEB())
			if !baseIsLive {
				e.Range = addr.Range{}
			}
		case listDefault:
			e.isDefault = true
		case listStartEnd:
			e.Start, e.End = addr.In(c.U64()), addr.In(c.U64())
		case listStartLength:
			e.Start = addr.In(c.U64())
			e.End = e.Start + addr.In(c.ULEB())
		default:
			c.Failf("unknown kind of list entry")
		}
		if locations && p.version >= 5 {
			e.expression = c.Bytes(c.ULEB())
		} else if locations {
			e.expression = c.Bytes(uint64(c.U16()))
		}
		if e.isDefault && p.version >= 5 || p.mover.isCode(e.Start) {
			p.entries = append(p.entries, e)
		}
	}
}

// indexed returns an entry of .debug_addr. If there is none, c fails.
func (p *patcher) indexed(c *cursor.Cursor, index uint64) addr.In {
	a, found := p.pool.at(index)
	if !found {
		c.Failf("address %d is not in .debug_addr", index)
	}
	return a
}
