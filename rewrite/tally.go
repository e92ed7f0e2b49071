package rewrite

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/profile/perf"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/tool/metrics"
)

func (t *Tally) add(f *program.Function, moved bool, n uint64) {
	t.Total += n
	switch f.Treatment {
	case program.Free:
		t.Free += n
	case program.Rigid:
		t.Rigid += n
	case program.Pinned:
		t.Pinned += n
	}
	if moved {
		t.Moved += n
	}
}

func newResult(done layout, warnings []string) *Result {
	result := &Result{Reasons: []Reason{}, Warnings: append([]string{}, warnings...)}
	position := map[program.Verdict]int{}
	var largest []uint64
	for _, f := range done.program.Functions {
		result.Functions.add(f, done.moves.Has(f), 1)
		result.Bytes.add(f, done.moves.Has(f), f.Size())
		if f.Treatment == program.Free {
			continue
		}
		i, seen := position[f.Verdict]
		if !seen {
			i = len(largest)
			position[f.Verdict] = i
			result.Reasons = append(result.Reasons, Reason{Treatment: f.Treatment.String(), Code: f.Reason.Code(), Reason: f.Reason.String()})
			largest = append(largest, 0)
		}
		entry := &result.Reasons[i]
		entry.Functions++
		entry.Bytes += f.Size()
		if f.Size() > largest[i] {
			// The name lies in the input's mapping, which is about to go.
			entry.Example = strings.Clone(f.Name())
			largest[i] = f.Size()
		}
	}
	slices.SortStableFunc(result.Reasons, func(a, b Reason) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return result
}

// newSamples returns nil if nothing was recorded.
func newSamples(spread *perf.Spread) *Samples {
	if spread.Total == 0 {
		return nil
	}
	total := float64(spread.Total)
	samples := &Samples{Total: spread.Total, InInput: float64(spread.Taken) / total, Elsewhere: []FileShare{}}
	for _, f := range spread.Rest() {
		samples.Elsewhere = append(samples.Elsewhere, FileShare{f.Path, float64(f.Samples) / total})
	}
	return samples
}

func newProfileResult(fit profileFit, before, after metrics.Footprint) *ProfileResult {
	return &ProfileResult{
		Matched:       fit.matched,
		Stale:         fit.stale,
		Samples:       fit.samples,
		HotBytes:      Change{before.HotBytes, after.HotBytes},
		HotPages:      Change{before.HotPages, after.HotPages},
		TakenBranches: Change{before.TakenBranches(), after.TakenBranches()},
		Executed: Executed{
			Instructions:     Change{before.Instructions, after.Instructions},
			ForwardBranches:  Change{before.Forward.Executed, after.Forward.Executed},
			ForwardTaken:     Change{before.Forward.Taken, after.Forward.Taken},
			BackwardBranches: Change{before.Backward.Executed, after.Backward.Executed},
			BackwardTaken:    Change{before.Backward.Taken, after.Backward.Taken},
			Jumps:            Change{before.Jumps, after.Jumps},
			IndirectJumps:    Change{before.IndirectJumps, after.IndirectJumps},
			Calls:            Change{before.Calls, after.Calls},
			IndirectCalls:    Change{before.IndirectCalls, after.IndirectCalls},
			PLTCalls:         Change{before.PLTCalls, after.PLTCalls},
		},
	}
}
