package main

import (
	"cmp"
	"slices"
)

// The topics of the tables that headlines are drawn from, beside those of timeTools.
const (
	runTimeUsual      = "Run time, defaults beside usual flags"
	runTimeBest       = "Run time, best flags"
	cacheMisses       = "Instruction-cache misses"
	missesFromSamples = "Instruction-cache misses from samples"
	loadedSize        = "Loaded size"
	scaledTime        = "Time at two sizes"
	scaledMemory      = "Peak memory at two sizes"
)

// A headline is a line of the summary: one figure of a table, over all its programs.
type headline struct {
	label, aim string
	topic      string
	// columns are those that figure gets, in this order.
	columns []string
	// figure is the last column over the first, if it is nil.
	figure       func([]cell) cell
	moreIsBetter bool
	// only, if set, is the one program that counts.
	only string
}

func headlines() []headline {
	usual, best, sizes := []string{peer, gobolt}, []string{peerBest, goboltBest}, scaledColumns
	kept := func(misses []cell) cell { return cell{value: keptShare(misses)} }
	return []headline{
		{label: "Run time of the output, defaults", aim: "0.97; none above 1.00", topic: runTimeUsual, columns: usual},
		{label: "Run time of clang, defaults", aim: "0.98", topic: runTimeUsual, columns: usual, only: "clang"},
		{label: "Run time of the output, best flags", aim: "–", topic: runTimeBest, columns: best},
		{label: "Run time of clang, best flags", aim: "0.99", topic: runTimeBest, columns: best, only: "clang"},
		{label: "Instruction-cache misses", aim: "0.80", topic: cacheMisses, columns: usual},
		{label: "Share of gobolt's own cut in misses that timer samples keep", aim: "at least 0.80", topic: missesFromSamples,
			columns: []string{input, gobolt, input, sampled}, figure: kept, moreIsBetter: true},
		{label: "Time to optimize", aim: "0.067", topic: "Time to optimize", columns: usual},
		{label: "Time to instrument", aim: "0.05", topic: "Time to instrument", columns: usual},
		{label: "Peak memory to optimize", aim: "0.15", topic: "Peak memory to optimize", columns: usual},
		{label: "Peak memory to instrument", aim: "0.10", topic: "Peak memory to instrument", columns: usual},
		{label: "Ten times the input: multiple of gobolt's own time", aim: "none above 12", topic: scaledTime, columns: sizes},
		{label: "Ten times the input: multiple of gobolt's own memory", aim: "none above 12", topic: scaledMemory, columns: sizes},
		{label: "Loaded size, as a share of the input's", aim: "1.08", topic: loadedSize, columns: []string{input, gobolt}},
	}
}

// summarize renders the headlines that the tables have figures for.
func summarize(tables []table) string {
	var lines [][]string
	for _, h := range headlines() {
		for _, t := range tables {
			if rows := h.rowsOf(t); len(rows) > 0 {
				lines = append(lines, h.line(rows))
			}
		}
	}
	if len(lines) == 0 {
		return ""
	}
	header := []string{"As a share of llvm-bolt's", "Geometric mean (range of rounds)", "Best", "Worst", "Mean without the most flattering", "Aim"}
	return markdownTable("Summary", header, lines) + "\n"
}

// rowsOf returns the rows of a table that count, cut down to the headline's columns.
func (h headline) rowsOf(t table) []row {
	if t.topic != h.topic {
		return nil
	}
	picked := table{columns: h.columns}
	for _, r := range t.rows {
		if h.only == "" || h.only == r.program {
			picked.add(r.program, t.columns, r.cells)
		}
	}
	return picked.wholeRows()
}

// A finding is a headline's figure, and the program that it is of or that it leaves out.
type finding struct {
	program string
	figure  cell
}

func (f finding) text() string {
	return cell{value: f.figure.value}.text("%.3f") + " (" + f.program + ")"
}

func (h headline) line(rows []row) []string {
	mean := h.of(rows).text("%.3f")
	if len(rows) == 1 {
		return []string{h.label, mean, "–", "–", "–", h.aim}
	}
	var alone, without []finding
	for i, r := range rows {
		alone = append(alone, finding{r.program, h.of(rows[i : i+1])})
		without = append(without, finding{"no " + r.program, h.of(slices.Concat(rows[:i], rows[i+1:]))})
	}
	best, worst := h.extremes(alone)
	_, unflattered := h.extremes(without)
	return []string{h.label, mean, best.text(), worst.text(), unflattered.text(), h.aim}
}

// of returns the figure of the rows' geometric means.
func (h headline) of(rows []row) cell {
	cells := means(rows).cells
	if h.figure != nil {
		return h.figure(cells)
	}
	return cells[len(cells)-1].over(cells[0])
}

// extremes passes over the findings that have no figure, unless none has one.
func (h headline) extremes(findings []finding) (best, worst finding) {
	ranked := slices.DeleteFunc(slices.Clone(findings), func(f finding) bool { return f.figure.isAbsent() })
	if len(ranked) == 0 {
		ranked = findings
	}
	slices.SortStableFunc(ranked, func(a, b finding) int { return cmp.Compare(a.figure.value, b.figure.value) })
	if h.moreIsBetter {
		slices.Reverse(ranked)
	}
	return ranked[0], ranked[len(ranked)-1]
}
