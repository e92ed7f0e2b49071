package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/gobolt/gobolt/rewrite"
)

// shownRows is how many functions or files "profile show" lists.
const shownRows = 30

func runShow(ctx context.Context, out console, s settings) error {
	summary, err := rewrite.SummarizeProfile(ctx, s.operands[0])
	if err != nil {
		return err
	}
	out.warn(summary.Warnings...)
	if summary.Recording {
		return out.print(fileTable(summary.Files))
	}
	return out.print(functionTable(summary.Functions, summary.Sampled))
}

func countedThings(sampled bool) string {
	if sampled {
		return "samples"
	}
	return "branches"
}

func functionTable(functions []rewrite.FunctionCount, sampled bool) string {
	total := 0.0
	for _, f := range functions {
		total += float64(f.Count)
	}
	const row = "%6s %15s %15s  %s\n"
	var text strings.Builder
	fmt.Fprintf(&text, row, "share", countedThings(sampled), "entries", "function")
	for _, f := range functions[:min(len(functions), shownRows)] {
		entries := grouped(f.Entries)
		if sampled {
			entries = "-"
		}
		fmt.Fprintf(&text, row, percent(float64(f.Count)/total), grouped(f.Count), entries, printable(demangled(f.Name)))
	}
	return text.String() + rowsLeftOut(len(functions))
}

func fileTable(files []rewrite.FileCount) string {
	total := 0.0
	for _, f := range files {
		total += float64(f.Count)
	}
	const row = "%6s %15s  %s\n"
	var text strings.Builder
	fmt.Fprintf(&text, row, "share", "samples", "file")
	for _, f := range files[:min(len(files), shownRows)] {
		fmt.Fprintf(&text, row, percent(float64(f.Count)/total), grouped(f.Count), printable(f.File))
	}
	return text.String() + rowsLeftOut(len(files))
}

func rowsLeftOut(rows int) string {
	if rows <= shownRows {
		return ""
	}
	return "and " + grouped(uint64(rows-shownRows)) + " more\n"
}

// demangled makes a profile's name readable, and keeps its "/1" or "@PLT".
func demangled(name string) string {
	// Back-references let a short name stand for an exponentially long one.
	const maxLengthLog2 = 10
	end := strings.IndexAny(name, "/@")
	if end < 0 {
		end = len(name)
	}
	return demangle.Filter(name[:end], demangle.MaxLength(maxLengthLog2)) + name[end:]
}
