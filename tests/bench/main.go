// Bench measures gobolt beside llvm-bolt on the corpus, and prints a summary and
// the Markdown tables behind it. It checks that every output prints the same
// results as its input.
//
//	go run ./tests/bench [-dir WORKDIR] [-only lua,sqlite] [-measure rewrite,misses]
//
// WORKDIR keeps what does not depend on gobolt: corpus/, stripped/, profiles/ and cache/.
// Delete it after changing a workload or upgrading llvm-bolt. The binaries that
// were measured stay in WORKDIR/out, and WORKDIR/report.md has the tables so far.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/tests/corpus"
)

// A measurement takes one kind of figure for each program.
type measurement struct {
	name    string
	measure func(*bench) ([]table, error)
	// needs lists the variants that must be made first.
	needs []string
}

func measurements() []measurement {
	usual := []string{peer, gobolt}
	return []measurement{
		{"rewrite", measureRewrite, nil},
		{"misses", measureMisses, usual},
		{"race", measureRace, []string{peer, gobolt, peerBest, goboltBest}},
		{"size", measureSize, usual},
		{"free", measureFree, []string{gobolt}},
		{"check", noFigures, []string{peer, gobolt, peerBest, goboltBest, shuffled}},
		{"scaling", measureScaling, nil},
		{"instrument", measureInstrument, nil},
		{"probes", measureProbes, nil},
		{"train", measureTrain, nil},
		{"applications", measureApplications, nil},
		{"stripped", measureStripped, nil},
		{"samples", measureSamples, []string{gobolt}},
		{"stale", measureStale, nil},
		{"perfdata", measurePerfData, nil},
		{"aarch64", measureAArch64, nil},
		{"dwarf", measureDWARF, nil},
		{"kernel", measureKernel, nil},
		{"go", measureGo, nil},
	}
}

// noFigures is for a measurement that only needs variants made, and thus checked.
func noFigures(*bench) ([]table, error) { return nil, nil }

func main() {
	log.SetFlags(log.Ltime)
	var kinds []string
	for _, m := range measurements() {
		kinds = append(kinds, m.name)
	}
	dir := flag.String("dir", "bench-work", "work `folder`, kept between runs; no spaces in its path")
	runs := flag.Int("runs", 3, "how often each rewrite is timed; llvm-bolt's of a large program only once")
	rounds := flag.Int("rounds", 5, "rounds of each race")
	names := subsetFlag("only", "programs", corpus.Names())
	tools := subsetFlag("tools", "optimizers", []string{peer, gobolt})
	chosen := subsetFlag("measure", "measurements", kinds)
	flag.Parse()
	if flag.NArg() > 0 || *runs < 1 || *rounds < 1 {
		flag.Usage()
		os.Exit(2)
	}

	work, err := filepath.Abs(*dir)
	if err != nil {
		log.Fatal(err)
	}
	b := &bench{dir: work, names: *names, tools: *tools, runs: *runs, rounds: *rounds}
	wanted := slices.DeleteFunc(measurements(), func(m measurement) bool { return !slices.Contains(*chosen, m.name) })
	if err := b.prepare(); err != nil {
		log.Fatal(err)
	}
	tables, err := b.measure(wanted)
	fmt.Print(report(tables))
	if err != nil {
		log.Fatal(err)
	}
}

// measure takes the measurements, and saves the report after each. A run is long, so
// a program or a measurement that fails is left out, and its error is returned at the end.
func (b *bench) measure(wanted []measurement) ([]table, error) {
	errs := []error{b.optimizeAll(b.variantsFor(wanted))}
	var all []table
	for _, m := range wanted {
		log.Printf("measuring: %s", m.name)
		tables, err := m.measure(b)
		if err != nil {
			log.Printf("%s failed", m.name)
			errs = append(errs, err)
			continue
		}
		all = append(all, tables...)
		errs = append(errs, os.WriteFile(b.path("report.md"), []byte(report(all)), 0o666))
	}
	return all, errors.Join(errs...)
}

// variantsFor returns the chosen tools' variants that the measurements need.
func (b *bench) variantsFor(wanted []measurement) []string {
	possible := slices.Concat(b.tools, b.bestVariants())
	if slices.Contains(b.tools, gobolt) {
		possible = append(possible, shuffled)
	}
	return slices.DeleteFunc(possible, func(variant string) bool {
		return !slices.ContainsFunc(wanted, func(m measurement) bool { return slices.Contains(m.needs, variant) })
	})
}

func report(tables []table) string {
	var text strings.Builder
	text.WriteString(summarize(tables))
	for _, t := range tables {
		text.WriteString(t.markdown() + "\n")
	}
	return text.String()
}

// subsetFlag defines a flag that picks some of all, which keep their order.
func subsetFlag(name, what string, all []string) *[]string {
	chosen := all
	list := strings.Join(all, ",")
	flag.Func(name, fmt.Sprintf("comma-separated `list` of %s (default %s)", what, list), func(value string) error {
		words := strings.Split(value, ",")
		for _, word := range words {
			if !slices.Contains(all, word) {
				return fmt.Errorf("%q is not one of %s", word, list)
			}
		}
		chosen = slices.DeleteFunc(slices.Clone(all), func(s string) bool { return !slices.Contains(words, s) })
		return nil
	})
	return &chosen
}
