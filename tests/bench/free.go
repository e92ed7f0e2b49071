package main

import (
	"slices"

	"github.com/gobolt/gobolt/tests/corpus"
)

// measureFree reports how much code gobolt understands well enough to reorder.
func measureFree(b *bench) ([]table, error) {
	if !slices.Contains(b.tools, gobolt) {
		return nil, nil
	}
	t := table{topic: "Code bytes that are free", format: "%.2f%%", columns: []string{gobolt}}
	return b.tabulate(t, func(name, variant string) (float64, error) {
		return corpus.FreePercent(b.binary(name, variant) + ".json")
	})
}
