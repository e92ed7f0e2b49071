package main

import (
	"fmt"
	"math"
	"slices"
)

// A cell is a figure, and what each round gave if it comes from a race.
type cell struct {
	value  float64
	rounds []float64
}

// absent is the cell of a variant that cannot be made.
var absent = cell{value: math.NaN()}

func (c cell) isAbsent() bool { return math.IsNaN(c.value) }

func medianOf(rounds []float64) cell {
	sorted := slices.Sorted(slices.Values(rounds))
	return cell{(sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2, rounds}
}

// over divides c by base. Rounds are paired, since those of one race met the same disturbances.
func (c cell) over(base cell) cell {
	ratio := cell{value: c.value / base.value}
	for i := range min(len(c.rounds), len(base.rounds)) {
		ratio.rounds = append(ratio.rounds, c.rounds[i]/base.rounds[i])
	}
	return ratio
}

// geometricMean also takes the mean of each round that all the cells have.
func geometricMean(cells []cell) cell {
	mean := func(figure func(cell) float64) float64 {
		var logs float64
		for _, c := range cells {
			logs += math.Log(figure(c))
		}
		return math.Exp(logs / float64(len(cells)))
	}
	shortest := slices.MinFunc(cells, func(a, b cell) int { return len(a.rounds) - len(b.rounds) })
	result := cell{value: mean(func(c cell) float64 { return c.value })}
	for i := range shortest.rounds {
		result.rounds = append(result.rounds, mean(func(c cell) float64 { return c.rounds[i] }))
	}
	return result
}

// text gives the figure in a format, with the range of its rounds.
func (c cell) text(format string) string {
	if c.isAbsent() {
		return "–"
	}
	if len(c.rounds) < 2 {
		return fmt.Sprintf(format, c.value)
	}
	return fmt.Sprintf(format+" ("+format+"–"+format+")", c.value, slices.Min(c.rounds), slices.Max(c.rounds))
}
