package main

import (
	"fmt"
	"strings"

	"github.com/gobolt/gobolt/rewrite"
)

// dynoStats is the table that -dyno-stats prints. The rows go by llvm-bolt's names, which people search logs for.
func dynoStats(p *rewrite.ProfileResult) string {
	e := p.Executed
	conditional := sum(e.ForwardBranches, e.BackwardBranches)
	taken := sum(e.ForwardTaken, e.BackwardTaken)
	rows := []struct {
		name string
		rewrite.Change
	}{
		{"executed forward branches", e.ForwardBranches},
		{"taken forward branches", e.ForwardTaken},
		{"executed backward branches", e.BackwardBranches},
		{"taken backward branches", e.BackwardTaken},
		{"executed unconditional branches", e.Jumps},
		{"all function calls", e.Calls},
		{"indirect calls", e.IndirectCalls},
		{"PLT calls", e.PLTCalls},
		{"executed instructions", e.Instructions},
		{"taken indirect branches", e.IndirectJumps},
		{"total branches", sum(conditional, e.Jumps)},
		{"taken branches", p.TakenBranches},
		{"non-taken conditional branches", rewrite.Change{Before: conditional.Before - taken.Before, After: conditional.After - taken.After}},
		{"taken conditional branches", taken},
		{"all conditional branches", conditional},
	}
	const line = "%-32s %19s %19s %9s\n"
	var text strings.Builder
	fmt.Fprintf(&text, line, "by the profile's counts", "before", "after", "change")
	for _, row := range rows {
		fmt.Fprintf(&text, line, row.name, grouped(row.Before), grouped(row.After), relative(row.Change))
	}
	return text.String()
}

func sum(a, b rewrite.Change) rewrite.Change {
	return rewrite.Change{Before: a.Before + b.Before, After: a.After + b.After}
}
