package dwarf

import (
	"debug/dwarf"
	"slices"

	"github.com/gobolt/gobolt/internal/format/cursor"
)

// In 64-bit DWARF 5, clang's indexed address and 4-byte length are too short
// for the offset of a range list. They can hold an index, but only in a unit
// with DW_AT_rnglists_base. Units that lack it get it first of all.

// growthSize is the size of that attribute.
const growthSize = 8

// growRoots returns where each unit that needs the attribute is to get it, and gives those units abbreviations that have it.
func (rw *rewriter) growRoots(units []*unit) (insertAt map[*unit]uint64, err error) {
	if !slices.ContainsFunc(units, mayNeedGrowth) {
		return nil, nil
	}
	rw.old[".debug_abbrev"] = slices.Clip(rw.old[".debug_abbrev"])
	insertAt = map[*unit]uint64{}
	for _, j := range groupUnits(units) {
		if err := rw.growJob(j, insertAt); err != nil {
			return nil, err
		}
	}
	return insertAt, nil
}

// appendGrown appends a unit with room for the attribute at an offset.
func appendGrown(data, unit []byte, at uint64) []byte {
	length := unit[4:]
	le.PutUint64(length, le.Uint64(length)+growthSize)
	data = append(data, unit[:at]...)
	data = append(data, make([]byte, growthSize)...)
	return append(data, unit[at:]...)
}

func mayNeedGrowth(u *unit) bool {
	return u.version == 5 && u.offsetSize == 8 && (u.kind == unitCompile || u.kind == unitSkeleton)
}

// growJob finds the units that must grow among those with one table of abbreviations, and gives them a table with the attribute.
func (rw *rewriter) growJob(j *job, insertAt map[*unit]uint64) error {
	t, err := j.readRoots(rw.old)
	if err != nil {
		return err
	}
	grows := map[uint64]bool{} // by the root's code
	for i, u := range j.units {
		c := u.entries
		if r := &j.roots[i]; mayNeedGrowth(u) && r.low.form.isAddressIndex() && !r.rangesBase.present() {
			grows[c.ULEB()] = true
			insertAt[u] = c.Offset()
		}
	}
	if len(grows) == 0 {
		return nil
	}
	table := rw.old[".debug_abbrev"]
	for _, u := range j.units {
		if err := u.abbrevs.set(uint64(len(table))); err != nil {
			return err
		}
	}
	for _, a := range t.all {
		if grows[a.code] {
			a.attributes = slices.Concat([]attribute{{name: dwarf.AttrRnglistsBase, form: formSecOffset}}, a.attributes)
		}
		table = a.appendTo(table)
	}
	rw.old[".debug_abbrev"] = append(table, 0)
	return nil
}

// shiftReference updates a field that names an entry.
func (p *patcher) shiftReference(c *cursor.Cursor, f field) {
	switch {
	case p.isSplit || c.Err() != nil:
	case f.form == formRefAddr:
		check(c, f.set(p.moved.shift(f.value)))
	case p.isGrown && f.value != 0: // 0 is the generic type
		check(c, f.set(f.value+growthSize))
	}
}
