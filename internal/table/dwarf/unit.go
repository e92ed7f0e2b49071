package dwarf

import (
	"debug/dwarf"

	"github.com/gobolt/gobolt/internal/format/cursor"
)

// unit is a unit's header. Its bytes may be written to.
type unit struct {
	encoding
	kind    uint8
	offset  uint64
	abbrevs field
	dwoID   uint64
	entries cursor.Cursor
}

func (u *unit) end() uint64 { return u.entries.Offset() + u.entries.Remaining() }

func readUnits(name string, data []byte) ([]*unit, error) {
	var units []*unit
	for c := cursor.New(name, data, le); c.More(); {
		u := &unit{offset: c.Offset(), kind: unitCompile}
		u.entries, u.encoding = readContribution(&c)
		h := &u.entries
		var size uint8
		switch {
		case u.version < 2 || u.version > 5:
			h.Failf("unsupported DWARF version %d", u.version)
		case u.version == 5:
			u.kind, size, u.abbrevs = h.U8(), h.U8(), u.readField(h, formSecOffset)
		default:
			u.abbrevs, size = u.readField(h, formSecOffset), h.U8()
			if name == ".debug_types" {
				u.kind = unitType
			}
		}
		switch u.kind {
		case unitType, unitSplitType:
			h.Skip(8 + uint64(u.offsetSize))
		case unitSkeleton, unitSplitCompile:
			u.dwoID = h.U64()
		}
		if size != addressSize {
			h.Failf("unsupported address size %d", size)
		}
		if h.Err() != nil {
			return nil, h.Err()
		}
		units = append(units, u)
	}
	return units, nil
}

// root is what a unit's first entry says about the whole unit.
type root struct {
	low, high, ranges                   field
	lines, macros                       field
	addrBase, rangesBase, locationsBase field
	splitRangesBase, stringsBase        field
	dwoName, dwoID, directory           field
	// isGo says that the unit is from Go's own compiler.
	isGo bool
}

func (u *unit) readRoot(t *abbreviations) (r root, err error) {
	c := u.entries
	if !c.More() {
		return r, nil
	}
	code := c.ULEB()
	if code == 0 {
		return r, c.Err()
	}
	i, found := t.find(&c, code)
	if !found {
		return r, c.Err()
	}
	for _, at := range t.all[i].attributes {
		switch f := u.readField(&c, at.form); at.name {
		case dwarf.AttrLowpc:
			r.low = f
		case dwarf.AttrHighpc:
			r.high = f
		case dwarf.AttrRanges:
			r.ranges = f
		case dwarf.AttrStmtList:
			r.lines = f
		case dwarf.AttrMacros, attrGNUMacros:
			r.macros = f
		case dwarf.AttrAddrBase, attrGNUAddrBase:
			r.addrBase = f
		case dwarf.AttrRnglistsBase:
			r.rangesBase = f
		case dwarf.AttrLoclistsBase:
			r.locationsBase = f
		case attrGNURangesBase:
			r.splitRangesBase = f
		case dwarf.AttrStrOffsetsBase:
			r.stringsBase = f
		case dwarf.AttrDwoName, attrGNUDwoName:
			r.dwoName = f
		case attrGNUDwoID:
			r.dwoID = f
		case dwarf.AttrCompDir:
			r.directory = f
		case attrGoPackageName:
			r.isGo = true
		}
	}
	return r, c.Err()
}

// id is the number that a skeleton shares with its split unit.
func (u *unit) id(r *root) uint64 {
	if r.dwoID.present() {
		return r.dwoID.value
	}
	return u.dwoID
}
