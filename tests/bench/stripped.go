package main

import (
	"fmt"
	"log"
	"math"
	"slices"

	"github.com/gobolt/gobolt/tests/corpus"
)

// measureStripped trains each program as it is linked for gobolt and as a
// distribution ships it, and compares the cuts in instruction-cache misses.
func measureStripped(b *bench) ([]table, error) {
	if !slices.Contains(b.tools, gobolt) {
		return nil, nil
	}
	shipped := *b
	shipped.corpus.Dir = b.path("stripped")
	shipped.outPrefix = "stripped-"
	t := table{
		topic: "Instruction-cache misses with and without relocations", unit: "thousands; cachegrind, 32 KiB, 8 ways",
		format:  "%.1f",
		columns: []string{"with relocations", trained, "stripped", trained},
		summary: &summary{"cut that is kept", keptCut},
	}
	for _, name := range b.names {
		if name == "libperl" { // it exists only as shipped
			continue
		}
		log.Printf("training %s", name)
		if err := shipped.linkStripped(name); err != nil {
			return nil, err
		}
		r := row{program: name}
		for _, form := range []*bench{b, &shipped} {
			cells, err := form.missesAroundTraining(name)
			if err != nil {
				return nil, err
			}
			r.cells = append(r.cells, cells...)
		}
		t.rows = append(t.rows, r)
	}
	return []table{t}, nil
}

func (b *bench) linkStripped(name string) error {
	link := b.corpus.Script("link-corpus", b.corpus.Dir, name)
	link.Env = append(link.Env, "RELOCS=0", "LDEXTRA=-Wl,--strip-all")
	_, err := corpus.Output(link)
	return err
}

// missesAroundTraining trains a program, and returns its misses before and after.
func (b *bench) missesAroundTraining(name string) ([]cell, error) {
	if err := run(b.trainCommand(name, trained)...); err != nil {
		return nil, err
	}
	if err := b.checkResults(name, trained); err != nil {
		return nil, err
	}
	before, err := b.misses(name, input)
	if err != nil {
		return nil, err
	}
	after, err := b.misses(name, trained)
	return []cell{{value: before}, {value: after}}, err
}

// keptCut takes the misses before and after training, with relocations and then without.
func keptCut(misses []cell) string {
	kept := keptShare(misses)
	if math.IsNaN(kept) {
		return "no cut to keep"
	}
	return fmt.Sprintf("%.0f%%", 100*kept)
}

// keptShare is the second cut as a share of the first, or NaN if the first is none.
func keptShare(misses []cell) float64 {
	with, without := 1-misses[1].value/misses[0].value, 1-misses[3].value/misses[2].value
	if with <= 0 {
		return math.NaN()
	}
	return without / with
}
