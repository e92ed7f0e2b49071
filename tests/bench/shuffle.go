package main

import "slices"

// checkShuffled gives no figures. It fails unless each program survives having all its code moved.
func checkShuffled(b *bench) ([]table, error) {
	if !slices.Contains(b.tools, gobolt) {
		return nil, nil
	}
	return nil, b.optimizeAll([]string{shuffled})
}
