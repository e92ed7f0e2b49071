package main

import (
	"fmt"
	"math"
	"os"
	"slices"
	"time"
)

// measureRewrite takes each tool's wall time and peak memory to optimize.
func measureRewrite(b *bench) ([]table, error) {
	return b.timeTools("optimize", func(string) []string { return b.tools }, b.command)
}

// timeTools times a job on each program. The tools take turns, so that a slow
// spell of the machine meets them both.
func (b *bench) timeTools(job string, toolsFor func(name string) []string, command func(name, tool, out string) []string) ([]table, error) {
	wall := table{title: fmt.Sprintf("Time to %s (seconds, best of %d)", job, b.runs), format: "%.3f", columns: b.tools}
	memory := table{title: fmt.Sprintf("Peak memory to %s (MiB resident)", job), format: "%.1f", columns: b.tools}
	out := b.path("out", "timed")
	for _, name := range b.names {
		tools := toolsFor(name)
		best := slices.Repeat([]cell{{value: math.Inf(1)}}, len(tools))
		peak := make([]cell, len(tools))
		for range b.runs {
			for i, tool := range tools {
				seconds, mebibytes, err := b.timeCommand(command(name, tool, out))
				os.Remove(out)
				if err != nil {
					return nil, err
				}
				best[i].value = min(best[i].value, seconds)
				peak[i].value = max(peak[i].value, mebibytes)
			}
		}
		wall.rows = append(wall.rows, row{name, best})
		memory.rows = append(memory.rows, row{name, peak})
	}
	return []table{wall, memory}, nil
}

// timeCommand goes through GNU time because the peak that Linux reports for a
// direct child is never below this process's own.
func (b *bench) timeCommand(command []string) (seconds, mebibytes float64, err error) {
	report := b.path("out", "timed.rss")
	start := time.Now()
	if err := run(append([]string{"/usr/bin/time", "-f", "%M", "-o", report}, command...)...); err != nil {
		return 0, 0, err
	}
	seconds = time.Since(start).Seconds()
	text, err := os.ReadFile(report)
	if err != nil {
		return 0, 0, err
	}
	var kibibytes float64
	_, err = fmt.Sscan(string(text), &kibibytes)
	return seconds, kibibytes / 1024, err
}
