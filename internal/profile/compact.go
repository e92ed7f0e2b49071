package profile

import (
	"cmp"
	"math"
	"slices"
)

// MaxCount is the largest count that llvm-bolt reads.
const MaxCount = math.MaxInt64

// AddCounts is a sum that stops at MaxCount.
func AddCounts(a, b uint64) uint64 { return min(min(a, MaxCount)+min(b, MaxCount), MaxCount) }

// Compact sorts the records by address, and sums those of the same place or pair of
// places. The order in which they were read then has no effect on what is made from them.
func (p *Profile) Compact() {
	p.Branches = sortAndSum(p.Branches, compareBranches, addBranches)
	p.Stacked = sortAndSum(p.Stacked, compareBranches, addBranches)
	p.Samples = sortAndSum(p.Samples, compareSamples, addSamples)
	p.Runs = sortAndSum(p.Runs, compareRuns, func(sum, r Run) Run {
		return Run{r.Start, r.Last, AddCounts(sum.Count, r.Count)}
	})
	p.compacted = p.Len()
}

// CompactIfGrown compacts p once it has doubled, which bounds the memory that repeated records take.
func (p *Profile) CompactIfGrown() {
	const tooFewToMatter = 1 << 16
	if p.Len() > 2*p.compacted+tooFewToMatter {
		p.Compact()
	}
}

func compareBranches(a, b Branch) int {
	if a.From != b.From {
		return cmp.Compare(a.From, b.From)
	}
	return cmp.Compare(a.To, b.To)
}

func addBranches(sum, b Branch) Branch {
	return Branch{b.From, b.To, AddCounts(sum.Count, b.Count), AddCounts(sum.Mispredicted, b.Mispredicted)}
}

func compareSamples(a, b Sample) int { return cmp.Compare(a.At, b.At) }

func addSamples(sum, s Sample) Sample { return Sample{s.At, AddCounts(sum.Count, s.Count)} }

func compareRuns(a, b Run) int {
	return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.Last, b.Last))
}

// sortAndSum works in place. Even a lone record goes through add, which bounds its count.
func sortAndSum[Record any](list []Record, compare func(a, b Record) int, add func(sum, r Record) Record) []Record {
	slices.SortFunc(list, compare)
	sums := list[:0]
	for _, r := range list {
		if last := len(sums) - 1; last >= 0 && compare(sums[last], r) == 0 {
			sums[last] = add(sums[last], r)
		} else {
			var zero Record
			sums = append(sums, add(zero, r))
		}
	}
	return sums
}
