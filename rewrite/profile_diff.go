package rewrite

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/diff"
)

// ProfileDiff says how profile B differs from A. Its JSON form is what "profile diff --json" writes.
type ProfileDiff struct {
	A ProfileTotal `json:"a"`
	B ProfileTotal `json:"b"`
	// OnlyA and OnlyB have counts in one profile alone. Changed have them in both.
	// The largest change is first: of the count or, between samples and branches, of the share.
	OnlyA   []FunctionChange `json:"only_a"`
	OnlyB   []FunctionChange `json:"only_b"`
	Changed []FunctionChange `json:"changed"`
	// Unknown could be counted in only one of the two.
	Unknown []FunctionChange `json:"unknown"`
	// Unchanged is the number of the other functions that have counts.
	Unchanged int      `json:"unchanged"`
	Warnings  []string `json:"warnings,omitempty"`
}

// ProfileTotal is the sum of a profile's counts.
type ProfileTotal struct {
	Total uint64 `json:"total"`
	// Sampled says that the counts are of plain samples, not of branches.
	Sampled bool `json:"sampled"`
}

// FunctionChange is one function in two profiles. A side is zero if its profile does not know the function.
type FunctionChange struct {
	A FunctionCount `json:"a"`
	B FunctionCount `json:"b"`
}

// DiffProfiles compares two profiles without their programs, which may be different builds.
func DiffProfiles(ctx context.Context, a, b string) (_ *ProfileDiff, err error) {
	defer parallel.Recover(&err)
	first, err := readNamedProfile(ctx, a)
	if err != nil {
		return nil, err
	}
	second, err := readNamedProfile(ctx, b)
	if err != nil {
		return nil, err
	}
	pairs, err := diff.Functions(first, second)
	if err != nil {
		return nil, fmt.Errorf("%s and %s: %w", a, b, err)
	}
	d := &ProfileDiff{
		A: ProfileTotal{Sampled: len(first.Samples) > 0}, B: ProfileTotal{Sampled: len(second.Samples) > 0},
		OnlyA: []FunctionChange{}, OnlyB: []FunctionChange{}, Changed: []FunctionChange{}, Unknown: []FunctionChange{},
		Warnings: slices.Concat(first.Warnings, second.Warnings),
	}
	for _, pair := range pairs {
		d.A.Total = profile.AddCounts(d.A.Total, pair.A.Count)
		d.B.Total = profile.AddCounts(d.B.Total, pair.B.Count)
	}
	for _, pair := range pairs {
		change := FunctionChange{newFunctionCount(pair.A), newFunctionCount(pair.B)}
		if pair.Uncounted {
			d.Unknown = append(d.Unknown, change)
		} else {
			d.add(change)
		}
	}
	for _, list := range [][]FunctionChange{d.OnlyA, d.OnlyB, d.Changed, d.Unknown} {
		slices.SortStableFunc(list, func(x, y FunctionChange) int { return cmp.Compare(d.distance(y), d.distance(x)) })
	}
	if d.A.Sampled != d.B.Sampled {
		d.Warnings = append(d.Warnings, "one profile has samples, which measure time, and the other has branches; only their shares are compared")
	}
	if d.A.Sampled && len(d.OnlyB) > 0 || d.B.Sampled && len(d.OnlyA) > 0 {
		d.Warnings = append(d.Warnings, "a function that has no samples may still have run")
	}
	return d, nil
}

func (d *ProfileDiff) add(c FunctionChange) {
	switch {
	case c.B.Count == 0:
		d.OnlyA = append(d.OnlyA, c)
	case c.A.Count == 0:
		d.OnlyB = append(d.OnlyB, c)
	case d.distance(c) > 0 || d.A.Sampled == d.B.Sampled && c.A.Entries != c.B.Entries:
		d.Changed = append(d.Changed, c)
	default:
		d.Unchanged++
	}
}

// distance is the size of a change.
func (d *ProfileDiff) distance(c FunctionChange) float64 {
	if d.A.Sampled == d.B.Sampled {
		return float64(max(c.A.Count, c.B.Count) - min(c.A.Count, c.B.Count))
	}
	return math.Abs(float64(c.B.Count)/float64(max(d.B.Total, 1)) - float64(c.A.Count)/float64(max(d.A.Total, 1)))
}
