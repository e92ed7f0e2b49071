package dwarf

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/gobolt/gobolt/internal/format/cursor"
	"github.com/gobolt/gobolt/internal/parallel"
)

// The units of Go's compiler are rebuilt, not patched. Their entries have no
// room for a range list from version 5 on, and Delve needs entries that the
// input lacks (gounits_cold.go). An entry whose code lies together gets a low and
// a high address, which is all that many readers of Go's DWARF know. Addresses
// are written in full, so the units no longer use .debug_addr.

// goUnit is a rebuilt unit. Its job holds its lists and scopes.
type goUnit struct {
	job
	old   *unit
	root  root
	table *goTable

	data []byte
	// shifts lead from the input's offsets to those in data.
	shifts shifts
	// These are places in data. References still hold the input's offsets, and the lists' count from the unit's first.
	references, ranges, locations []uint32
	lines                         uint32 // 0 if there is no line table
	// listsStart is where the unit's first range and location list are in the job's chunks.
	listsStart [len(chunkNames)]uint64
}

// rebuildGoUnits returns Go's units, in order. The first holds the abbreviations of all.
func (rw *rewriter) rebuildGoUnits(units []*unit) ([]*goUnit, error) {
	all, err := rw.findGoUnits(units)
	if err != nil || len(all) == 0 {
		return nil, err
	}
	abbrevs := &all[0].chunks[abbrevChunk]
	placed := map[*goTable]bool{}
	for _, g := range all {
		if !placed[g.table] {
			placed[g.table] = true
			g.table.offset = uint64(len(abbrevs.data))
			abbrevs.data = append(abbrevs.data, g.table.encoded...)
		}
	}
	return all, parallel.EachWith(rw.pool, len(all), func(b *rebuilder, i int) error { return b.rebuild(rw, all[i]) })
}

func (rw *rewriter) findGoUnits(units []*unit) ([]*goUnit, error) {
	// This spares other programs the reading of all their roots.
	if !bytes.Contains(rw.old[".debug_abbrev"], cursor.AppendULEB(nil, uint64(attrGoPackageName))) {
		return nil, nil
	}
	var all []*goUnit
	for _, j := range groupUnits(units) {
		t, err := j.readRoots(rw.old)
		if err != nil {
			return nil, err
		}
		tables := map[encoding]*goTable{}
		for i, u := range j.units {
			if !j.roots[i].isGo || u.kind != unitCompile || u.version < 4 || u.offsetSize != 4 {
				continue
			}
			if tables[u.encoding] == nil {
				tables[u.encoding] = newGoTable(t, u.encoding)
			}
			all = append(all, &goUnit{old: u, root: j.roots[i], table: tables[u.encoding]})
		}
	}
	slices.SortFunc(all, func(a, b *goUnit) int { return cmp.Compare(a.old.offset, b.old.offset) })
	return all, nil
}

// link fills in all that the unit says of other places, once it lies at data.
// before has the size of each section before the unit's own chunk.
func (g *goUnit) link(data []byte, moved shifts, before [len(chunkNames)]uint64) error {
	var highest uint64
	update := func(places []uint32, change func(uint64) uint64) {
		for _, at := range places {
			value := change(uint64(le.Uint32(data[at:])))
			le.PutUint32(data[at:], uint32(value))
			highest = max(highest, value)
		}
	}
	ranges, locations := listChunks(g.old.encoding)
	update(g.references, moved.shift)
	update(g.ranges, func(list uint64) uint64 { return before[ranges] + g.listsStart[ranges] + list })
	update(g.locations, func(list uint64) uint64 { return before[locations] + g.listsStart[locations] + list })
	if highest > math.MaxUint32 {
		return errors.New("it outgrows 32-bit DWARF")
	}
	g.roots = make([]root, 1)
	if g.lines != 0 {
		g.roots[0] = root{isGo: true, lines: field{bytes: data[g.lines:][:4], value: g.root.lines.value, form: formSecOffset}}
	}
	return nil
}

// linkGoUnits links each unit, which lies in .debug_info at its new offset. Their chunks are to come first in the sections.
func (rw *rewriter) linkGoUnits(all []*goUnit) error {
	before := make([][len(chunkNames)]uint64, len(all)+1)
	for i, g := range all {
		for which, c := range g.chunks {
			before[i+1][which] = before[i][which] + uint64(len(c.data))
		}
	}
	info := rw.changed[".debug_info"]
	err := parallel.EachWith(rw.pool, len(all), func(_ *struct{}, i int) error {
		return all[i].link(info[rw.moved.shift(all[i].old.offset):], rw.moved, before[i])
	})
	for _, g := range all {
		j := g.job // a copy, so that the rest can be freed
		rw.rebuilt = append(rw.rebuilt, &j)
		rw.isRebuilt[rw.moved.shift(g.old.offset)] = true
	}
	return err
}
