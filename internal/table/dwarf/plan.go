package dwarf

import (
	"debug/dwarf"

	"github.com/gobolt/gobolt/internal/format/cursor"
)

// Entries keep their sizes, so that no reference to one changes. Code that
// moves may end up scattered, so DW_AT_low_pc and DW_AT_high_pc give way to
// DW_AT_ranges: the abbreviation is changed to read the same bytes as a
// reference to a range list, and the rest of them as filler.

// style is all that decides how a unit's abbreviations change.
type style struct {
	encoding
	moves         bool // some of the unit's code does
	indexesRanges bool // DW_FORM_rnglistx can be used
	shifts        bool // some entries have moved
}

// role is what is done with an attribute.
type role uint8

const (
	roleNone role = iota
	roleLow
	roleHigh
	roleEntry
	roleEntryOffset
	roleReturn
	roleInstruction
	rolePointer
	roleRanges
	roleLocations
	roleExpression
	roleReference
)

// step passes over some bytes, and then reads an attribute, unless its form is 0.
type step struct {
	skip uint32
	form form
	role role
}

// rangesSlot is the attribute whose bytes take DW_AT_ranges.
type rangesSlot uint8

const (
	slotNone rangesSlot = iota
	slotLow
	slotHigh
)

// recipe is how the entries of one abbreviation are patched.
type recipe struct {
	steps []step
	// hasPair says that there are both a low and a high address.
	hasPair bool
	slot    rangesSlot
	// keepsLow says that the low address is still an address once there is a range list.
	keepsLow bool
	isRoot   bool
}

// plan is a table's recipes, and the table as the patched entries need it.
type plan struct {
	recipes []recipe
	table   []byte
}

func (t *abbreviations) planFor(s style) *plan {
	if p := t.plans[s]; p != nil {
		return p
	}
	p := &plan{recipes: make([]recipe, len(t.all))}
	steps := make([]step, 0, 3*len(t.all))
	for i := range t.all {
		a, r, first := &t.all[i], &p.recipes[i], len(steps)
		s.choose(a, r)
		p.table = append(cursor.AppendULEB(cursor.AppendULEB(p.table, a.code), uint64(a.tag)), a.hasChildren)
		var skip uint32
		for _, at := range a.attributes {
			p.table = s.appendChanged(p.table, a, r, at)
			if role, size := s.roleOf(a, r, at), s.sizeOf(at.form); role == roleNone && size != variableSize {
				skip += uint32(size)
			} else {
				steps = append(steps, step{skip, at.form, role})
				skip = 0
			}
		}
		if skip > 0 {
			steps = append(steps, step{skip: skip})
		}
		r.steps = steps[first:]
		p.table = append(p.table, 0, 0)
	}
	p.table = append(p.table, 0)
	t.plans[s] = p
	return p
}

// rangesField returns the form and size of a new DW_AT_ranges.
func (s style) rangesField() (form, int) {
	switch {
	case s.indexesRanges:
		return formRnglistx, 4
	case s.version >= 4:
		return formSecOffset, s.offsetSize
	}
	return dataForm(s.offsetSize), s.offsetSize
}

func dataForm(size int) form {
	if size == 8 {
		return formData8
	}
	return formData4
}

func (s style) choose(a *abbreviation, r *recipe) {
	low, high := a.formOf(dwarf.AttrLowpc), a.formOf(dwarf.AttrHighpc)
	r.isRoot, r.hasPair = a.isRoot(), low.isAddress() && high != 0
	if !r.hasPair || !s.moves {
		return
	}
	switch _, size := s.rangesField(); {
	case s.sizeOf(high) == size || s.sizeOf(high) == 8:
		r.slot = slotHigh
		r.keepsLow = r.isRoot || a.tag == dwarf.TagSubprogram && low == formAddr && a.formOf(dwarf.AttrEntrypc) == 0
	case low == formAddr:
		r.slot = slotLow
	}
}

func (s style) appendChanged(table []byte, a *abbreviation, r *recipe, at attribute) []byte {
	isLow, isHigh := at.name == dwarf.AttrLowpc, at.name == dwarf.AttrHighpc
	switch {
	case at.name == attrGNULocviews && s.isOffset(at.form):
		// Views number the line table's rows at one address, and no debugger needs them.
		at = attribute{name: attrFiller, form: dataForm(s.sizeOf(at.form))}
	case isLow && r.slot == slotLow, isHigh && r.slot == slotHigh:
		f, size := s.rangesField()
		table = attribute{name: dwarf.AttrRanges, form: f}.appendTo(table)
		if s.sizeOf(at.form) == size {
			return table
		}
		at = attribute{name: attrFiller + 1, form: formData4}
	case isLow && r.keepsLow:
		if !a.isRoot() {
			at.name = dwarf.AttrEntrypc
		}
	case (isLow || isHigh) && r.slot != slotNone:
		at.name = attrFiller + 2
		switch at.form {
		case formAddr:
			at.form = formData8
		case formAddrx, formGNUAddrIndex:
			at.form = formUdata
		}
	}
	return at.appendTo(table)
}

func (s style) roleOf(a *abbreviation, r *recipe, at attribute) role {
	switch {
	case r.hasPair && at.name == dwarf.AttrLowpc:
		return roleLow
	case r.hasPair && at.name == dwarf.AttrHighpc:
		return roleHigh
	case at.form.isAddress() && at.name != attrGoRuntimeType:
		return addressRole(a.tag, at.name)
	case s.shifts && at.form.isReference():
		return roleReference
	case at.form == formExprloc:
		return roleExpression
	case at.form == formLoclistx:
		return roleLocations
	case at.form == formRnglistx:
		return roleRanges
	}
	switch at.name {
	case dwarf.AttrEntrypc:
		return roleEntryOffset
	case dwarf.AttrRanges, dwarf.AttrStartScope:
		if at.form == formSecOffset || at.name == dwarf.AttrRanges && s.isOffset(at.form) {
			return roleRanges
		}
	case dwarf.AttrDataMemberLoc:
		if at.form == formSecOffset {
			return roleLocations
		}
	case dwarf.AttrLocation, dwarf.AttrStringLength, dwarf.AttrReturnAddr, dwarf.AttrFrameBase, dwarf.AttrSegment,
		dwarf.AttrStaticLink, dwarf.AttrUseLocation, dwarf.AttrVtableElemLoc:
		if s.isOffset(at.form) {
			return roleLocations
		} else if at.form.isBlock() {
			return roleExpression
		}
	}
	if attrGNUCallValue <= at.name && at.name <= attrGNUCallTargetClobb && at.form.isBlock() {
		return roleExpression
	}
	return roleNone
}

func addressRole(tag dwarf.Tag, name dwarf.Attr) role {
	switch {
	case name == dwarf.AttrCallReturnPC, name == dwarf.AttrLowpc && (tag == tagGNUCallSite || tag == dwarf.TagCallSite):
		return roleReturn
	case name == dwarf.AttrCallPC:
		return roleInstruction
	case name == dwarf.AttrLowpc, name == dwarf.AttrEntrypc:
		return roleEntry
	}
	return rolePointer
}
