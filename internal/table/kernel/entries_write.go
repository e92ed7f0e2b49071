package kernel

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table"
)

// Write implements table.Table.
func (t *entryTable) Write(out *table.Output) error {
	data, order := out.Old(t.Start)[:len(t.data)], t.order(out.Map)
	for slot := range t.slots() {
		i := slot
		if order != nil {
			i = order[slot]
		}
		e, offset := t.entry(i), slot*t.layout.size
		copy(data[offset:], e.bytes)
		if t.isPadding(e.bytes) {
			continue
		}
		for j, field := range t.layout.fields {
			if (field.role == namesSite || field.role == namesByte) && !t.survives(out, e, e.address(j)) {
				return fmt.Errorf("internal error: %s: the code at %s is not as the kernel expects it", t.name, out.Program.Describe(e.address(j)))
			}
			value := int64(e.moved(out.Map, j))
			if field.form.Relative() {
				value -= int64(t.Start) + int64(offset+field.offset)
			}
			if !field.form.Put(data[offset+field.offset:], value) {
				return fmt.Errorf("%s: %s is now out of the table's reach", t.name, out.Program.Describe(e.address(j)))
			}
		}
	}
	if t.sorted || t.hasStaleRelocs(out.Program) {
		out.Relocate(t.Unmoved(), t.fieldsIn(data))
	}
	return nil
}

// order returns the input's entry for each place in a sorted table, and nil for any other table.
func (t *entryTable) order(m *addrmap.Map) []int {
	if !t.sorted {
		return nil
	}
	order, keys := make([]int, t.slots()), make([]addr.Out, t.slots())
	for i := range order {
		order[i], keys[i] = i, t.entry(i).moved(m, 0)
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(keys[a], keys[b]), cmp.Compare(a, b)) })
	return order
}

// moved returns what a field must name in the output.
func (e entry) moved(m *addrmap.Map, field int) addr.Out {
	switch a := e.address(field); e.layout.fields[field].role {
	case namesData:
		return a.Unmoved()
	case namesSite, namesByte:
		return m.Exact(a)
	default:
		return m.Entry(a)
	}
}

// survives reports whether a site is still what the kernel takes it for.
func (t *entryTable) survives(out *table.Output, e entry, site addr.In) bool {
	if t.verify != nil {
		return t.verify(out, e)
	}
	span, moved := out.Map.SpanAt(site)
	return !moved || span.Kind == addrmap.Copied
}

// hasStaleRelocs reports whether the table was changed after the link.
func (t *entryTable) hasStaleRelocs(p *program.Program) bool {
	for _, r := range input.RelocsIn(p.Relocs(p.File.SectionAt(t.Start)), t.Range) {
		form := p.Arch.Reloc(r.Type()).Field
		bytes := p.File.BytesAt(r.At, form.Size())
		if form == isa.NoField || bytes == nil {
			continue
		}
		if form.Address(bytes, r.At) != p.File.Symbols.All[r.Symbol()].Value+addr.In(r.Addend) {
			return true
		}
	}
	return false
}

// fieldsIn lists the fields of the written table that name something.
func (t *entryTable) fieldsIn(data []byte) table.Fields {
	return func(yield func(addr.Out, isa.Field) bool) {
		for offset := 0; offset < len(data); offset += t.layout.size {
			for _, f := range t.layout.fields {
				if f.form.Get(data[offset+f.offset:]) != 0 && !yield(t.Start.Unmoved()+addr.Out(offset+f.offset), f.form) {
					return
				}
			}
		}
	}
}
