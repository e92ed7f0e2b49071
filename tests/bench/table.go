package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// A table has a row for each program and a column for each variant.
type table struct {
	title   string
	format  string // of one figure
	columns []string
	rows    []row
}

type row struct {
	program string
	cells   []cell
}

// A cell is a figure, and its spread if that is known.
type cell struct {
	value, low, high float64
}

// tabulate fills a table with one figure for each program and column.
func (b *bench) tabulate(t table, figure func(name, variant string) (float64, error)) ([]table, error) {
	for _, name := range b.names {
		r := row{program: name}
		for _, variant := range t.columns {
			value, err := figure(name, variant)
			if err != nil {
				return nil, err
			}
			r.cells = append(r.cells, cell{value: value})
		}
		t.rows = append(t.rows, r)
	}
	return []table{t}, nil
}

// markdown renders the table with a row of geometric means, and with the ratio
// of the last column to each of the others.
func (t table) markdown() string {
	last := len(t.columns) - 1
	header := append([]string{"Program"}, t.columns...)
	for _, column := range t.columns[:last] {
		header = append(header, t.columns[last]+" / "+column)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "### %s\n\n| %s |\n|---|%s\n", t.title, strings.Join(header, " | "), strings.Repeat("--:|", len(header)-1))
	for _, r := range append(slices.Clone(t.rows), t.means()) {
		fmt.Fprintf(&text, "| %s |", r.program)
		for _, c := range r.cells {
			fmt.Fprintf(&text, " "+t.format, c.value)
			if c.low < c.high {
				fmt.Fprintf(&text, " ("+t.format+"–"+t.format+")", c.low, c.high)
			}
			text.WriteString(" |")
		}
		for _, c := range r.cells[:last] {
			fmt.Fprintf(&text, " %.3f |", r.cells[last].value/c.value)
		}
		text.WriteString("\n")
	}
	return text.String()
}

func (t table) means() row {
	means := row{program: "**Geometric mean**"}
	for column := range t.columns {
		var logs float64
		for _, r := range t.rows {
			logs += math.Log(r.cells[column].value)
		}
		means.cells = append(means.cells, cell{value: math.Exp(logs / float64(len(t.rows)))})
	}
	return means
}
