package dwarf

import (
	"debug/dwarf"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/cursor"
)

// deepestEntry bounds how far the entries of a Go unit may be nested.
const deepestEntry = 1 << 16

// rebuilder makes one Go unit after another. It has a patcher's means to read and write lists.
type rebuilder struct {
	patcher
	unit   *goUnit
	info   []byte // of the input
	nameOf func(function addr.In) string
	data   []byte
	// These are about the entry that was read last.
	values []value
	code   []addr.OutRange

	// keepsOrder says that the function at hand is as it was, so that the line table has no use for its scopes.
	keepsOrder bool
	depth      int
}

// value is an attribute's field, and all the bytes that it takes.
type value struct {
	field
	raw []byte
}

func (b *rebuilder) rebuild(rw *rewriter, g *goUnit) error {
	u, c := g.old, g.old.entries
	b.unit, b.info, b.nameOf = g, rw.changed[".debug_info"], rw.nameOf
	b.unitState = rw.stateFor(u, &g.root)
	b.isGo, b.keepsOrder = true, false
	if base := g.root.addrBase; base.present() {
		// Go's linker writes one header for the tables of all units.
		addresses := rw.old.at(".debug_addr", base.value)
		b.pool = &addressPool{old: addresses.Bytes(addresses.Remaining())}
	}
	b.base = b.address(&c, g.root.low)
	b.newRanges.reset()
	b.newLocations.reset()

	b.data = append(b.data[:0], b.info[u.offset:c.Offset()]...)
	abbrevs := b.data[len(b.data)-4:]
	if u.version < 5 {
		abbrevs = b.data[len(b.data)-5:] // the size of an address follows
	}
	le.PutUint32(abbrevs, uint32(g.table.offset))
	g.shifts.add(u.offset, 0)
	for c.More() {
		b.copyEntry(&c)
	}
	if c.Err() != nil {
		return c.Err()
	}
	le.PutUint32(b.data, uint32(len(b.data)-4))
	g.data = slices.Clone(b.data)
	g.scopes = [][]scopeRange{b.scopes.take()}

	if err := b.finishLists(&g.chunks, &g.chunks, &root{}); err != nil {
		return err
	}
	ranges, locations := listChunks(u.encoding)
	g.listsStart[ranges] = uint64(len(g.chunks[ranges].data) - len(b.newRanges.data))
	g.listsStart[locations] = uint64(len(g.chunks[locations].data) - len(b.newLocations.data))
	return nil
}

// read fills in the values of the entry at c, and returns its abbreviation. That is nil at the end of a list of children.
func (b *rebuilder) read(c *cursor.Cursor) (*abbreviation, *shape) {
	code := c.ULEB()
	if code == 0 {
		return nil, nil
	}
	t := b.unit.table
	i, found := t.find(c, code)
	if !found {
		return nil, nil
	}
	a := &t.all[i]
	b.values = slices.Grow(b.values[:0], len(a.attributes))[:len(a.attributes)]
	for n := range a.attributes {
		v, start := &b.values[n], c.Offset()
		v.field = b.readField(c, a.attributes[n].form)
		v.raw = b.info[start:c.Offset()]
	}
	if c.Err() != nil {
		return nil, nil
	}
	return a, &t.shapes[i]
}

// valueOf returns an attribute of the entry that was read last.
func (b *rebuilder) valueOf(a *abbreviation, name dwarf.Attr) field {
	for i, at := range a.attributes {
		if at.name == name {
			return b.values[i].field
		}
	}
	return field{}
}

// skipChildren passes over all that lies below the entry that was read last.
func (b *rebuilder) skipChildren(c *cursor.Cursor, a *abbreviation) {
	for open := min(int(a.hasChildren), 1); open > 0 && c.More(); {
		if next, _ := b.read(c); next == nil {
			open--
		} else if next.hasChildren != 0 {
			open++
		}
	}
}

