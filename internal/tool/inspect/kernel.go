package inspect

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/table"
	"github.com/gobolt/gobolt/internal/table/kernel"
)

// kernelTables is streamed, since a kernel has several hundred thousand entries.
type kernelTables struct {
	*namer
	tables []table.Listing
}

// Kernel lists the tables of a Linux kernel, with their entries.
func Kernel(pool parallel.Pool, f *input.File) (Report, error) {
	if !kernel.Is(f) && !kernel.IsModule(f) {
		return nil, errors.New("is not a Linux kernel; name the vmlinux at the top of the build tree")
	}
	loaded, err := loadProgram(pool, f)
	if err != nil {
		return nil, err
	}
	report := &kernelTables{namer: newNamer(loaded.Program)}
	for _, t := range loaded.Tables {
		if lister, can := t.(table.Lister); can {
			if listing := lister.List(); listing.Count > 0 {
				report.tables = append(report.tables, listing)
			}
		}
	}
	return report, nil
}

func (r *kernelTables) Lines(yield func(string) bool) {
	if len(r.tables) == 0 {
		yield("no tables")
	}
	for _, t := range r.tables {
		noun := "entries"
		if t.Count == 1 {
			noun = "entry"
		}
		if !yield(fmt.Sprintf("%s: %d %s at %s (%s)", t.Name, t.Count, noun, t.At, t.Layout)) {
			return
		}
		for cells := range t.Entries {
			if !yield(r.line(cells)) {
				return
			}
		}
	}
}

func (r *kernelTables) line(cells []table.Cell) string {
	var line strings.Builder
	for _, c := range cells {
		switch c.Kind {
		case table.IsPlace:
			fmt.Fprintf(&line, "  %s=%s", c.Name, r.place(c.Place))
		case table.IsNumber:
			fmt.Fprintf(&line, "  %s=%d", c.Name, c.Number)
		case table.IsText:
			fmt.Fprintf(&line, "  %s=%s", c.Name, c.Text)
		}
	}
	return line.String()
}

func (r *kernelTables) WriteJSON(w *bufio.Writer) {
	fmt.Fprintf(w, `{"version": %d, "tables": [`, jsonVersion)
	for i, t := range r.tables {
		fmt.Fprintf(w, "%s\n"+`{"name": %s, "layout": %s, "address": "%s", "count": %d, "entries": [`, comma(i), quoted(t.Name), quoted(t.Layout), t.At, t.Count)
		n := 0
		for cells := range t.Entries {
			fmt.Fprintf(w, "%s\n  {", comma(n))
			for j, c := range cells {
				fmt.Fprintf(w, `%s"%s":%s`, comma(j), c.Name, r.jsonValue(c))
			}
			w.WriteByte('}')
			n++
		}
		w.WriteString("\n]}")
	}
	w.WriteString("\n]}\n")
}

func (r *kernelTables) jsonValue(c table.Cell) string {
	switch c.Kind {
	case table.IsNumber:
		return fmt.Sprint(c.Number)
	case table.IsText:
		return quoted(c.Text)
	}
	p := r.place(c.Place)
	if p.name == "" {
		return fmt.Sprintf(`{"address":"%s"}`, p.at)
	}
	holder := "object"
	if p.isCode {
		holder = "function"
	}
	return fmt.Sprintf(`{"address":"%s","%s":%s,"offset":%d}`, p.at, holder, quoted(p.name), p.offset)
}

// comma is what goes before the element at a position of a JSON list.
func comma(position int) string {
	if position == 0 {
		return ""
	}
	return ","
}

func quoted(text string) string {
	encoded, _ := json.Marshal(text) // a string always has an encoding
	return string(encoded)
}
