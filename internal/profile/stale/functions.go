package stale

import (
	"cmp"
	"slices"

	"github.com/gobolt/gobolt/internal/lift"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/profile/blockhash"
	"github.com/gobolt/gobolt/internal/program"
)

// maxCandidates bounds how many functions are compared with an old one for any one reason.
const maxCandidates = 16

// minLikeness is the share of their blocks that functions with different names must have in common.
const minLikeness = 0.3

// offer proposes a pair.
type offer struct {
	old   *oldFunction
	now   *program.Function
	score float64
}

// accept takes the best offers first.
func (r *refresher) accept(offers []offer) {
	slices.SortStableFunc(offers, func(a, b offer) int { return cmp.Compare(b.score, a.score) })
	for _, o := range offers {
		if o.old.now == nil && r.oldOf[o.now] == nil {
			o.old.now = o.now
			r.oldOf[o.now] = o.old
		}
	}
}

func (r *refresher) name(f *program.Function) string { return r.names[f.Fragments[0].Index] }

func (r *refresher) pairFunctions() error {
	if err := r.pairByName(); err != nil {
		return err
	}
	return r.pairByBlocks()
}

// pairByName lets the blocks choose between namesakes, whose numbers shift from build to build.
func (r *refresher) pairByName() error {
	byStem, byName := map[string][]*program.Function{}, map[string]*program.Function{}
	for _, f := range r.p.Functions {
		if name := r.name(f); !blockhash.IsAddress(name) {
			byStem[blockhash.Stem(name)] = append(byStem[blockhash.Stem(name)], f)
			byName[name] = f
		}
	}
	offers := make([][]offer, len(r.old.functions))
	err := parallel.EachWith(r.pool, len(offers), func(builder *lift.Builder, i int) error {
		old := r.old.functions[i]
		candidates, same := byStem[blockhash.Stem(old.name)], byName[old.name]
		if len(candidates) > maxCandidates {
			at := max(0, slices.Index(candidates, same)-maxCandidates/2)
			candidates = candidates[at:min(at+maxCandidates, len(candidates))]
		}
		var blocks blockhash.Set
		if len(candidates) > 1 {
			blocks = old.outline.Set()
		}
		for _, f := range candidates {
			o := offer{old, f, 0}
			if len(candidates) > 1 {
				o.score = blocks.Likeness(r.blockSet(builder, f))
			}
			if f == same {
				o.score += minLikeness
			}
			if o.score >= minLikeness || len(candidates) == 1 {
				offers[i] = append(offers[i], o)
			}
		}
		return nil
	})
	r.accept(slices.Concat(offers...))
	return err
}

// pairByBlocks finds functions that were renamed, or have no name.
func (r *refresher) pairByBlocks() error {
	unpairedOld := slices.DeleteFunc(slices.Clone(r.old.functions), func(f *oldFunction) bool { return f.now != nil || f.outline == nil })
	if len(unpairedOld) == 0 {
		return nil
	}
	// A function that was there under its name, and did not run, is still that function.
	unpaired := slices.DeleteFunc(slices.Clone(r.p.Functions), func(f *program.Function) bool {
		ran, known := r.old.ran[blockhash.Stem(r.name(f))]
		return r.oldOf[f] != nil || f.Treatment != program.Free || known && !ran && !blockhash.IsAddress(r.name(f))
	})
	sets := make([]blockhash.Set, len(unpaired))
	err := parallel.EachWith(r.pool, len(sets), func(builder *lift.Builder, i int) error {
		sets[i] = r.blockSet(builder, unpaired[i])
		return nil
	})
	if err != nil {
		return err
	}
	r.accept(offersByRareBlocks(unpairedOld, unpaired, sets))
	r.accept(r.offersByPlace(unpaired, sets))
	return nil
}

// offersByRareBlocks offers each old function the one that is clearly most like it.
func offersByRareBlocks(unpairedOld []*oldFunction, unpaired []*program.Function, sets []blockhash.Set) (offers []offer) {
	holders := map[blockhash.Key][]int{}
	for i, set := range sets {
		for _, k := range set {
			if list := holders[k]; len(list) <= maxCandidates && (len(list) == 0 || list[len(list)-1] != i) {
				holders[k] = append(list, i)
			}
		}
	}
	for _, old := range unpairedOld {
		blocks, votes := old.outline.Set(), map[int]int{}
		for _, k := range blocks {
			if len(holders[k]) <= maxCandidates {
				for _, i := range holders[k] {
					votes[i]++
				}
			}
		}
		var best offer
		tied := false
		for i, n := range votes {
			if len(votes) > maxCandidates && n < 2 {
				continue
			}
			if score := blocks.Likeness(sets[i]); score >= best.score {
				tied = score == best.score
				best = offer{old, unpaired[i], score}
			}
		}
		if best.score >= minLikeness && !tied {
			offers = append(offers, best)
		}
	}
	return offers
}

// offersByPlace offers each old function those that lie about as far from its paired neighbours as it did.
func (r *refresher) offersByPlace(unpaired []*program.Function, sets []blockhash.Set) (offers []offer) {
	for _, inOrder := range [...]bool{true, false} {
		var anchor *oldFunction
		for i := range r.old.functions {
			if !inOrder {
				i = len(r.old.functions) - 1 - i
			}
			old := r.old.functions[i]
			if old.now != nil {
				anchor = old
			}
			if old.now != nil || old.outline == nil || anchor == nil {
				continue
			}
			expected, blocks := anchor.now.Fragments[0].Index+old.rank-anchor.rank, old.outline.Set()
			at, _ := slices.BinarySearchFunc(unpaired, expected, func(f *program.Function, index int) int { return f.Fragments[0].Index - index })
			for j := max(0, at-maxCandidates/2); j < min(at+maxCandidates/2, len(unpaired)); j++ {
				off := unpaired[j].Fragments[0].Index - expected
				if score := blocks.Likeness(sets[j]); score >= minLikeness {
					offers = append(offers, offer{old, unpaired[j], score + minLikeness/float64(1+max(off, -off))})
				}
			}
		}
	}
	return offers
}

func (r *refresher) blockSet(builder *lift.Builder, f *program.Function) blockhash.Set {
	if f.Treatment != program.Free {
		return nil
	}
	return r.hasher.Append(nil, builder.Sketch(r.p, f)).Set()
}
