package dwarf

import (
	"debug/dwarf"
	"math"
	"slices"

	"github.com/gobolt/gobolt/internal/format/cursor"
)

// abbreviation is the layout that some entries share.
type abbreviation struct {
	code        uint64
	tag         dwarf.Tag
	hasChildren uint8
	attributes  []attribute
}

type attribute struct {
	name     dwarf.Attr
	form     form
	implicit int64
}

func (a *abbreviation) formOf(name dwarf.Attr) form {
	for _, at := range a.attributes {
		if at.name == name {
			return at.form
		}
	}
	return 0
}

func (a *abbreviation) isRoot() bool {
	return a.tag == dwarf.TagCompileUnit || a.tag == dwarf.TagSkeletonUnit || a.tag == dwarf.TagPartialUnit
}

// abbreviations is one table of .debug_abbrev.
type abbreviations struct {
	all    []abbreviation
	sparse map[uint64]int // the codes that are not their position plus one
	plans  map[style]*plan
}

func readAbbreviations(c *cursor.Cursor) (*abbreviations, error) {
	t := &abbreviations{sparse: map[uint64]int{}, plans: map[style]*plan{}}
	attributes := make([]attribute, 0, 256)
	for code := c.ULEB(); code != 0; code = c.ULEB() {
		a, first := abbreviation{code: code, tag: dwarf.Tag(c.ULEB()), hasChildren: c.U8()}, len(attributes)
		for {
			name, f := c.ULEB(), c.ULEB()
			if name == 0 && f == 0 {
				break
			}
			if name > math.MaxUint16 || f > math.MaxUint16 {
				c.Failf("unsupported attribute %#x of form %#x", name, f)
			}
			at := attribute{name: dwarf.Attr(name), form: form(f)}
			if at.form == formImplicitConst {
				at.implicit = c.SLEB()
			}
			attributes = append(attributes, at)
		}
		a.attributes = slices.Clip(attributes[first:])
		if code != uint64(len(t.all))+1 {
			t.sparse[code] = len(t.all)
		}
		t.all = append(t.all, a)
	}
	return t, c.Err()
}

// find returns the position of a code's abbreviation. If there is none, c fails.
func (t *abbreviations) find(c *cursor.Cursor, code uint64) (int, bool) {
	if code-1 < uint64(len(t.all)) && t.all[code-1].code == code {
		return int(code - 1), true
	}
	i, found := t.sparse[code]
	if !found {
		c.Failf("abbreviation %d is not defined", code)
	}
	return i, found
}

func (a *abbreviation) appendTo(data []byte) []byte {
	data = append(cursor.AppendULEB(cursor.AppendULEB(data, a.code), uint64(a.tag)), a.hasChildren)
	for _, at := range a.attributes {
		data = at.appendTo(data)
	}
	return append(data, 0, 0)
}

func (at attribute) appendTo(data []byte) []byte {
	data = cursor.AppendULEB(cursor.AppendULEB(data, uint64(at.name)), uint64(at.form))
	if at.form == formImplicitConst {
		data = cursor.AppendSLEB(data, at.implicit)
	}
	return data
}
