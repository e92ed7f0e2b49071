package emit

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/program"
)

// A line can lie only in the cache set that its address selects, so code that would fit the cache
// still misses where too many hot lines share a set. So the hottest 150 lines should be spread evenly,
// and so should the hottest 225, and so on: those of the whole run, and those of each phase if the profile
// tells any. Each function is placed up to a few lines later, if its hot lines then meet emptier sets.

const (
	// cacheSets is that of the usual first-level cache: 32 KiB in 8 ways.
	cacheSets = 64
	// Less code than this cannot crowd a set.
	minCrowdedLines = 256

	hottestLines, tierGrowth, tiers = 150, 1.5, 6

	// How much the whole run weighs if there are phases, and how much those weigh in all.
	wholeRunWeight, phasesWeight = 0.2, 2

	maxSkippedLines = 15
	// Costs are in hot lines that share a set with one too many.
	firstSkipCost, skipCost = 0.6, 0.2
)

// lineCount is how often one cache line of a fragment runs in one phase.
type lineCount struct {
	phase program.Phase
	line  uint32
	count float32
}

// lineCounts returns the counts of the first fragment's lines, phase by phase.
func (as *assembly) lineCounts() (lines []lineCount) {
	counts := make([]float32, as.outFrags[0].End/cacheLine+1)
	add := func(id program.BlockID, count uint64) {
		s := &as.slots[id]
		for line := s.at / cacheLine; s.outFrag == 0 && line*cacheLine < s.at+addr.Out(s.body)+addr.Out(s.conditional); line++ {
			counts[line] = max(counts[line], float32(count))
		}
	}
	endPhase := func(phase program.Phase) {
		for line, count := range counts {
			if count > 0 {
				lines = append(lines, lineCount{phase, uint32(line), count})
			}
		}
		clear(counts)
	}
	for _, id := range as.f.Layout[0] {
		add(id, as.f.Blocks[id].Count)
	}
	endPhase(program.WholeRun)
	for i, ran := range as.f.Phases {
		add(ran.Block, ran.Count)
		if i+1 == len(as.f.Phases) || as.f.Phases[i+1].Phase != ran.Phase {
			endPhase(ran.Phase)
		}
	}
	return lines
}

// setModel counts the lines placed so far, by phase. An empty model has no preference.
type setModel []phaseLoad

// phaseLoad counts the lines of one phase, by tier and set.
type phaseLoad struct {
	// least is the lowest count in each tier, which includes those before it.
	least, weight, placed [tiers]float32
	load                  [tiers][cacheSets]float32
}

func newSetModel(fragments []*codeFragment) setModel {
	var byPhase [][]float32
	for _, u := range fragments {
		for _, l := range u.lineCounts {
			for int(l.phase) >= len(byPhase) {
				byPhase = append(byPhase, nil)
			}
			byPhase[l.phase] = append(byPhase[l.phase], l.count)
		}
	}
	if len(byPhase) == 0 || len(byPhase[program.WholeRun]) < minCrowdedLines {
		return nil
	}
	var allAtRisk float32
	for phase, counts := range byPhase {
		slices.Sort(counts)
		if program.Phase(phase) != program.WholeRun {
			allAtRisk += atRisk(counts)
		}
	}
	m := make(setModel, len(byPhase))
	if allAtRisk == 0 {
		m[program.WholeRun] = newPhaseLoad(byPhase[program.WholeRun], 1)
		return m
	}
	m[program.WholeRun] = newPhaseLoad(byPhase[program.WholeRun], wholeRunWeight)
	for phase := 1; phase < len(m); phase++ {
		m[phase] = newPhaseLoad(byPhase[phase], phasesWeight*atRisk(byPhase[phase])/allAtRisk)
	}
	return m
}

// atRisk is how often those lines run that the cache may or may not hold, given the counts of all in rising order.
func atRisk(counts []float32) (sum float32) {
	const hopeless = 3 * minCrowdedLines
	for _, count := range counts[max(0, len(counts)-hopeless):max(0, len(counts)-minCrowdedLines)] {
		sum += count
	}
	return sum
}

// newPhaseLoad finds the tiers in counts of rising order. Hotter tiers weigh more.
func newPhaseLoad(counts []float32, weight float32) (phase phaseLoad) {
	size := float64(hottestLines)
	for tier := 0; tier < tiers && len(counts) > 0; tier++ {
		phase.least[tier] = counts[max(0, len(counts)-int(size)-1)] + 1
		phase.weight[tier] = weight
		size *= tierGrowth
		weight /= tierGrowth
	}
	return phase
}

// eachHotLine yields the set of each of a fragment's lines, once for each phase and tier that it is in.
func (m setModel) eachHotLine(u *codeFragment, start addr.Out, yield func(phase *phaseLoad, tier, set int)) {
	first := int((start + cacheLine/2) / cacheLine % cacheSets)
	for _, l := range u.lineCounts {
		phase := &m[l.phase]
		for tier := tiers - 1; tier >= 0 && l.count >= phase.least[tier]; tier-- {
			yield(phase, tier, (first+int(l.line))%cacheSets)
		}
	}
}

// bestFrom returns from, or an address some whole lines later that suits the fragment better.
func (m setModel) bestFrom(u *codeFragment, from addr.Out) addr.Out {
	if m == nil || u.Size() < 2*cacheLine {
		return from
	}
	// How much fuller than average the sets are that it would use, by the lines skipped.
	var crowding [maxSkippedLines + 1]float32
	m.eachHotLine(u, from, func(phase *phaseLoad, tier, set int) {
		for skipped := range crowding {
			crowding[skipped] += phase.weight[tier] * (phase.load[tier][(set+skipped)%cacheSets] - phase.placed[tier]/cacheSets)
		}
	})
	best, least := 0, crowding[0]
	for skipped := 1; skipped <= maxSkippedLines; skipped++ {
		if cost := crowding[skipped] + firstSkipCost + skipCost*float32(skipped); cost < least {
			best, least = skipped, cost
		}
	}
	return from + addr.Out(best*cacheLine)
}

// add counts a fragment that has got its address.
func (m setModel) add(u *codeFragment) {
	if m == nil {
		return
	}
	m.eachHotLine(u, u.Start, func(phase *phaseLoad, tier, set int) {
		phase.load[tier][set]++
		phase.placed[tier]++
	})
}
