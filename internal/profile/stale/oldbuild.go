package stale

import (
	"cmp"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/attach"
	"github.com/gobolt/gobolt/internal/profile/blockhash"
	"github.com/gobolt/gobolt/internal/program"
)

// build is the code that was profiled, with the counts laid on its blocks.
type build struct {
	// functions are those that the profile names, by address.
	functions []*oldFunction
	// ran has the stem of every function's name, and whether one of that stem has counts.
	ran     map[string]bool
	sampled bool
}

// oldFunction is a function of the old build.
type oldFunction struct {
	name string
	// rank is its position among all functions.
	rank int
	// outline is nil if the profile did not look into it. It then counts as one block.
	outline blockhash.Function
	counts  []blockCounts
	// jumps are indirect, within the function. calls lead to the entries of others.
	jumps []jump
	calls []call
	// now is what it has become, or nil.
	now *program.Function
}

// blockCounts is the counts of a block.
type blockCounts struct {
	in, out, samples uint64
	// entered is the part of in that came from other functions.
	entered uint64
	edges   [2]uint64 // as blockhash.Block.Successors
	// weight is its part of the profile's total.
	weight float64
}

func (t *blockCounts) count() uint64 { return max(t.in, t.out, t.edges[0]+t.edges[1]) }

type jump struct {
	from, to blockhash.Index
	count    uint64
}

type call struct {
	from   blockhash.Index
	callee *oldFunction
	count  uint64
}

func (f *oldFunction) weight() (sum float64) {
	for _, t := range f.counts {
		sum += t.weight
	}
	return sum
}

// maxCount keeps sums of counts, and their costs in a flow, from overflowing.
const maxCount = 1 << 44

// oldBlock is a block of the old build.
type oldBlock struct {
	addr.Range
	f     *oldFunction
	block blockhash.Index
}

func (s oldBlock) blockCounts() *blockCounts { return &s.f.counts[s.block] }

// oldBlocks are by address.
type oldBlocks []oldBlock

func (all oldBlocks) at(a addr.In) (oldBlock, bool) {
	i, found := slices.BinarySearchFunc(all, a, func(s oldBlock, a addr.In) int { return cmp.Compare(s.Start, a) })
	if !found {
		i--
	}
	if a == 0 || i < 0 || !all[i].Contains(a) {
		return oldBlock{}, false
	}
	return all[i], true
}

func (all oldBlocks) sort() {
	slices.SortStableFunc(all, func(a, b oldBlock) int { return cmp.Compare(a.Start, b.Start) })
}

func readBuild(prof *profile.Profile) (*build, error) {
	starts := prof.Link()
	outlines, err := prof.Build.OutlinesAt(starts)
	if err != nil {
		return nil, err
	}
	b := &build{ran: map[string]bool{}, sampled: len(prof.Branches) == 0}
	blocks := b.findFunctions(prof.Defined(), outlines, starts)
	sites := map[addr.In]uint64{}
	for _, record := range prof.Branches {
		blocks.addBranch(record.From, record.To, record.Count, sites)
	}
	for _, s := range prof.Samples {
		if at, found := blocks.at(s.At); found {
			t := at.blockCounts()
			t.samples = min(t.samples+min(s.Count, maxCount), maxCount)
			t.weight += float64(s.Count)
		}
	}
	return b, nil
}

// findFunctions lists the functions that start at the sorted addresses in named, and returns their blocks.
func (b *build) findFunctions(symbols []profile.Symbol, outlines []blockhash.Function, named []addr.In) oldBlocks {
	var blocks, whole oldBlocks
	for _, o := range outlines {
		f := &oldFunction{outline: o, counts: make([]blockCounts, len(o))}
		for i, block := range o {
			blocks = append(blocks, oldBlock{block.Range, f, blockhash.Index(i)})
		}
	}
	blocks.sort()
	rank := 0
	for _, s := range symbols {
		if attach.IsPLTEntry(s.Name) {
			continue
		}
		rank++
		at, outlined := blocks.at(s.Start)
		_, isNamed := slices.BinarySearch(named, s.Start)
		stem := blockhash.Stem(s.Name)
		b.ran[stem] = b.ran[stem] || isNamed
		if !outlined && isNamed {
			at = oldBlock{s.Range, &oldFunction{counts: make([]blockCounts, 1)}, 0}
			whole = append(whole, at)
		}
		if at.f != nil && at.block == 0 && at.f.name == "" {
			at.f.name = s.Name
			at.f.rank = rank
			b.functions = append(b.functions, at.f)
		}
	}
	blocks = append(blocks, whole...)
	blocks.sort()
	return blocks
}

// addBranch lays a record on the blocks. sites has the sum over the targets of each call.
func (all oldBlocks) addBranch(source, target addr.In, weight uint64, sites map[addr.In]uint64) {
	count := min(weight, maxCount)
	add := func(sum *uint64) { *sum = min(*sum+count, maxCount) }
	from, fromKnown := all.at(source)
	to, toKnown := all.at(target)
	if fromKnown {
		from.blockCounts().weight += float64(weight)
	} else if toKnown {
		to.blockCounts().weight += float64(weight)
	}
	enters := toKnown && to.Start == target
	if enters {
		add(&to.blockCounts().in)
	}
	if enters && from.f == to.f && from.f.outline != nil {
		successors := from.f.outline[from.block].Successors
		if slot := slices.Index(successors[:], to.block); slot >= 0 {
			add(&from.blockCounts().edges[slot])
			return
		}
		if to.block != 0 && successors[0] == blockhash.None {
			from.f.jumps = append(from.f.jumps, jump{from.block, to.block, count})
			add(&from.blockCounts().out)
			return
		}
	}
	if enters {
		add(&to.blockCounts().entered)
	}
	if fromKnown {
		sites[source] = min(sites[source]+count, maxCount)
		from.blockCounts().out = max(from.blockCounts().out, sites[source])
		if enters && to.block == 0 {
			from.f.calls = append(from.f.calls, call{from.block, to.f, count})
		}
	}
}
