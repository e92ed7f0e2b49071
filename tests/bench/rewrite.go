package main

import (
	"fmt"
	"math"
	"os"
	"slices"
	"time"
)

// measureRewrite takes each tool's wall time and peak memory. The tools take
// turns, so that a slow spell of the machine meets them both.
func measureRewrite(b *bench) ([]table, error) {
	wall := table{title: fmt.Sprintf("Time to optimize (seconds, best of %d)", b.runs), format: "%.3f", columns: b.tools}
	memory := table{title: "Peak memory to optimize (MiB resident)", format: "%.1f", columns: b.tools}
	for _, name := range b.names {
		best := slices.Repeat([]cell{{value: math.Inf(1)}}, len(b.tools))
		peak := make([]cell, len(b.tools))
		for range b.runs {
			for i, tool := range b.tools {
				seconds, mebibytes, err := b.timeRewrite(name, tool)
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

// timeRewrite goes through GNU time because the peak that Linux reports for a
// direct child is never below this process's own.
func (b *bench) timeRewrite(name, tool string) (seconds, mebibytes float64, err error) {
	out, report := b.path("out", "timed"), b.path("out", "timed.rss")
	defer os.Remove(out)
	start := time.Now()
	if err := run(append([]string{"/usr/bin/time", "-f", "%M", "-o", report}, b.command(name, tool, out)...)...); err != nil {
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
