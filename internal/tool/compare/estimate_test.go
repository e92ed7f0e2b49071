package compare

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestIntervalCoversTheTrueRatio(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, runs := range []int{2, 5, 11, 40} {
		const trials, ratio = 4000, 0.8
		covered := 0
		for range trials {
			var original, rewritten []float64
			for round := range runs {
				drift := float64(1 + round)
				original = append(original, drift*math.Exp(random.NormFloat64()/10))
				rewritten = append(rewritten, ratio*drift*math.Exp(random.NormFloat64()/10))
			}
			if e := estimate(original, rewritten); e.Low <= ratio && ratio <= e.High {
				covered++
			}
		}
		if share := float64(covered) / trials; math.Abs(share-0.95) > 0.012 {
			t.Errorf("%d runs: %.3f of the intervals cover it", runs, share)
		}
	}
}

func TestEqualFiguresDoNotDiffer(t *testing.T) {
	if e := estimate([]float64{0, 7, 9}, []float64{0, 7, 9}); e.Low != 1 || e.High != 1 {
		t.Errorf("got %+v", e)
	}
}
