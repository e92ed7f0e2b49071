package dwarf

import (
	"cmp"
	"debug/dwarf"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/format/cursor"
	"github.com/gobolt/gobolt/internal/table"
)

// gdb takes a split function as one entry with a range list. Delve takes only
// the first range for the function, and would know nothing of the rest. So each
// further part also gets a function of its own, NAME.cold, with copies of the
// variables, scopes and inlined calls that it has code of. These functions lie
// within an entry of a private tag, which Delve looks into and gdb passes over.

// splitFunction is what the entries for a function's cold parts are made from.
type splitFunction struct {
	parts     []*addrmap.Fragment
	children  cursor.Cursor
	frameBase []byte
	isWrapper bool
}

func (t *goTable) defineColdParts() {
	const hasChildren = 1
	// Symbolizers prefer the linkage name, which is that of the whole function.
	function := []attribute{{name: dwarf.AttrName, form: formString}, {name: dwarf.AttrLinkageName, form: formString}}
	function = slices.Concat(function, t.pair(), []attribute{{name: dwarf.AttrFrameBase, form: formBlock}})
	t.coldPartsCode = t.define(tagColdParts, hasChildren)
	t.coldFunctionCode = t.define(dwarf.TagSubprogram, hasChildren, function...)
	t.coldWrapperCode = t.define(dwarf.TagSubprogram, hasChildren, append(function, attribute{name: dwarf.AttrTrampoline, form: formFlagPresent})...)
	t.bareBlockCode = t.define(dwarf.TagLexDwarfBlock, hasChildren)
}

// enterFunction gives the function that was read last one range for each of its fragments. It returns nil unless that is split.
func (b *rebuilder) enterFunction(c *cursor.Cursor, a *abbreviation) *splitFunction {
	var cold []*addrmap.Fragment
	whole := b.code[:0]
	b.keepsOrder = true
	for _, r := range b.code {
		f := b.mover.FragmentAt(r.Start)
		if f != nil && !f.Whole {
			r = f.OutRange
			b.keepsOrder = false
		}
		if slices.Contains(whole, r) {
			continue
		}
		whole = append(whole, r)
		if f != nil && f.Index > 0 {
			cold = append(cold, f)
		}
	}
	b.code = whole
	b.pairBase = 0
	if len(whole) > 0 {
		b.pairBase = slices.MinFunc(whole, func(x, y addr.OutRange) int { return cmp.Compare(x.Start, y.Start) }).Start
	}
	if len(cold) == 0 {
		return nil
	}
	trampoline := b.valueOf(a, dwarf.AttrTrampoline)
	split := &splitFunction{parts: cold, isWrapper: trampoline.value != 0 || trampoline.form == formFlagPresent}
	if base := b.valueOf(a, dwarf.AttrFrameBase); base.form.isBlock() || base.form == formExprloc {
		split.frameBase = base.bytes
	}
	if a.hasChildren != 0 {
		split.children = *c
	}
	return split
}

// writeColdParts makes c fail if the function's children cannot be read again.
func (b *rebuilder) writeColdParts(c *cursor.Cursor, split *splitFunction) {
	t := b.unit.table
	code := t.coldFunctionCode
	if split.isWrapper {
		code = t.coldWrapperCode
	}
	b.data = cursor.AppendULEB(b.data, t.coldPartsCode)
	for _, part := range split.parts {
		name := b.nameOf(part.Owner)
		b.data = cursor.AppendULEB(b.data, code)
		b.data = append(b.data, name+table.FragmentSuffix(part)+"\x00"+name+"\x00"...)
		b.writePair(part.OutRange)
		b.data = append(cursor.AppendULEB(b.data, uint64(len(split.frameBase))), split.frameBase...)

		b.within, b.pairBase = part.OutRange, part.Start
		children := split.children
		b.copyChildren(&children, b.copyCold)
		check(c, children.Err())
	}
	b.within = addr.OutRange{}
	b.data = append(b.data, 0)
}

// copyCold is copyEntry for the copy in a cold part.
func (b *rebuilder) copyCold(c *cursor.Cursor) bool {
	a, s := b.read(c)
	if a == nil {
		return false
	}
	b.findCode(c, a, s)
	b.code = b.clip(b.code)
	if s.coversCode() && len(b.code) == 0 {
		b.skipChildren(c, a)
		return true
	}
	// A breakpoint on an inlined function goes to the start of each call that is not within a block. The copy is no start.
	const functionDepth = 2 // below the root and the function
	isHidden := a.tag == dwarf.TagInlinedSubroutine && b.depth == functionDepth
	if isHidden {
		b.data = cursor.AppendULEB(b.data, b.unit.table.bareBlockCode)
	}
	b.write(c, a, s)
	if a.hasChildren != 0 {
		b.copyChildren(c, b.copyCold)
	}
	if isHidden {
		b.data = append(b.data, 0)
	}
	return true
}
