package emit

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
)

// A line can lie only in the cache set that its address selects, so code that would fit the cache
// still misses where too many hot lines share a set. A profile does not say which lines run in the
// same phase. So the hottest 150 lines should be spread evenly, and so should the hottest 225, and so
// on. Each function is placed up to a few lines later, if its hot lines then meet emptier sets.

const (
	// cacheSets is that of the usual first-level cache: 32 KiB in 8 ways.
	cacheSets = 64
	// Less code than this cannot crowd a set.
	minCrowdedLines = 256

	hottestLines, tierGrowth, tiers = 150, 1.5, 6

	maxSkippedLines = 15
	// Costs are in hot lines that share a set with one too many.
	firstSkipCost, skipCost = 0.6, 0.2
)

// setModel counts the lines placed so far, by tier and set. A nil model has no preference.
type setModel struct {
	// least is the lowest count in each tier, which includes those before it.
	least  [tiers]float32
	load   [tiers][cacheSets]float32
	placed [tiers]float32
}

// lineCounts returns how often each cache line of the first fragment runs.
func (as *assembly) lineCounts() []float32 {
	counts := make([]float32, as.outFrags[0].End/cacheLine+1)
	for _, id := range as.f.Layout[0] {
		s := &as.slots[id]
		for line := s.at / cacheLine; line*cacheLine < s.at+addr.Out(s.body)+addr.Out(s.conditional); line++ {
			counts[line] = max(counts[line], float32(as.f.Blocks[id].Count))
		}
	}
	return counts
}

func newSetModel(fragments []*codeFragment) *setModel {
	var counts []float32
	for _, u := range fragments {
		counts = append(counts, u.lineCounts...)
	}
	if len(counts) < minCrowdedLines {
		return nil
	}
	slices.Sort(counts)
	m, size := &setModel{}, float64(hottestLines)
	for tier := range tiers {
		m.least[tier], size = counts[max(0, len(counts)-int(size)-1)]+1, size*tierGrowth
	}
	return m
}

// eachHotLine yields the set of each of a fragment's lines, once for each tier that it is in.
func (m *setModel) eachHotLine(u *codeFragment, start addr.Out, yield func(tier, set int)) {
	first := int((start + cacheLine/2) / cacheLine % cacheSets)
	for line, count := range u.lineCounts {
		for tier := tiers - 1; tier >= 0 && count >= m.least[tier]; tier-- {
			yield(tier, (first+line)%cacheSets)
		}
	}
}

// crowding is how much fuller than average the sets are that a fragment would use. Hotter tiers weigh more.
func (m *setModel) crowding(u *codeFragment, start addr.Out) (sum float32) {
	m.eachHotLine(u, start, func(tier, set int) { sum += tierWeights[tier] * (m.load[tier][set] - m.placed[tier]/cacheSets) })
	return sum
}

var tierWeights = func() (weights [tiers]float32) {
	for tier, weight := 0, float32(1); tier < tiers; tier, weight = tier+1, weight/tierGrowth {
		weights[tier] = weight
	}
	return weights
}()

// bestFrom returns from, or an address some whole lines later that suits the fragment better.
func (m *setModel) bestFrom(u *codeFragment, from addr.Out) addr.Out {
	if m == nil || len(u.lineCounts) <= 2 || slices.Max(u.lineCounts) < m.least[tiers-1] {
		return from
	}
	best, least := from, m.crowding(u, from)
	for skipped := 1; skipped <= maxSkippedLines; skipped++ {
		at := from + addr.Out(skipped*cacheLine)
		if cost := m.crowding(u, at) + firstSkipCost + skipCost*float32(skipped); cost < least {
			best, least = at, cost
		}
	}
	return best
}

// add counts a fragment that has got its address.
func (m *setModel) add(u *codeFragment) {
	if m != nil {
		m.eachHotLine(u, u.Start, func(tier, set int) { m.load[tier][set]++; m.placed[tier]++ })
	}
}
