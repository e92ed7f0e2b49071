package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gobolt/gobolt/rewrite"
	"github.com/gobolt/gobolt/tests/corpus"
)

// measureApplications takes installed applications through "optimize --all" and "compare".
func measureApplications(b *bench) ([]table, error) {
	if !slices.Contains(b.tools, gobolt) {
		return nil, nil
	}
	gain := table{topic: "Whole applications", unit: fmt.Sprintf("share of the originals'; %d runs of each, with the 95%% interval", b.comparisonRuns()),
		format: "%.3f", columns: []string{"CPU time", "wall time"}, noRatios: true}
	cost := table{topic: "Cost of optimize --all", format: "%.1f", columns: []string{"seconds in all", "seconds rewriting", "peak MiB"}, noRatios: true}
	for _, name := range []string{"clang-19", "gcc", "python", "postgresql", "redis"} {
		log.Printf("optimizing all of %s", name)
		dir := b.path("applications", name)
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return nil, err
		}
		costs, err := b.optimizeApplication(name, dir)
		if err != nil {
			return nil, err
		}
		ratios, err := b.compareApplication(name, dir)
		if err != nil {
			return nil, err
		}
		cost.rows = append(cost.rows, row{name, costs})
		gain.rows = append(gain.rows, row{name, ratios})
	}
	return []table{gain, cost}, nil
}

func (b *bench) comparisonRuns() int { return 4 * b.rounds }

// optimizeApplication returns the seconds in all, those outside the workload's two runs, and the peak memory of any one process.
func (b *bench) optimizeApplication(name, dir string) ([]cell, error) {
	peak := filepath.Join(dir, "peak")
	cmd := exec.Command("/usr/bin/time", "-f", "%M", "-o", peak, filepath.Join(b.corpus.Scripts, "application"), name, "optimize", b.path(gobolt), dir)
	progress, err := cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	var line string
	var rewriting time.Duration
	for lines, last := bufio.NewScanner(progress), start; lines.Scan(); last = time.Now() {
		if strings.HasPrefix(line, "gobolt: instrumenting") || strings.HasPrefix(line, "gobolt: optimizing") {
			rewriting += time.Since(last)
		}
		line = lines.Text()
	}
	if err := cmd.Wait(); err != nil {
		return nil, fmt.Errorf("%s: %w: %s", name, err, line)
	}
	mebibytes, err := readPeak(peak)
	return []cell{{value: time.Since(start).Seconds()}, {value: rewriting.Seconds()}, {value: mebibytes}}, err
}

func (b *bench) compareApplication(name, dir string) ([]cell, error) {
	out, err := corpus.Output(b.corpus.Script("application", name, "compare", b.path(gobolt), dir, "--json", "--runs", fmt.Sprint(b.comparisonRuns())))
	if err != nil {
		return nil, err
	}
	var comparison rewrite.Comparison
	if err := json.Unmarshal(out, &comparison); err != nil {
		return nil, err
	}
	interval := func(m rewrite.Measurement) cell { return cell{m.Ratio, []float64{m.Low, m.High}} }
	return []cell{interval(comparison.CPU), interval(comparison.Wall)}, nil
}
