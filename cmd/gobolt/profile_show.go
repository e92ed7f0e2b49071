package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/gobolt/gobolt/rewrite"
)

// showing is what the flags of "profile show" and "profile diff" set.
type showing struct {
	json     bool
	top      int
	function string
}

func (v *showing) flags() []flag {
	return []flag{
		{"json", "", "", showFlags, "write JSON in place of text", setBool(&v.json)},
		{"top", "", "N", showFlags, "how many rows each list has; 0 is all, and the default is 30, or all in JSON", v.setTop},
		{"function", "", "NAME", calleeFlags, "show the callers, callees and indirect targets of this function", v.setFunction},
	}
}

func (v *showing) setTop(value string) error {
	n, err := strconv.Atoi(value)
	if err != nil || n < 0 {
		return errors.New("give a number of rows, or 0 for all")
	}
	v.top = cmp.Or(n, math.MaxInt)
	return nil
}

func (v *showing) setFunction(name string) error {
	if name == "" {
		return errors.New("give a function's name")
	}
	v.function = name
	return nil
}

// rows is how long a list may be.
func (v *showing) rows() int {
	if v.json {
		return cmp.Or(v.top, math.MaxInt)
	}
	return cmp.Or(v.top, 30)
}

func first[Row any](rows []Row, top int) []Row { return rows[:min(len(rows), top)] }

func runShow(ctx context.Context, out console, s settings) error {
	if s.showing.function != "" {
		return showFunction(ctx, out, s)
	}
	summary, err := rewrite.SummarizeProfile(ctx, s.operands[0])
	if err != nil {
		return err
	}
	out.warn(summary.Warnings...)
	top := s.showing.rows()
	if s.showing.json {
		summary.Functions, summary.Files = first(summary.Functions, top), first(summary.Files, top)
		return out.printJSON(summary)
	}
	if summary.Recording {
		return out.print(fileTable(summary.Files, top))
	}
	return out.print(functionTable(summary.Functions, summary.Sampled, top))
}

func countedThings(sampled bool) string {
	if sampled {
		return "samples"
	}
	return "branches"
}

func functionTable(functions []rewrite.FunctionCount, sampled bool, top int) string {
	total := 0.0
	for _, f := range functions {
		total += float64(f.Count)
	}
	const row = "%6s %15s %15s  %s\n"
	var text strings.Builder
	fmt.Fprintf(&text, row, "share", countedThings(sampled), "entries", "function")
	for _, f := range first(functions, top) {
		entries := grouped(f.Entries)
		if sampled {
			entries = "-"
		}
		fmt.Fprintf(&text, row, percent(float64(f.Count)/total), grouped(f.Count), entries, shownName(f.Name))
	}
	return text.String() + rowsLeftOut(len(functions), top)
}

func fileTable(files []rewrite.FileCount, top int) string {
	total := 0.0
	for _, f := range files {
		total += float64(f.Count)
	}
	const row = "%6s %15s  %s\n"
	var text strings.Builder
	fmt.Fprintf(&text, row, "share", "samples", "file")
	for _, f := range first(files, top) {
		fmt.Fprintf(&text, row, percent(float64(f.Count)/total), grouped(f.Count), printable(f.File))
	}
	return text.String() + rowsLeftOut(len(files), top)
}

func rowsLeftOut(rows, top int) string {
	if rows <= top {
		return ""
	}
	return "and " + grouped(uint64(rows-top)) + " more\n"
}

func showFunction(ctx context.Context, out console, s settings) error {
	f, err := rewrite.SummarizeFunction(ctx, s.operands[0], s.showing.function)
	if err != nil {
		return err
	}
	out.warn(f.Warnings...)
	top := s.showing.rows()
	if s.showing.json {
		f.Callers, f.Callees, f.Indirect = first(f.Callers, top), first(f.Callees, top), first(f.Indirect, top)
		for i, site := range f.Indirect {
			f.Indirect[i].Targets = first(site.Targets, top)
		}
		return out.printJSON(f)
	}
	if f.Sampled {
		return out.print(fmt.Sprintf("%s: %s samples, which tell nothing of calls\n", shownName(f.Name), grouped(f.Count)))
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s: %s branches, %s entries\n", shownName(f.Name), grouped(f.Count), grouped(f.Entries))
	text.WriteString(transferTable("callers", f.Callers, top))
	text.WriteString(transferTable("callees", f.Callees, top))
	for _, site := range first(f.Indirect, top) {
		text.WriteString(transferTable(fmt.Sprintf("indirect targets from +%#x", site.Offset), site.Targets, top))
	}
	return out.print(text.String() + rowsLeftOut(len(f.Indirect), top))
}

func transferTable(title string, transfers []rewrite.Transfer, top int) string {
	if len(transfers) == 0 {
		return ""
	}
	total := 0.0
	for _, t := range transfers {
		total += float64(t.Count)
	}
	const row = "%6s %15s  %s\n"
	var text strings.Builder
	fmt.Fprintf(&text, "\n"+row, "share", "count", title)
	for _, t := range first(transfers, top) {
		place := shownName(t.Name)
		if t.Offset != 0 {
			place += fmt.Sprintf("+%#x", t.Offset)
		}
		fmt.Fprintf(&text, row, percent(float64(t.Count)/total), grouped(t.Count), place)
	}
	return text.String() + rowsLeftOut(len(transfers), top)
}
