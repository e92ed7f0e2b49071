package main

import (
	"fmt"
	"math"
	"os"
	"slices"
	"time"
)

// measureRewrite takes each tool's wall time and peak memory to optimize, from its own profile.
func measureRewrite(b *bench) ([]table, error) {
	profile := func(name, tool string) string {
		if tool == peer {
			return b.profile(name)
		}
		return b.binary(name, "profile")
	}
	err := b.eachProgram(func(_ int, name string) error {
		if slices.Contains(b.optimizers(name), peer) {
			if err := b.makePeerProfile(name); err != nil {
				return err
			}
		}
		if !slices.Contains(b.tools, gobolt) {
			return nil
		}
		return b.countInto(name, profile(name, gobolt), fullTraining)
	})
	if err != nil {
		return nil, err
	}
	return b.timeTools("optimize", b.optimizers, func(name, tool, out string) []string {
		return b.optimizeCommand(name, tool, profile(name, tool), out)
	})
}

// timeTools times a job on each program. The tools take turns, so that a slow
// spell of the machine meets them both.
func (b *bench) timeTools(job string, toolsFor func(name string) []string, command func(name, tool, out string) []string) ([]table, error) {
	wall := table{topic: "Time to " + job, unit: fmt.Sprintf("seconds, best of %d", b.runs), format: "%.3f", columns: b.tools}
	memory := table{topic: "Peak memory to " + job, unit: "MiB resident", format: "%.1f", columns: b.tools}
	if slices.Contains(b.tools, peer) && slices.ContainsFunc(b.names, isLarge) {
		wall.unit += "; llvm-bolt once on the large programs"
	}
	out := b.path("out", "timed")
	for _, name := range b.names {
		tools := toolsFor(name)
		best := slices.Repeat([]cell{{value: math.Inf(1)}}, len(tools))
		peak := make([]cell, len(tools))
		for turn := range b.runs {
			for i, tool := range tools {
				if turn > 0 && tool == peer && isLarge(name) {
					continue
				}
				seconds, mebibytes, err := b.timeCommand(command(name, tool, out))
				os.Remove(out)
				if err != nil {
					return nil, err
				}
				best[i].value = min(best[i].value, seconds)
				peak[i].value = max(peak[i].value, mebibytes)
			}
		}
		wall.add(name, tools, best)
		memory.add(name, tools, peak)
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
	mebibytes, err = readPeak(report)
	return seconds, mebibytes, err
}

// readPeak reads what GNU time wrote for %M.
func readPeak(report string) (mebibytes float64, err error) {
	text, err := os.ReadFile(report)
	if err != nil {
		return 0, err
	}
	var kibibytes float64
	_, err = fmt.Sscan(string(text), &kibibytes)
	return kibibytes / 1024, err
}
