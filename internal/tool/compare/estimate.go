package compare

import "math"

// Estimate compares one figure. Original and Rewritten are geometric means.
// Low and High bound the 95% confidence interval of Ratio, which is new over old.
type Estimate struct {
	Original, Rewritten, Ratio, Low, High float64
}

// estimate applies Student's t to the logarithms of the ratios of two or more rounds.
// The two runs of a round are close in time, so a slow drift of the machine cancels.
func estimate(original, rewritten []float64) Estimate {
	const least = 1e-6 // the clocks' unit; 0 has no logarithm
	log := func(value float64) float64 { return math.Log(max(value, least)) }
	n := float64(len(original))
	var before, change, squares float64
	for i := range original {
		before += log(original[i]) / n
		change += (log(rewritten[i]) - log(original[i])) / n
	}
	for i := range original {
		deviation := log(rewritten[i]) - log(original[i]) - change
		squares += deviation * deviation
	}
	margin := studentT(len(original)-1) * math.Sqrt(squares/(n-1)/n)
	return Estimate{math.Exp(before), math.Exp(before + change), math.Exp(change), math.Exp(change - margin), math.Exp(change + margin)}
}

// studentT returns the 97.5th percentile of Student's distribution.
func studentT(degrees int) float64 {
	exact := []float64{12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262}
	if degrees <= len(exact) {
		return exact[degrees-1]
	}
	// The first terms of its expansion around the normal distribution.
	v := float64(degrees)
	return 1.95996 + 2.37227/v + 2.8225/(v*v) + 2.5558/(v*v*v)
}
