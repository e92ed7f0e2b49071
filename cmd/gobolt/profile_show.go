package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/gobolt/gobolt/internal/profile/convert"
	"github.com/gobolt/gobolt/internal/profile/perf"
)

// shownRows is how many functions or files "profile show" lists.
const shownRows = 30

func runShow(ctx context.Context, out console, s settings) error {
	p, spread, err := convert.ReadAlone(ctx, s.operands[0])
	if err != nil {
		return err
	}
	if spread != nil {
		return out.print(samplesByFile(spread))
	}
	out.warn(p.Warnings...)
	functions := p.Hottest()
	total := 0.0
	for _, f := range functions {
		total += float64(f.Count)
	}
	const row = "%6s %15s %15s  %s\n"
	sampled := len(p.Samples) > 0
	unit := "branches"
	if sampled {
		unit = "samples"
	}
	var text strings.Builder
	fmt.Fprintf(&text, row, "share", unit, "entries", "function")
	for _, f := range functions[:min(len(functions), shownRows)] {
		entries := grouped(f.Entries)
		if sampled {
			entries = "-"
		}
		fmt.Fprintf(&text, row, percent(float64(f.Count)/total), grouped(f.Count), entries, printable(demangled(f.Name)))
	}
	if more := len(functions) - shownRows; more > 0 {
		fmt.Fprintf(&text, "and %s more\n", grouped(uint64(more)))
	}
	return out.print(text.String())
}

// samplesByFile lists the busiest files of a recording. Its functions have no names without those files.
func samplesByFile(spread *perf.Spread) string {
	const row = "%6s %15s  %s\n"
	var text strings.Builder
	fmt.Fprintf(&text, row, "share", "samples", "file")
	files := spread.Rest()
	for _, f := range files[:min(len(files), shownRows)] {
		fmt.Fprintf(&text, row, percent(float64(f.Samples)/float64(spread.Total)), grouped(f.Samples), printable(f.Path))
	}
	if more := len(files) - shownRows; more > 0 {
		fmt.Fprintf(&text, "and %s more\n", grouped(uint64(more)))
	}
	return text.String()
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
