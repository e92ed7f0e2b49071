package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gobolt/gobolt/tests/corpus"
)

// measureRace compares the variants' CPU time, running all of them at once on one core.
func measureRace(b *bench) ([]table, error) {
	usual := table{topic: runTimeUsual, unit: b.raceUnit(), format: "%.3f", columns: b.tools}
	best := table{topic: runTimeBest, unit: b.raceUnit(), format: "%.3f", columns: b.bestVariants()}
	for _, name := range b.names {
		variants := existing(name, slices.Concat(usual.columns, best.columns))
		if len(variants) == 0 {
			continue
		}
		cells, err := b.race(name, 1, variants)
		if err != nil {
			return nil, err
		}
		usual.add(name, variants, cells)
		best.add(name, variants, cells)
	}
	return []table{usual, best}, nil
}

func (b *bench) raceUnit() string {
	return fmt.Sprintf("share of the input's; median and range of %d rounds", b.rounds)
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
		const roundsColumn = 4
		var rounds []float64
		for ratio := range strings.SplitSeq(strings.Fields(line)[roundsColumn], ",") {
			round, err := strconv.ParseFloat(ratio, 64)
			if err != nil {
				return nil, fmt.Errorf("race printed %q: %w", line, err)
			}
			rounds = append(rounds, round)
		}
		cells = append(cells, medianOf(rounds))
	}
	return cells, nil
}
