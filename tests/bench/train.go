package main

import (
	"fmt"
	"path/filepath"
	"slices"
)

// measureTrain takes each program through "optimize --train", and checks that
// the output prints the same results. The figures include the training run.
func measureTrain(b *bench) ([]table, error) {
	if !slices.Contains(b.tools, gobolt) {
		return nil, nil
	}
	wall := table{topic: "Time to instrument, train and optimize", unit: "seconds", format: "%.1f", columns: []string{gobolt}}
	memory := table{topic: "Peak memory to instrument, train and optimize", unit: "MiB resident", format: "%.1f", columns: wall.columns}
	for _, name := range b.names {
		seconds, mebibytes, err := b.timeCommand(b.trainCommand(name, trained))
		if err != nil {
			return nil, err
		}
		if err := b.checkResults(name, trained); err != nil {
			return nil, err
		}
		wall.rows = append(wall.rows, row{name, []cell{{value: seconds}}})
		memory.rows = append(memory.rows, row{name, []cell{{value: mebibytes}}})
	}
	return []table{wall, memory}, nil
}

// trainCommand returns the command line with which gobolt records a profile and makes a variant from it.
func (b *bench) trainCommand(name, variant string) []string {
	return append([]string{
		"env", "CORPUS=" + b.corpus.Dir, "SCALE=1", "RUNNER=", "WORKLOAD=" + filepath.Join(b.corpus.Scripts, "run-workload"),
		b.path(gobolt), "optimize", b.binary(name, input), "-o", b.binary(name, variant),
		"--train", fmt.Sprintf(`"$WORKLOAD" %s train {}`, name),
	}, flagsOf(name, variant)...)
}
