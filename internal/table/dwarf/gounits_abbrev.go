package dwarf

import (
	"debug/dwarf"
	"slices"
)

// goTable is a table of abbreviations, and the one that rebuilt units use instead.
type goTable struct {
	*abbreviations
	encoding
	shapes []shape // by position
	// These are the codes of the entries for cold parts.
	coldPartsCode, coldFunctionCode, coldWrapperCode, bareBlockCode uint64

	encoded  []byte
	lastCode uint64
	offset   uint64 // in the new .debug_abbrev
}

// shape is how the entries of one abbreviation are rebuilt.
type shape struct {
	// code is the new one. If the entry covers code, it has a low and a high address, and scatteredCode a range list.
	code, scatteredCode uint64
	actions             []action // by attribute
}

func (s *shape) coversCode() bool { return s.scatteredCode != 0 }

// action is what becomes of an attribute in a rebuilt entry.
type action uint8

const (
	actionCopy action = iota
	actionDrop
	// actionExtent writes where the entry's code is, in place of the first attribute that said so.
	actionExtent
	actionAddress
	actionReference
	actionLocations
	actionLines
)

func newGoTable(old *abbreviations, e encoding) *goTable {
	t := &goTable{abbreviations: old, encoding: e, shapes: make([]shape, len(old.all))}
	for i := range old.all {
		a, s := &old.all[i], &t.shapes[i]
		s.actions = t.actionsFor(a)
		s.code = t.define(a.tag, a.hasChildren, changedAttributes(a, s.actions, t.pair())...)
		if slices.Contains(s.actions, actionExtent) {
			extent := []attribute{{name: dwarf.AttrRanges, form: formSecOffset}}
			if a.isRoot() {
				extent = slices.Insert(extent, 0, attribute{name: dwarf.AttrLowpc, form: formAddr})
			}
			s.scatteredCode = t.define(a.tag, a.hasChildren, changedAttributes(a, s.actions, extent)...)
		}
	}
	t.defineColdParts()
	t.encoded = append(t.encoded, 0)
	return t
}

// pair has the forms that Go's compiler gives a function in the same version.
func (t *goTable) pair() []attribute {
	high := formAddr
	if t.version >= 5 {
		high = formUdata
	}
	return []attribute{{name: dwarf.AttrLowpc, form: formAddr}, {name: dwarf.AttrHighpc, form: high}}
}

func (t *goTable) define(tag dwarf.Tag, hasChildren uint8, attributes ...attribute) (code uint64) {
	t.lastCode++
	a := abbreviation{t.lastCode, tag, hasChildren, attributes}
	t.encoded = a.appendTo(t.encoded)
	return a.code
}

func (t *goTable) actionsFor(a *abbreviation) []action {
	coversCode := a.formOf(dwarf.AttrRanges) != 0 || a.formOf(dwarf.AttrLowpc).isAddress() && a.formOf(dwarf.AttrHighpc) != 0
	actions := make([]action, len(a.attributes))
	for i, at := range a.attributes {
		isExtent := coversCode && (at.name == dwarf.AttrLowpc || at.name == dwarf.AttrHighpc || at.name == dwarf.AttrRanges)
		switch {
		case isExtent && !slices.Contains(actions, actionExtent):
			actions[i] = actionExtent
		case isExtent, at.name == dwarf.AttrSibling, at.name == dwarf.AttrAddrBase, at.name == dwarf.AttrRnglistsBase, at.name == dwarf.AttrLoclistsBase:
			actions[i] = actionDrop
		case at.form.isAddress() && at.name != attrGoRuntimeType:
			actions[i] = actionAddress
		case at.form.isReference():
			actions[i] = actionReference
		case at.name == dwarf.AttrStmtList && at.form == formSecOffset:
			actions[i] = actionLines
		case at.form == formLoclistx, at.form == formSecOffset && (at.name == dwarf.AttrLocation || at.name == dwarf.AttrFrameBase):
			actions[i] = actionLocations
		}
	}
	return actions
}

func changedAttributes(a *abbreviation, actions []action, extent []attribute) (attributes []attribute) {
	for i, at := range a.attributes {
		switch actions[i] {
		case actionDrop:
			continue
		case actionExtent:
			attributes = append(attributes, extent...)
			continue
		case actionAddress:
			at.form = formAddr
		case actionReference:
			at.form = formRefAddr // as Go writes them; dwz makes shorter ones
		case actionLocations:
			at.form = formSecOffset
		}
		attributes = append(attributes, at)
	}
	return attributes
}
