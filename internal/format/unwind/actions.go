package unwind

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/cursor"
)

// Actions holds the action records, types and exception specifications that an
// LSDA's call sites reach. It is immutable.
//
// An LSDA does not state the size of these tables, so they are found by
// following the records. Everything keeps its position, because the code at a
// landing pad compares against type indexes and specification offsets.
type Actions struct {
	records  sparse[byte]
	specs    sparse[byte]
	types    sparse[addr.In] // from index 1; slots, if the encoding is indirect
	encoding cursor.Encoding // of types; Omit if no record needs the type table
}

// sparse is a table of which only the reached entries are known.
type sparse[T comparable] []entry[T]

type entry[T comparable] struct {
	value T
	known bool
	first bool // an item that was followed starts here
}

// store records the item that consists of values at index at.
func (s *sparse[T]) store(at uint64, values ...T) {
	if missing := int(at) + len(values) - len(*s); missing > 0 {
		*s = slices.Grow(*s, max(missing, 8))[:len(*s)+missing]
	}
	for i, v := range values {
		e := &(*s)[int(at)+i]
		e.value, e.known, e.first = v, true, e.first || i == 0
	}
}

func (s sparse[T]) has(at uint64) bool { return at < uint64(len(s)) && s[at].first }

func (s sparse[T]) merge(o sparse[T]) (sparse[T], bool) {
	if len(s) < len(o) {
		s, o = o, s
	}
	merged := slices.Clone(s)
	for i, e := range o {
		if !e.known {
			continue
		}
		if s[i].known && s[i].value != e.value {
			return nil, false
		}
		merged[i] = entry[T]{e.value, true, e.first || s[i].first}
	}
	return merged, true
}

// seekFrom moves to an untrusted distance after base.
func seekFrom(c *cursor.Cursor, base, distance uint64) {
	c.Seek(base)
	c.Skip(distance)
}

// readChain reads the action record at offset at and all that it leads to.
func (a *Actions) readChain(c *cursor.Cursor, s *Section, h *lsdaHeader, at uint64) {
	for !a.records.has(at) {
		seekFrom(c, h.actions, at)
		filter := c.SLEB()
		link := c.Offset() - h.actions
		next := c.SLEB()
		if c.Err() != nil {
			return
		}
		a.records.store(at, s.Data[h.actions+at:c.Offset()]...)
		if filter != 0 {
			a.readFilter(c, s, h, filter)
		}
		if next == 0 {
			return
		}
		at = link + uint64(next)
	}
}

// readFilter reads the type that a positive filter catches, or the list of
// types that a negative one lets through.
func (a *Actions) readFilter(c *cursor.Cursor, s *Section, h *lsdaHeader, filter int64) {
	a.encoding = h.typeEncoding
	if a.encoding.Size(s.PointerSize) == 0 || a.encoding.Application() == cursor.Aligned || h.types < h.actions {
		c.Failf("action needs a type table, and there is no usable one")
		return
	}
	if filter > 0 {
		a.readType(c, s, h, uint64(filter))
		return
	}
	for at := uint64(-(filter + 1)); !a.specs.has(at); {
		seekFrom(c, h.types, at)
		index := c.ULEB()
		if c.Err() != nil {
			return
		}
		a.specs.store(at, s.Data[h.types+at:c.Offset()]...)
		if index == 0 {
			return
		}
		at = c.Offset() - h.types
		a.readType(c, s, h, index)
	}
}

func (a *Actions) readType(c *cursor.Cursor, s *Section, h *lsdaHeader, index uint64) {
	size := uint64(a.encoding.Size(s.PointerSize))
	if index > (h.types-h.actions)/size {
		c.Failf("type %d lies outside the type table", index)
		return
	}
	c.Seek(h.types - index*size)
	a.types.store(index-1, c.Pointer(a.encoding, s.bases()))
}

// Merge returns one table that is valid for the Action values and type indexes
// of both a and b, or false if they conflict. Either may be nil.
func (a *Actions) Merge(b *Actions) (*Actions, bool) {
	if a == nil || a == b {
		return b, true
	}
	if b == nil {
		return a, true
	}
	encoding := a.encoding
	if encoding == cursor.Omit {
		encoding = b.encoding
	}
	records, recordsAgree := a.records.merge(b.records)
	specs, specsAgree := a.specs.merge(b.specs)
	types, typesAgree := a.types.merge(b.types)
	if !recordsAgree || !specsAgree || !typesAgree || b.encoding != cursor.Omit && b.encoding != encoding {
		return nil, false
	}
	return &Actions{records, specs, types, encoding}, true
}

// Absolute reports whether a, which may be nil, has a non-null type in an
// absolute encoding. In position-independent code, a copy of such a type would
// need a dynamic relocation.
func (a *Actions) Absolute() bool {
	return a != nil && isAbsolute(a.encoding) &&
		slices.ContainsFunc(a.types, func(e entry[addr.In]) bool { return e.value != 0 })
}
