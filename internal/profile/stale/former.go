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
	functions []*former
	// ran has the stem of every function's name, and whether one of that stem has counts.
	ran     map[string]bool
	sampled bool
}

// former is a function of the old build.
type former struct {
	name string
	// rank is its position among all functions.
	rank int
	// outline is nil if the profile did not look into it. It then has one tally.
	outline blockhash.Function
	tallies []tally
	// jumps are indirect, within the function. calls lead to the entries of others.
	jumps []jump
	calls []call
	// now is what it has become, or nil.
	now *program.Function
}

// tally is the counts of a block.
type tally struct {
	in, out, samples uint64
	// entered is the part of in that came from other functions.
	entered uint64
	ways    [2]uint64 // as outline.Block.Successors
	// weight is its part of the profile's total.
	weight float64
}

func (t *tally) count() uint64 { return max(t.in, t.out, t.ways[0]+t.ways[1]) }

type jump struct {
	from, to blockhash.Index
	count    uint64
}

type call struct {
	from   blockhash.Index
	callee *former
	count  uint64
}

func (f *former) weight() (sum float64) {
	for _, t := range f.tallies {
		sum += t.weight
	}
	return sum
}

// maxCount keeps sums of counts, and their costs in a flow, from overflowing.
const maxCount = 1 << 44

// spot is a block of the old build.
type spot struct {
	addr.Range
	f     *former
	block blockhash.Index
}

func (s spot) tally() *tally { return &s.f.tallies[s.block] }

// spots are by address.
type spots []spot

func (all spots) at(a addr.In) (spot, bool) {
	i, found := slices.BinarySearchFunc(all, a, func(s spot, a addr.In) int { return cmp.Compare(s.Start, a) })
	if !found {
		i--
	}
	if a == 0 || i < 0 || !all[i].Contains(a) {
		return spot{}, false
	}
	return all[i], true
}

func (all spots) sort() {
	slices.SortStableFunc(all, func(a, b spot) int { return cmp.Compare(a.Start, b.Start) })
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
			t := at.tally()
			t.samples, t.weight = min(t.samples+min(s.Count, maxCount), maxCount), t.weight+float64(s.Count)
		}
	}
	return b, nil
}

// findFunctions lists the functions that start at the sorted addresses in named, and returns their blocks.
func (b *build) findFunctions(symbols []profile.Symbol, outlines []blockhash.Function, named []addr.In) spots {
	var blocks, whole spots
	for _, o := range outlines {
		f := &former{outline: o, tallies: make([]tally, len(o))}
		for i, block := range o {
			blocks = append(blocks, spot{block.Range, f, blockhash.Index(i)})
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
			at = spot{s.Range, &former{tallies: make([]tally, 1)}, 0}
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
func (all spots) addBranch(source, target addr.In, weight uint64, sites map[addr.In]uint64) {
	count := min(weight, maxCount)
	add := func(sum *uint64) { *sum = min(*sum+count, maxCount) }
	from, fromKnown := all.at(source)
	to, toKnown := all.at(target)
	if fromKnown {
		from.tally().weight += float64(weight)
	} else if toKnown {
		to.tally().weight += float64(weight)
	}
	enters := toKnown && to.Start == target
	if enters {
		add(&to.tally().in)
	}
	if enters && from.f == to.f && from.f.outline != nil {
		successors := from.f.outline[from.block].Successors
		if way := slices.Index(successors[:], to.block); way >= 0 {
			add(&from.tally().ways[way])
			return
		}
		if to.block != 0 && successors[0] == blockhash.None {
			from.f.jumps = append(from.f.jumps, jump{from.block, to.block, count})
			add(&from.tally().out)
			return
		}
	}
	if enters {
		add(&to.tally().entered)
	}
	if fromKnown {
		sites[source] = min(sites[source]+count, maxCount)
		from.tally().out = max(from.tally().out, sites[source])
		if enters && to.block == 0 {
			from.f.calls = append(from.f.calls, call{from.block, to.f, count})
		}
	}
}
