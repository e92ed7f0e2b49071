package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/rewrite"
)

const (
	reasonsShown = 3
	// exampleLength keeps a C++ name from filling the screen.
	exampleLength = 40
	// With less than mostSamples of a recording in the input, the busiest filesShown of the others are named.
	mostSamples = 0.5
	filesShown  = 3
)

// summary describes a finished rewrite in a few lines.
func summary(output string, r *rewrite.Result) string {
	var b strings.Builder
	fmt.Fprintf(&b, "gobolt: wrote %s\n", printable(output))
	writeTallies(&b, r.Functions, r.Bytes)
	writeReasons(&b, r.Reasons)
	if p := r.Profile; p != nil {
		fmt.Fprintf(&b, "  profile matched  %s\n", percent(p.Matched))
		if s := p.Samples; s != nil && s.InInput < mostSamples {
			fmt.Fprintf(&b, "  samples          %s\n", printable(timeElsewhere(s.InInput, s.Elsewhere)))
		}
		if s := p.Stale; s != nil {
			fmt.Fprintf(&b, "  stale profile    %s matched exactly, %s inferred, %s lost\n", percent(s.Exact), percent(s.Inferred), percent(s.Lost))
		}
		fmt.Fprintf(&b, "  hot bytes        %s\n", change(p.HotBytes))
		fmt.Fprintf(&b, "  hot pages        %s\n", change(p.HotPages))
		fmt.Fprintf(&b, "  taken branches   %s\n", change(p.TakenBranches))
	}
	if i := r.Instrumentation; i != nil {
		fmt.Fprintf(&b, "  counters         %s\n", grouped(i.Counters))
		if k := i.Kernel; k != nil {
			fmt.Fprintf(&b, "  counting         %s functions; %s more did not fit\n", grouped(k.Counting), grouped(k.LeftOut))
			fmt.Fprintf(&b, "  next             boot or load it, run a workload, and then: gobolt profile collect %s [DUMP]\n", shellWord(printable(output)))
		} else {
			fmt.Fprintf(&b, "  start-up hook    %s\n", i.Hook)
			fmt.Fprintf(&b, "  counts go to     %s\n", printable(i.ProfileFile))
		}
	}
	return b.String()
}

// timeElsewhere says where a recording's samples lie, if not in the input.
func timeElsewhere(inInput float64, files []rewrite.FileShare) string {
	const leastShown = 0.01
	var shares []string
	for i, f := range files[:min(len(files), filesShown)] {
		if i == 0 || f.Share >= leastShown {
			shares = append(shares, percent(f.Share)+" in "+f.File)
		}
	}
	return fmt.Sprintf("only %s in the input; %s", percent(inInput), strings.Join(shares, ", "))
}

func writeTallies(b *strings.Builder, functions, bytes rewrite.Tally) {
	const row = "  %-9s %12s %12s %12s %12s %12s\n"
	fmt.Fprintf(b, row, "", "total", "free", "rigid", "pinned", "moved")
	write := func(label string, t rewrite.Tally, format func(uint64) string) {
		fmt.Fprintf(b, row, label, format(t.Total), format(t.Free), format(t.Rigid), format(t.Pinned), format(t.Moved))
	}
	write("functions", functions, grouped)
	write("bytes", bytes, grouped)
	if bytes.Total > 0 {
		write("of bytes", bytes, func(n uint64) string { return percent(float64(n) / float64(bytes.Total)) })
	}
}

// writeReasons lists the commonest causes of functions not being free.
func writeReasons(b *strings.Builder, reasons []rewrite.Reason) {
	reasons = slices.Clone(reasons)
	slices.SortStableFunc(reasons, func(x, y rewrite.Reason) int {
		return cmp.Or(cmp.Compare(y.Functions, x.Functions), cmp.Compare(y.Bytes, x.Bytes))
	})
	for _, r := range reasons[:min(len(reasons), reasonsShown)] {
		fmt.Fprintf(b, "  %s %s: %s", grouped(r.Functions), r.Treatment, printable(r.Reason))
		if example := r.Example; example != "" {
			if len(example) > exampleLength {
				example = strings.ToValidUTF8(example[:exampleLength], "") + "..."
			}
			if r.Functions > 1 {
				example += ", ..."
			}
			fmt.Fprintf(b, " (%s)", printable(example))
		}
		b.WriteByte('\n')
	}
	if len(reasons) > reasonsShown {
		fmt.Fprintf(b, "  --stats lists all %d reasons\n", len(reasons))
	}
}
