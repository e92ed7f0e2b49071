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
		args := []string{name}
		for _, variant := range b.variants() {
			args = append(args, b.binary(name, variant))
		}
		race := b.corpus.Script("race", args...)
		race.Env = append(race.Env, fmt.Sprint("ROUNDS=", b.rounds), "SCALE=1", "RUNNER=")
		out, err := corpus.Output(race)
		if err != nil {
			return nil, err
		}
		r := row{program: name}
		lines := strings.Split(strings.TrimSpace(string(out)), "\n")
		for _, line := range lines[2:] { // after the header and the input
			var c cell
			if _, err := fmt.Sscan(line, &c.value, &c.low, &c.high); err != nil {
				return nil, fmt.Errorf("race printed %q: %w", line, err)
			}
			r.cells = append(r.cells, c)
		}
		t.rows = append(t.rows, r)
	}
	return []table{t}, nil
}
