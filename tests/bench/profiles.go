package main

import (
	"fmt"
	"log"
	"os"
	"slices"
	"time"

	"github.com/gobolt/gobolt/tests/corpus"
)

// The variants that are made from profiles other than exact ones.
const (
	sampled = "sampled"
	stale   = "stale"
)

// samplePeriod gives a workload of a second as many samples as perf's default rate gives one of twelve.
const samplePeriod = 20 * time.Microsecond

// measureSamples compares what timer samples alone give with what instrumentation does.
func measureSamples(b *bench) ([]table, error) {
	if !slices.Contains(b.tools, gobolt) {
		return nil, nil
	}
	misses := table{topic: missesFromSamples, unit: "thousands", format: "%.1f",
		columns: []string{input, gobolt, sampled}, summary: &summary{"cut that is kept", keptOfTrained}}
	times := table{topic: "Run time from samples", unit: b.raceUnit(), format: "%.3f", columns: []string{sampled}}
	for _, name := range b.names {
		err := makeOnce(b.samples(name), func(path string) error { return b.corpus.Record(name, 1, samplePeriod, path, "-m", "32M") })
		if err != nil {
			return nil, err
		}
	}
	if err := b.eachProgram(func(_ int, name string) error { return b.optimizeFrom(name, sampled, b.samples(name)) }); err != nil {
		return nil, err
	}
	tables, err := b.tabulate(misses, b.misses)
	if err != nil {
		return nil, err
	}
	for _, name := range b.names {
		raced, err := b.race(name, 1, times.columns)
		if err != nil {
			return nil, err
		}
		times.add(name, times.columns, raced)
	}
	return append(tables, times), nil
}

func (b *bench) samples(name string) string { return b.path("profiles", name+".perf.data") }

// optimizeFrom has gobolt make a variant from a profile, and checks it.
func (b *bench) optimizeFrom(name, variant, profile string) error {
	out := b.binary(name, variant)
	if err := run(append(b.optimizeCommand(name, variant, profile, out), "--stats", out+".json")...); err != nil {
		return err
	}
	return b.checkResults(name, variant)
}

// missesBesideTraining returns the misses of the input, after training, and of a variant that it makes from a profile.
func (b *bench) missesBesideTraining(name, variant, profile string) ([]cell, error) {
	cells, err := b.missesAroundTraining(name)
	if err != nil {
		return nil, err
	}
	if err := b.optimizeFrom(name, variant, profile); err != nil {
		return nil, err
	}
	after, err := b.misses(name, variant)
	return append(cells, cell{value: after}), err
}

func keptOfTrained(misses []cell) string {
	return keptCut([]cell{misses[0], misses[1], misses[0], misses[2]})
}

// sqliteReleases are conda-forge's builds of SQLite. The profile is of the first.
var sqliteReleases = [...]struct{ name, build string }{{"3.39.4", "h753d276_0"}, {"3.45.1", "h2797004_0"}, {"3.50.4", "h0c1763c_0"}}

// measureStale optimizes later releases of SQLite with the profile of an old one.
func measureStale(b *bench) ([]table, error) {
	const name = "libsqlite"
	if !slices.Contains(b.tools, gobolt) || !slices.Contains(b.names, "sqlite") {
		return nil, nil
	}
	misses := table{topic: "Instruction-cache misses from a profile of SQLite " + sqliteReleases[0].name, unit: "thousands", format: "%.1f",
		columns: []string{input, trained, stale}, summary: &summary{"cut that is kept", keptOfTrained}}
	shares := table{topic: "What became of the old counts", unit: "%", format: "%.1f", columns: []string{"exact", "inferred", "lost"},
		summary: &summary{"not lost", func(c []cell) string { return fmt.Sprintf("%.1f", c[0].value+c[1].value) }}}
	profile := b.path("out", "old-sqlite.profile")
	for i, release := range sqliteReleases {
		log.Printf("fetching SQLite %s", release.name)
		version := *b
		version.corpus.Dir = b.path("releases", release.name)
		version.outPrefix = release.name + "-"
		_, err := corpus.Output(b.corpus.Script("fetch-sqlite", release.name+"="+release.build, version.corpus.Dir))
		if err == nil && i == 0 {
			err = version.countInto(name, profile, fullTraining)
		} else if err == nil {
			err = version.addStaleRows(name, release.name, profile, &misses, &shares)
		}
		if err != nil {
			return nil, err
		}
	}
	return []table{misses, shares}, nil
}

// countInto records a workload in a new file of gobolt's own format.
func (b *bench) countInto(name, profile string, work corpus.Workload) error {
	if err := os.RemoveAll(profile); err != nil {
		return err
	}
	counting := b.binary(name, "counting")
	if err := run(b.path(gobolt), "instrument", b.binary(name, input), "-o", counting, "--instrumentation-file", profile); err != nil {
		return err
	}
	_, err := b.corpus.Run(name, counting, work)
	return err
}

func (b *bench) addStaleRows(name, label, profile string, misses, shares *table) error {
	cells, err := b.missesBesideTraining(name, stale, profile)
	if err != nil {
		return err
	}
	result, err := b.stats(name, stale)
	if err != nil {
		return err
	}
	s := result.Profile.Stale
	misses.rows = append(misses.rows, row{label, cells})
	shares.rows = append(shares.rows, row{label, []cell{{value: 100 * s.Exact}, {value: 100 * s.Inferred}, {value: 100 * s.Lost}}})
	return nil
}
