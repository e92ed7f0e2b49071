package main

import (
	"fmt"
	"strings"

	"github.com/gobolt/gobolt/tests/corpus"
)

// measureRace compares the variants' CPU time, running them at once on one core.
func measureRace(b *bench) ([]table, error) {
	title := fmt.Sprintf("Run time (share of the input's; median and range of %d rounds)", b.rounds)
	t := table{title: title, format: "%.3f", columns: b.tools}
	for _, name := range b.names {
		cells, err := b.race(name, 1, b.tools)
		if err != nil {
			return nil, err
		}
		t.rows = append(t.rows, row{name, cells})
	}
	return []table{t}, nil
}

// race returns each variant's CPU time as a share of the input's. It fails
// unless all print the same.
func (b *bench) race(name string, scale float64, variants []string) ([]cell, error) {
	args := []string{name, b.binary(name, input)}
	for _, variant := range variants {
		args = append(args, b.binary(name, variant))
	}
	race := b.corpus.Script("race", args...)
	race.Env = append(race.Env, fmt.Sprint("ROUNDS=", b.rounds), fmt.Sprint("SCALE=", scale), "RUNNER=")
	out, err := corpus.Output(race)
	if err != nil {
		return nil, err
	}
	var cells []cell
	lines := strings.Split(strings.TrimSpace(string(out)), "\n")
	for _, line := range lines[2:] { // after the header and the input
		var c cell
		if _, err := fmt.Sscan(line, &c.value, &c.low, &c.high); err != nil {
			return nil, fmt.Errorf("race printed %q: %w", line, err)
		}
		cells = append(cells, c)
	}
	return cells, nil
}
