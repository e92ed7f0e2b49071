package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/gobolt/gobolt/internal/convert"
)

// shownFunctions is how many functions "profile show" lists.
const shownFunctions = 30

func runShow(ctx context.Context, out console, s settings) error {
	p, err := convert.Sum(ctx, s.operands)
	if err != nil {
		return err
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
	for _, f := range functions[:min(len(functions), shownFunctions)] {
		entries := grouped(f.Entries)
		if sampled {
			entries = "-"
		}
		fmt.Fprintf(&text, row, percent(float64(f.Count)/total), grouped(f.Count), entries, printable(demangled(f.Name)))
	}
	if more := len(functions) - shownFunctions; more > 0 {
		fmt.Fprintf(&text, "and %s more\n", grouped(uint64(more)))
	}
	return out.print(text.String())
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
