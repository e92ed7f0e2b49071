package dwarf

import (
	"debug/dwarf"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/cursor"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
)

// KeepStatements makes the jumps and nops that start a statement survive, so
// that a breakpoint on a "break" has a place. As that costs time, it does so
// only in units that were compiled without optimization, unless everywhere is
// set.
func KeepStatements(pool parallel.Pool, p *program.Draft, everywhere bool) error {
	s := contents{}
	load := func(name string) (err error) {
		s[name], err = readSection(p.File, inputSection(p.File, name))
		return err
	}
	var tables []uint64
	var err error
	if !everywhere {
		tables, err = unoptimizedTables(s, load)
		if err != nil || len(tables) == 0 {
			return err
		}
	}
	if err := load(".debug_line"); err != nil {
		return err
	}
	if everywhere {
		tables, err = lineTableStarts(s[".debug_line"])
		if err != nil {
			return err
		}
		tables = tables[:len(tables)-1]
	}
	found := make([][]addr.In, len(tables))
	err = parallel.EachWith(pool, len(tables), func(t *lineTable, i int) error {
		err := t.read(s[".debug_line"], tables[i])
		found[i] = t.bareStatements(p.Program)
		return err
	})
	all := slices.Concat(found...)
	slices.Sort(all)
	for _, a := range all {
		frag := p.FragmentAt(a)
		if i, has := slices.BinarySearch(frag.Statements, a); !has {
			frag.Statements = slices.Insert(frag.Statements, i, a)
		}
	}
	return err
}

// bareStatements returns the statements whose first instruction a new layout could do without.
func (t *lineTable) bareStatements(p *program.Program) (places []addr.In) {
	var inst isa.Inst
	for _, s := range t.sequences {
		if len(fragmentsOf(p, s)) == 0 {
			continue
		}
		for _, row := range t.rows[s.first:s.end] {
			if row.flags&rowIsStmt == 0 || row.line == 0 {
				continue
			}
			if frag := p.FragmentAt(row.at); frag != nil && row.at < frag.End {
				p.Arch.Decode(frag.Bytes(row.at), row.at, &inst)
				if inst.Flow == isa.Jump || inst.Flow == isa.Nop {
					places = append(places, row.at)
				}
			}
		}
	}
	return places
}

// unoptimizedTables returns the offsets of the line tables of unoptimized units.
func unoptimizedTables(s contents, load func(name string) error) (tables []uint64, err error) {
	if err := load(".debug_abbrev"); err != nil {
		return nil, err
	}
	if !mayHaveUnoptimized(s.at(".debug_abbrev", 0)) {
		return nil, nil
	}
	if err := load(".debug_info"); err != nil {
		return nil, err
	}
	units, err := readUnits(".debug_info", s[".debug_info"])
	if err != nil {
		return nil, err
	}
	for _, j := range groupUnits(units) {
		t, err := j.readRoots(s)
		if err != nil {
			return nil, err
		}
		if !t.lookUnoptimized(j.units[0].encoding) {
			continue
		}
		for _, r := range j.roots {
			if r.lines.present() {
				tables = append(tables, r.lines.value)
			}
		}
	}
	slices.Sort(tables)
	return slices.Compact(tables), nil
}

// mayHaveUnoptimized goes by the abbreviations alone, which saves unpacking the entries.
func mayHaveUnoptimized(c cursor.Cursor) bool {
	for c.More() {
		t, err := readAbbreviations(&c)
		if err != nil || t.lookUnoptimized(encoding{version: 5}) {
			return true
		}
	}
	return false
}

// lookUnoptimized reports whether there are variables, each has one place for
// all its life, and nothing is inlined. Few compilers record their flags.
func (t *abbreviations) lookUnoptimized(e encoding) (hasVariables bool) {
	for i := range t.all {
		switch a := &t.all[i]; a.tag {
		case dwarf.TagCallSite, tagGNUCallSite, dwarf.TagInlinedSubroutine:
			return false
		case dwarf.TagVariable, dwarf.TagFormalParameter:
			location := a.formOf(dwarf.AttrLocation)
			if e.isOffset(location) || location == formLoclistx {
				return false
			}
			hasVariables = hasVariables || location != 0 && a.formOf(dwarf.AttrType) != 0
		}
	}
	return hasVariables
}
