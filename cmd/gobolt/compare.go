package main

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/gobolt/gobolt/rewrite"
)

func compareCommand() command {
	return command{
		name:    "compare",
		summary: "measure a command with the original and the optimized files",
		usage:   "gobolt compare DIR [flags] -- COMMAND [ARG...]\n  gobolt compare ORIGINAL REWRITTEN --run 'COMMAND' [flags]",
		about: `Runs COMMAND by turns with the original and the rewritten files, and reports its
time, page faults and peak memory, each with a confidence interval. Exits with 1
if the output or the exit status differ where the original's own runs agree.`,
		examples: `  gobolt compare fast -- clang-19 -O2 -c other.c
  gobolt compare app app.opt --run '{} typical-input' --runs 30 --json`,
		flags: compareFlags,
		run:   runCompare,
	}
}

// comparing is what compare's flags set.
type comparing struct {
	command string
	runs    int
	json    bool
}

func (c *comparing) flags() []flag {
	return []flag{
		{"run", "", "COMMAND", compareFlags, "a shell command that runs ORIGINAL by its path or as {}", setCommand(&c.command)},
		{"runs", "", "N", compareFlags, "how often to measure each side; the default is 10, or up to 200 for a short command", c.setRuns},
		{"json", "", "", compareFlags, "write JSON in place of text", setBool(&c.json)},
	}
}

func (c *comparing) setRuns(value string) error {
	const limit = 100_000
	n, err := strconv.Atoi(value)
	if err != nil || n < 2 || n > limit {
		return fmt.Errorf("give a number from 2 to %d", limit)
	}
	c.runs = n
	return nil
}

func runCompare(ctx context.Context, out console, s settings) error {
	bar := progressBar{screen: out.stderr}
	opts := rewrite.CompareOptions{Command: s.comparing.command, Runs: s.comparing.runs, Stdin: os.Stdin, Progress: bar.update}
	before, args := s.splitAtDashes()
	switch {
	case opts.Command != "" && len(s.operands) == 2:
		opts.Original, opts.Rewritten = s.operands[0], s.operands[1]
	case opts.Command == "" && len(before) == 1 && len(args) > 0:
		opts.Dir, opts.Args = before[0], args
	default:
		return usagef("use \"gobolt compare DIR -- COMMAND\", or \"gobolt compare ORIGINAL REWRITTEN --run 'COMMAND'\"")
	}
	c, err := rewrite.Compare(ctx, opts)
	bar.stop()
	if err != nil {
		return err
	}
	out.warn(c.Warnings...)
	if !s.comparing.json {
		return out.print(comparisonTable(c))
	}
	return out.printJSON(c)
}

func comparisonTable(c *rewrite.Comparison) string {
	seconds := func(value float64) string {
		if c.Wall.Original < 1 {
			return fmt.Sprintf("%.2f ms", value*1000)
		}
		return fmt.Sprintf("%.3f s", value)
	}
	count := func(value float64) string { return grouped(uint64(value + 0.5)) }
	mebibytes := func(value float64) string { return fmt.Sprintf("%.1f MiB", value/(1<<20)) }

	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(name string, m rewrite.Measurement, format func(float64) string) {
		fmt.Fprintf(table, "%s\t%s\t%s\t%.3f\t%.3f to %.3f\t%s\n", name, format(m.Original), format(m.Rewritten), m.Ratio, m.Low, m.High, verdictOn(m))
	}
	fmt.Fprintf(table, "%d runs each\toriginal\trewritten\tratio\t95%% interval\tverdict\n", c.Runs)
	row("wall time", c.Wall, seconds)
	row("CPU time", c.CPU, seconds)
	row("page faults", c.PageFaults, count)
	row("peak memory", c.PeakMemory, mebibytes)
	table.Flush()
	return text.String()
}

func verdictOn(m rewrite.Measurement) string {
	switch {
	case !m.Differs:
		return "no measurable difference"
	case m.Ratio < 1:
		return fmt.Sprintf("%.1f%% less", 100*(1-m.Ratio))
	}
	return fmt.Sprintf("%.1f%% more", 100*(m.Ratio-1))
}
