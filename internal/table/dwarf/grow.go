package dwarf

import (
	"debug/dwarf"
	"slices"

	"github.com/gobolt/gobolt/internal/format/cursor"
)

// In 64-bit DWARF 5, clang's indexed address and 4-byte length are too short
// for the offset of a range list. They can hold an index, but only in a unit
// with DW_AT_rnglists_base. Units that lack it get it first of all, which is
// the one case in which entries move, and references to them change.

// growthSize is the size of that attribute.
const growthSize = 8

// growth is the old offsets of the units that grew, in order.
type growth []uint64

// shift returns the new offset of a unit, or of an entry other than a root.
func (g growth) shift(old uint64) uint64 {
	before, _ := slices.BinarySearch(g, old)
	return old + growthSize*uint64(before)
}

// staleIndexes are the optional sections that would name the old offsets.
var staleIndexes = [...]string{".debug_names", ".gdb_index", ".debug_pubnames", ".debug_pubtypes", ".debug_gnu_pubnames", ".debug_gnu_pubtypes"}

// growRoots rebuilds .debug_info with the attribute in each unit that needs it, and marks those in grown by their new offsets.
func (rw *rewriter) growRoots() error {
	old := rw.own(".debug_info")
	units, err := readUnits(".debug_info", old)
	if err != nil || !slices.ContainsFunc(units, mayNeedGrowth) {
		return err
	}
	rw.old[".debug_abbrev"] = slices.Clip(rw.old[".debug_abbrev"])
	insertAt := map[*unit]uint64{}
	for _, j := range groupUnits(units) {
		if err := rw.growJob(j, insertAt); err != nil {
			return err
		}
	}
	if len(insertAt) == 0 {
		return nil
	}
	data := make([]byte, 0, len(old)+growthSize*len(insertAt))
	var copied uint64
	rw.grown = map[uint64]bool{}
	for _, u := range units {
		if at, grows := insertAt[u]; grows {
			length := old[u.offset+4:]
			le.PutUint64(length, le.Uint64(length)+growthSize)
			rw.grown[rw.growth.shift(u.offset)] = true
			rw.growth = append(rw.growth, u.offset)
			data = append(append(data, old[copied:at]...), make([]byte, growthSize)...)
			copied = at
		}
	}
	rw.changed[".debug_info"] = append(data, old[copied:]...)
	for _, name := range staleIndexes {
		rw.old[name], rw.changed[name] = nil, nil
	}
	return nil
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
		table = append(cursor.AppendULEB(cursor.AppendULEB(table, a.code), uint64(a.tag)), a.hasChildren)
		if grows[a.code] {
			table = attribute{name: dwarf.AttrRnglistsBase, form: formSecOffset}.appendTo(table)
		}
		for _, at := range a.attributes {
			table = at.appendTo(table)
		}
		table = append(table, 0, 0)
	}
	rw.old[".debug_abbrev"] = append(table, 0)
	return nil
}

// shiftReference updates a field that names an entry.
func (p *patcher) shiftReference(c *cursor.Cursor, f field) {
	switch {
	case p.isSplit || c.Err() != nil:
	case f.form == formRefAddr:
		check(c, f.set(p.growth.shift(f.value)))
	case p.isGrown && f.value != 0: // 0 is the generic type
		check(c, f.set(f.value+growthSize))
	}
}
