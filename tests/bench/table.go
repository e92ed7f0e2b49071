package main

import (
	"fmt"
	"slices"
	"strings"
)

// A table has a row for each program and a column for each variant.
type table struct {
	topic   string // also what a headline finds it by
	unit    string
	format  string // of one figure
	columns []string
	rows    []row
	// summary, if set, takes the place of the ratios.
	summary *summary
	// noRatios says that the columns are figures of different kinds.
	noRatios bool
}

type row struct {
	program string
	cells   []cell
}

// A summary is a column that is worked out from a row's figures.
type summary struct {
	heading string
	of      func([]cell) string
}

// summaries returns t.summary, or else the ratio of the last column to each of the others.
func (t table) summaries() []summary {
	if t.noRatios {
		return nil
	}
	if t.summary != nil {
		return []summary{*t.summary}
	}
	last := len(t.columns) - 1
	var ratios []summary
	for i, column := range t.columns[:last] {
		ratios = append(ratios, summary{t.columns[last] + " / " + column, func(cells []cell) string {
			return cells[last].over(cells[i]).text("%.3f")
		}})
	}
	return ratios
}

// add appends a program's row, from the cells of some variants.
func (t *table) add(program string, variants []string, cells []cell) {
	r := row{program, slices.Repeat([]cell{absent}, len(t.columns))}
	for i, column := range t.columns {
		if at := slices.Index(variants, column); at >= 0 {
			r.cells[i] = cells[at]
		}
	}
	t.rows = append(t.rows, r)
}

// isPartial reports whether a row lacks a figure. Such a row stays out of the means.
func (r row) isPartial() bool { return slices.ContainsFunc(r.cells, cell.isAbsent) }

func (t table) wholeRows() []row { return slices.DeleteFunc(slices.Clone(t.rows), row.isPartial) }

// tabulate fills a table with one figure for each program and column. It takes several at once, so none may be a time.
func (b *bench) tabulate(t table, figure func(name, variant string) (float64, error)) ([]table, error) {
	cells := make([][]cell, len(b.names))
	err := b.eachProgram(func(i int, name string) error {
		for _, variant := range existing(name, t.columns) {
			value, err := figure(name, variant)
			if err != nil {
				return err
			}
			cells[i] = append(cells[i], cell{value: value})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for i, name := range b.names {
		t.add(name, existing(name, t.columns), cells[i])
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
	rows := t.wholeRows()
	if len(rows) > 0 {
		rows = append(rows, means(rows))
	}
	for _, r := range t.rows {
		if r.isPartial() {
			rows = append(rows, r)
		}
	}
	var lines [][]string
	for _, r := range rows {
		line := []string{r.program}
		for _, c := range r.cells {
			line = append(line, c.text(t.format))
		}
		for _, s := range summaries {
			line = append(line, s.of(r.cells))
		}
		lines = append(lines, line)
	}
	title := t.topic
	if t.unit != "" {
		title += " (" + t.unit + ")"
	}
	return markdownTable(title, header, lines)
}

func markdownTable(title string, header []string, lines [][]string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "### %s\n\n| %s |\n|---|%s\n", title, strings.Join(header, " | "), strings.Repeat("--:|", len(header)-1))
	for _, line := range lines {
		fmt.Fprintf(&text, "| %s |\n", strings.Join(line, " | "))
	}
	return text.String()
}

func means(rows []row) row {
	means := row{program: "**Geometric mean**"}
	for column := range rows[0].cells {
		var cells []cell
		for _, r := range rows {
			cells = append(cells, r.cells[column])
		}
		means.cells = append(means.cells, geometricMean(cells))
	}
	return means
}
