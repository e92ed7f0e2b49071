package kernel

import (
	"bytes"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/table"
)

// keyFlags are the low bits of a key's address, which the kernel uses as flags.
const keyFlags = 3

// List implements table.Lister.
func (t *entryTable) List() table.Listing {
	count := 0
	for range t.entries {
		count++
	}
	return table.Listing{Name: t.name, Layout: t.layout.String(), At: t.Start, Count: count, Entries: func(yield func([]table.Cell) bool) {
		var cells []table.Cell
		for _, e := range t.entries {
			cells = cells[:0]
			for i, f := range t.layout.fields {
				switch a := e.address(i); f.name {
				case "key":
					cells = append(cells, table.Place(f.name, a&^keyFlags), table.Number("flags", int64(a&keyFlags)))
				case "name", "namespace":
					cells = append(cells, table.Text(f.name, t.stringAt(a)))
				default:
					cells = append(cells, table.Place(f.name, a))
				}
			}
			for _, n := range t.layout.numbers {
				cells = append(cells, table.Number(n.name, int64(e.number(n.name))))
			}
			if !yield(cells) {
				return
			}
		}
	}}
}

func (t *entryTable) stringAt(a addr.In) string {
	const longestName = 512
	s := t.file.SectionAt(a)
	if s == nil {
		return ""
	}
	text, _, _ := bytes.Cut(s.From(a)[:min(s.End-a, longestName)], []byte{0})
	return string(text)
}

// List implements table.Lister.
func (t *orcTable) List() table.Listing {
	if t.places == nil {
		return table.Listing{}
	}
	layout := "rel32 place; 6 bytes with a 3-bit type"
	if t.layout == orcTwoBitType {
		layout = "rel32 place; 6 bytes with a 2-bit type"
	}
	rows, _ := t.stored() // Open has read them
	if IsModule(t.kernel.file) {
		rows = slices.Compact(rows) // the others are the room of its linked form
	}
	return table.Listing{Name: "ORC", Layout: layout, At: t.places.Start, Count: len(rows), Entries: func(yield func([]table.Cell) bool) {
		var cells []table.Cell
		for _, row := range rows {
			r := row.rule
			cells = append(cells[:0], table.Place("place", row.at), table.Text("type", t.layout.kind(r)),
				table.Number("sp_reg", int64(r.spBase())), table.Number("sp_offset", int64(r.spOffset)),
				table.Number("bp_reg", int64(r.registers>>4)), table.Number("bp_offset", int64(r.bpOffset)), table.Number("flags", int64(r.flags)))
			if !yield(cells) {
				return
			}
		}
	}}
}

// List implements table.Lister.
func (t *kallsyms) List() table.Listing {
	layout := "32-bit offsets from a base"
	if t.signed {
		layout += ", absolute per-CPU symbols"
	}
	if t.indexed {
		layout += ", an index of names"
	}
	return table.Listing{Name: "kallsyms", Layout: layout, At: t.places["offsets"].Start, Count: len(t.symbols), Entries: func(yield func([]table.Cell) bool) {
		for _, s := range t.symbols {
			if !yield([]table.Cell{table.Place("place", s.at), table.Text("type", string(rune(s.letter))), table.Text("name", s.name)}) {
				return
			}
		}
	}}
}

// List hides that of the embedded table, which would be shown twice.
func (kallsymsFill) List() table.Listing { return table.Listing{} }
