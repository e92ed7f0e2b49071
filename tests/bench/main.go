// Bench measures gobolt beside llvm-bolt on the corpus, from the same profiles,
// and prints Markdown tables. It checks that every output, and a shuffled
// one, prints the same results as its input.
//
//	go run ./tests/bench [-dir WORKDIR] [-only lua,sqlite] [-measure rewrite,misses]
//
// WORKDIR keeps what does not depend on gobolt: corpus/, stripped/, profiles/ and cache/.
// Delete it after changing a workload or upgrading llvm-bolt. The binaries that
// were measured stay in WORKDIR/out.
package main

import (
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
	// fromProfiles is set if it needs the shared profiles, and the outputs made from them.
	fromProfiles bool
}

func measurements() []measurement {
	return []measurement{
		{"rewrite", measureRewrite, true},
		{"misses", measureMisses, true},
		{"race", measureRace, true},
		{"size", measureSize, true},
		{"free", measureFree, true},
		{"scaling", measureScaling, false},
		{"instrument", measureInstrument, false},
		{"probes", measureProbes, false},
		{"train", measureTrain, false},
		{"stripped", measureStripped, false},
		{"samples", measureSamples, false},
		{"stale", measureStale, false},
		{"perfdata", measurePerfData, false},
		{"aarch64", measureAArch64, false},
		{"dwarf", measureDWARF, false},
		{"kernel", measureKernel, false},
	}
}

func main() {
	log.SetFlags(log.Ltime)
	var kinds []string
	for _, m := range measurements() {
		kinds = append(kinds, m.name)
	}
	dir := flag.String("dir", "bench-work", "work `folder`, kept between runs; no spaces in its path")
	runs := flag.Int("runs", 3, "how often each rewrite is timed")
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
	if slices.ContainsFunc(wanted, func(m measurement) bool { return m.fromProfiles }) {
		if err := b.optimizeAll(); err != nil {
			log.Fatal(err)
		}
	}
	for _, m := range wanted {
		log.Printf("measuring: %s", m.name)
		tables, err := m.measure(b)
		if err != nil {
			log.Fatal(err)
		}
		for _, t := range tables {
			fmt.Println(t.markdown())
		}
	}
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
