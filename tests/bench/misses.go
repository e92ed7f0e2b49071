package main

import (
	"fmt"
	"os"
	"regexp"
	"strconv"

	"github.com/gobolt/gobolt/tests/corpus"
)

// measureMisses counts misses in a simulated first-level instruction cache.
func measureMisses(b *bench) ([]table, error) {
	t := table{topic: cacheMisses, unit: "thousands; cachegrind, 32 KiB, 8 ways", format: "%.1f", columns: b.variants()}
	return b.tabulate(t, b.misses)
}

// misses returns a variant's misses on eval, in thousands.
func (b *bench) misses(name, variant string) (float64, error) {
	binary := b.binary(name, variant)
	kept, err := b.cached(name+".cachegrind", func(path string) error {
		runner := []string{"valgrind", "-q", "--tool=cachegrind", "--cache-sim=yes", "--I1=32768,8,64", "--cachegrind-out-file=" + path}
		_, err := b.corpus.Run(name, binary, corpus.Workload{Input: "eval", Scale: 0.1, Runner: runner})
		return err
	}, binary)
	if err != nil {
		return 0, err
	}
	misses, err := readMisses(kept)
	return misses / 1000, err
}

func readMisses(path string) (float64, error) {
	counts, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	summary := regexp.MustCompile(`(?s)\nevents: Ir I1mr .*\nsummary: \d+ (\d+)`).FindSubmatch(counts)
	if summary == nil {
		return 0, fmt.Errorf("%s: no total of I1mr events", path)
	}
	return strconv.ParseFloat(string(summary[1]), 64)
}