// copyEntry rebuilds the entry at c with all below it. It returns false at the end of a list of children.
func (b *rebuilder) copyEntry(c *cursor.Cursor) bool {
	offset := c.Offset()
	a, s := b.read(c)
	if a == nil {
		return false
	}
	b.unit.shifts.add(offset, uint64(len(b.data)))
	if a.tag == tagColdParts { // of an earlier rewrite
		b.skipChildren(c, a)
		return true
	}
	b.findCode(c, a, s)
	var split *splitFunction
	if a.tag == dwarf.TagSubprogram && s.coversCode() {
		split = b.enterFunction(c, a)
	}
	if b.keepsOrder {
		b.scopes.enter(a, c.Offset(), nil)
	} else {
		b.scopes.enter(a, c.Offset(), b.scope)
	}
	b.write(c, a, s)
	if a.hasChildren != 0 {
		b.copyChildren(c, b.copyEntry)
		b.scopes.leave()
	}
	if split != nil {
		b.writeColdParts(c, split)
	}
	return true
}

func (b *rebuilder) copyChildren(c *cursor.Cursor, copyOne func(*cursor.Cursor) bool) {
	b.depth++
	if b.depth > deepestEntry {
		c.Failf("entries are nested more than %d deep", deepestEntry)
	}
	for c.More() && copyOne(c) {
	}
	b.depth--
	b.data = append(b.data, 0)
}

// findCode sets scope and code for the entry that was read last.
func (b *rebuilder) findCode(c *cursor.Cursor, a *abbreviation, s *shape) {
	b.scope, b.code = b.scope[:0], b.code[:0]
	if !s.coversCode() {
		return
	}
	if ranges := b.valueOf(a, dwarf.AttrRanges); ranges.present() {
		list := b.oldRanges.open(b.encoding, ranges)
		b.readScope(&list)
		check(c, list.Err())
	} else {
		b.scope = append(b.scope, b.pairRange(c, b.valueOf(a, dwarf.AttrLowpc), b.valueOf(a, dwarf.AttrHighpc)))
	}
	b.code = b.mover.scope(b.code, b.scope)
}

// write appends the entry that was read last.
func (b *rebuilder) write(c *cursor.Cursor, a *abbreviation, s *shape) {
	g := b.unit
	if len(b.code) == 0 && len(b.scope) > 0 && b.mover.isCode(b.scope[0].Start) {
		// All its code was done without. An inlined call still needs a place for a breakpoint.
		at := b.mover.Entry(b.scope[0].Start)
		b.code = append(b.code, addr.OutRange{Start: at, End: at})
	}
	isScattered := s.coversCode() && (len(b.code) != 1 || a.isRoot())
	if isScattered {
		b.data = cursor.AppendULEB(b.data, s.scatteredCode)
	} else {
		b.data = cursor.AppendULEB(b.data, s.code)
	}
	for i, action := range s.actions {
		switch v := &b.values[i]; action {
		case actionCopy:
			b.data = append(b.data, v.raw...)
		case actionLines:
			g.lines = uint32(len(b.data))
			b.data = append(b.data, v.raw...)
		case actionExtent:
			b.writeExtent(a, isScattered)
		case actionAddress:
			b.data = le.AppendUint64(b.data, uint64(b.mover.Entry(b.address(c, v.field))))
		case actionReference:
			target := v.value
			if v.form != formRefAddr {
				target += g.old.offset
			}
			b.writeOffset(&g.references, target)
		case actionLocations:
			list := b.oldLocations.open(b.encoding, v.field)
			b.writeOffset(&g.locations, b.writeLocations(b.readList(&list, true)))
			check(c, list.Err())
		}
	}
}

func (b *rebuilder) writeExtent(a *abbreviation, isScattered bool) {
	if !isScattered {
		b.writePair(b.code[0])
		return
	}
	if a.isRoot() {
		b.pairBase = 0
		b.data = le.AppendUint64(b.data, 0)
	}
	b.writeOffset(&b.unit.ranges, b.writeRanges(b.code))
}

func (b *rebuilder) writePair(r addr.OutRange) {
	b.data = le.AppendUint64(b.data, uint64(r.Start))
	if b.version >= 5 {
		b.data = cursor.AppendULEB(b.data, r.Size())
	} else {
		b.data = le.AppendUint64(b.data, uint64(r.End))
	}
}

// writeOffset appends an offset that link is to finish, and adds its place to places.
func (b *rebuilder) writeOffset(places *[]uint32, offset uint64) {
	*places = append(*places, uint32(len(b.data)))
	b.data = le.AppendUint32(b.data, uint32(offset))
}
