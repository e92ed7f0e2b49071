package bisect

import (
	"slices"
	"testing"
)

func TestMinimizeFindsJustTheCulpritsInFewRuns(t *testing.T) {
	all := make([]int, 100_000)
	for i := range all {
		all[i] = i
	}
	for _, culprits := range [][]int{{0}, {99_999}, {7, 8}, {3, 70_000}, {1, 50_000, 99_998}} {
		runs := 0
		got, err := minimize(all, func(set []int) (bool, error) {
			runs++
			return !slices.ContainsFunc(culprits, func(c int) bool { return !slices.Contains(set, c) }), nil
		})
		if err != nil || !slices.Equal(got, culprits) || runs > 36*len(culprits) {
			t.Errorf("want %v, got %v in %d runs: %v", culprits, got, runs, err)
		}
	}
}
