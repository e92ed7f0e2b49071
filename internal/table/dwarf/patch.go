package dwarf

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/cursor"
)

// patcher updates the entries of one unit at a time, in place, and makes their lists.
type patcher struct {
	unitState
	newRanges, newLocations listWriter
	scopes                  scopeRecorder

	entries    []listEntry
	scope      []addr.Range
	outRanges  []addr.OutRange
	expression []byte
}

// unitState is what a unit's entries are read and written with. A split unit has most of it from its skeleton.
type unitState struct {
	style
	mover   *mover
	isSplit bool
	isGo    bool
	moved   shifts
	isGrown bool
	pool    *addressPool
	// base is the input's base address. baseIsZero is about the output's.
	base       addr.In
	baseIsZero bool
	// pairBase is what the output's lists count from before version 5, unless baseIsZero.
	pairBase addr.Out
	// within, unless it is empty, is all the code that is to be described.
	within addr.OutRange

	oldRanges, oldLocations listSource
}

// patchEntries returns the plan that the entries now follow.
func (p *patcher) patchEntries(u *unit, t *abbreviations) (*plan, error) {
	p.newRanges.reset()
	p.newLocations.reset()
	plan, c := t.planFor(p.style), u.entries
	for c.More() {
		if code := c.ULEB(); code == 0 {
			p.scopes.leave()
		} else if i, found := t.find(&c, code); found {
			p.scope = p.scope[:0]
			p.patchEntry(&c, &plan.recipes[i])
			p.scopes.enter(&t.all[i], c.Offset(), p.scope)
		}
	}
	return plan, c.Err()
}

func (p *patcher) patchEntry(c *cursor.Cursor, r *recipe) {
	var low, high field
	for _, s := range r.steps {
		c.Skip(uint64(s.skip))
		if s.form == 0 {
			continue
		}
		f := p.readField(c, s.form)
		if s.role == roleNone {
			continue
		}
		if c.Err() != nil {
			return
		}
		switch s.role {
		case roleLow:
			low = f
		case roleHigh:
			high = f
		case roleEntry:
			p.setAddress(c, f, p.mover.Entry(p.address(c, f)))
		case roleEntryOffset:
			check(c, f.set(0))
		case roleReturn:
			p.setAddress(c, f, p.mover.End(p.address(c, f)))
		case roleInstruction:
			p.setAddress(c, f, p.mover.Exact(p.address(c, f)))
		case rolePointer:
			p.setAddress(c, f, p.mover.Pointer(p.address(c, f)))
		case roleReference:
			p.shiftReference(c, f)
		case roleExpression:
			p.patchExpression(f.bytes, 0)
		case roleRanges:
			p.patchList(c, f, &p.oldRanges, &p.newRanges)
		case roleLocations:
			p.patchList(c, f, &p.oldLocations, &p.newLocations)
		}
	}
	if r.hasPair && c.Err() == nil {
		p.patchPair(c, r, low, high)
	}
}

// check makes c fail if there is an error.
func check(c *cursor.Cursor, err error) {
	if err != nil {
		c.Failf("%w", err)
	}
}

func (p *patcher) address(c *cursor.Cursor, f field) addr.In {
	if f.form.isAddressIndex() {
		return p.indexed(c, f.value)
	}
	return addr.In(f.value)
}

func (p *patcher) setAddress(c *cursor.Cursor, f field, value addr.Out) {
	if f.form == formAddr {
		le.PutUint64(f.bytes, uint64(value))
	} else if p.pool == nil || !f.form.isAddressIndex() {
		c.Failf("an address has the form %#x, or its unit no table of addresses", uint16(f.form))
	} else if c.Err() == nil {
		p.pool.uses = append(p.pool.uses, addressUse{f, value})
	}
}

func (p *patcher) pairRange(c *cursor.Cursor, low, high field) addr.Range {
	start := p.address(c, low)
	if high.form.isAddress() {
		return addr.Range{Start: start, End: p.address(c, high)}
	}
	if len(high.bytes) == 0 {
		c.Failf("unsupported form %#x of DW_AT_high_pc", uint16(high.form))
	}
	return addr.Range{Start: start, End: start + addr.In(high.value)}
}

func (p *patcher) patchPair(c *cursor.Cursor, r *recipe, low, high field) {
	old := p.pairRange(c, low, high)
	p.scope = append(p.scope[:0], old)
	p.outRanges = p.mover.scope(p.outRanges, p.scope)
	if c.Err() != nil {
		return
	}
	if r.slot == slotNone {
		p.keepPair(c, old, low, high)
		return
	}
	slot := high.bytes
	if r.slot == slotLow {
		slot = low.bytes
	}
	f, size := p.rangesField()
	if len(slot) < size {
		c.Failf("an address is given twice")
		return
	}
	if !r.keepsLow && low.form == formAddr {
		clear(low.bytes)
	}
	clear(slot)
	p.newRanges.refer(field{bytes: slot[:size], form: f, isLEB: p.indexesRanges}, p.writeRanges(p.outRanges))
	if r.keepsLow && r.isRoot && low.form == formAddr {
		clear(low.bytes)
	} else if r.keepsLow {
		p.setAddress(c, low, p.mover.Entry(old.Start))
	}
}

// keepPair updates a pair that has no need, or no room, for a range list.
func (p *patcher) keepPair(c *cursor.Cursor, old addr.Range, low, high field) {
	now := old.Unmoved()
	if len(p.outRanges) > 1 {
		c.Failf("the entry has no room for a range list")
		return
	}
	if len(p.outRanges) == 1 {
		now = p.outRanges[0]
	} else if p.mover.isCode(old.Start) {
		now.Start = p.mover.Entry(old.Start)
		now.End = now.Start
	}
	p.setAddress(c, low, now.Start)
	if high.form.isAddress() {
		p.setAddress(c, high, now.End)
	} else {
		check(c, high.set(now.Size()))
	}
}

func (p *patcher) patchList(c *cursor.Cursor, f field, from *listSource, to *listWriter) {
	if f.isLEB && p.version < 5 {
		c.Failf("a list has an index before version 5")
		return
	}
	list := from.open(p.encoding, f)
	old := list.Offset()
	offset, done := to.done[old]
	if !done {
		if to == &p.newLocations {
			offset = p.writeLocations(p.readList(&list, true))
		} else {
			p.outRanges = p.mover.scope(p.outRanges, p.readScope(&list))
			offset = p.writeRanges(p.outRanges)
		}
		to.done[old] = offset
	} else if to == &p.newRanges {
		p.readScope(&list) // for the scopes
	}
	check(c, list.Err())
	to.refer(f, offset)
}

func (p *patcher) readScope(list *cursor.Cursor) []addr.Range {
	p.scope = p.scope[:0]
	for _, e := range p.readList(list, false) {
		p.scope = append(p.scope, e.Range)
	}
	return p.scope
}
