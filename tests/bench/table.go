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
	// summary, if set, takes the place of the ratios.
	summary *summary
}

// A summary is a column that is worked out from a row's figures.
type summary struct {
	heading string
	of      func([]cell) string
}

// summaries returns t.summary, or else the ratio of the last column to each of the others.
func (t table) summaries() []summary {
	if t.summary != nil {
		return []summary{*t.summary}
	}
	last := len(t.columns) - 1
	var ratios []summary
	for i, column := range t.columns[:last] {
		ratios = append(ratios, summary{t.columns[last] + " / " + column, func(cells []cell) string {
			return fmt.Sprintf("%.3f", cells[last].value/cells[i].value)
		}})
	}
	return ratios
}

// lacks reports whether a row has figures for only the last columns. Such a row stays out of the means.
func (t table) lacks(r row) bool { return len(r.cells) < len(t.columns) }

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

// markdown renders the table with a row of geometric means, and with its summaries.
func (t table) markdown() string {
	summaries := t.summaries()
	header := append([]string{"Program"}, t.columns...)
	for _, s := range summaries {
		header = append(header, s.heading)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "### %s\n\n| %s |\n|---|%s\n", t.title, strings.Join(header, " | "), strings.Repeat("--:|", len(header)-1))
	whole := slices.DeleteFunc(slices.Clone(t.rows), t.lacks)
	if len(whole) > 0 {
		whole = append(whole, means(whole))
	}
	partial := slices.DeleteFunc(slices.Clone(t.rows), func(r row) bool { return !t.lacks(r) })
	for _, r := range append(whole, partial...) {
		fmt.Fprintf(&text, "| %s |%s", r.program, strings.Repeat(" – |", len(t.columns)-len(r.cells)))
		for _, c := range r.cells {
			fmt.Fprintf(&text, " "+t.format, c.value)
			if c.low < c.high {
				fmt.Fprintf(&text, " ("+t.format+"–"+t.format+")", c.low, c.high)
			}
			text.WriteString(" |")
		}
		for _, s := range summaries {
			if t.lacks(r) {
				text.WriteString(" – |")
			} else {
				fmt.Fprintf(&text, " %s |", s.of(r.cells))
			}
		}
		text.WriteString("\n")
	}
	return text.String()
}

func means(rows []row) row {
	means := row{program: "**Geometric mean**"}
	for column := range rows[0].cells {
		var logs float64
		for _, r := range rows {
			logs += math.Log(r.cells[column].value)
		}
		means.cells = append(means.cells, cell{value: math.Exp(logs / float64(len(rows)))})
	}
	return means
}
