package diff

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/gobolt/gobolt/internal/format/symname"
	"github.com/gobolt/gobolt/internal/profile/blockhash"
)

const (
	// maxCandidates bounds how many functions one is compared with, for any one reason.
	maxCandidates = 16
	// minLikeness is the share of their blocks that functions must have in common, unless their names decide.
	minLikeness = 0.3
)

// offer proposes a pair.
type offer struct {
	a, b  *function
	score float64
}

// accept takes the best offers first.
func accept(offers []offer) {
	slices.SortStableFunc(offers, func(x, y offer) int { return cmp.Compare(y.score, x.score) })
	for _, o := range offers {
		join(o.a, o.b)
	}
}

func join(a, b *function) {
	if a.partner == nil && b.partner == nil {
		a.partner, b.partner = b, a
	}
}

func unpaired(all []*function) []*function {
	return slices.DeleteFunc(slices.Clone(all), func(f *function) bool { return f.partner != nil })
}

func groupBy[Key comparable](all []*function, key func(*function) Key) map[Key][]*function {
	groups := map[Key][]*function{}
	for _, f := range all {
		k := key(f)
		groups[k] = append(groups[k], f)
	}
	return groups
}

// pairEqual pairs the functions that have the same key. Several with one key pair in their order.
func pairEqual[Key comparable](inA, inB []*function, key func(*function) Key) {
	others := groupBy(inB, key)
	for k, group := range groupBy(inA, key) {
		for i := range min(len(group), len(others[k])) {
			join(group[i], others[k][i])
		}
	}
}

// stem is empty for a function that has no name.
func stem(f *function) string {
	if blockhash.IsAddress(f.Name) {
		return ""
	}
	return blockhash.Stem(f.Name)
}

// pairByStem lets the blocks choose between namesakes and clones, whose numbers shift from build to build.
func pairByStem(inA, inB []*function) {
	others := groupBy(unpaired(inB), stem)
	for name, group := range groupBy(unpaired(inA), stem) {
		candidates := others[name]
		switch {
		case name == "":
		case len(group) == 1 && len(candidates) == 1:
			// A text lists only what ran, so there f/1 and f/2 are two functions.
			if group[0].outline != nil || !areNamesakes(group[0], candidates[0]) {
				join(group[0], candidates[0])
			}
		case len(candidates) > maxCandidates:
			pairIdentical(group, candidates)
			pairEqual(unpaired(group), unpaired(candidates), func(f *function) string { return f.Name })
		default:
			accept(offersAmong(group, candidates))
		}
	}
}

// areNamesakes reports whether two names differ only in the numbers of local symbols.
func areNamesakes(a, b *function) bool {
	symbolA, isLocalA := symname.CutLocal(a.Name)
	symbolB, isLocalB := symname.CutLocal(b.Name)
	return isLocalA && isLocalB && symbolA == symbolB && a.Name != b.Name
}

func offersAmong(group, candidates []*function) (offers []offer) {
	for _, a := range group {
		for _, b := range candidates {
			score := a.set().Likeness(b.set())
			if a.Name == b.Name {
				score += minLikeness
			}
			if score >= minLikeness {
				offers = append(offers, offer{a, b, score})
			}
		}
	}
	return offers
}

// pairIdentical pairs functions that have the same blocks.
func pairIdentical(inA, inB []*function) {
	pairEqual(outlined(inA), outlined(inB), func(f *function) string {
		var text []byte
		for _, k := range f.set() {
			text = binary.AppendUvarint(text, uint64(k))
		}
		return string(text)
	})
}

// outlined returns the functions that have an outline and no partner yet.
func outlined(all []*function) []*function {
	return slices.DeleteFunc(unpaired(all), func(f *function) bool { return f.outline == nil })
}

// pairByBlocks finds the functions that lack a name in either build. Two with different names never pair.
func pairByBlocks(inA, inB []*function) {
	nameless := func(all []*function) []*function {
		return slices.DeleteFunc(outlined(all), func(f *function) bool { return stem(f) != "" })
	}
	pairIdentical(nameless(inA), inB)
	pairIdentical(inA, nameless(inB))
	accept(append(offersByRareBlocks(nameless(inA), outlined(inB)), offersByRareBlocks(nameless(inB), outlined(inA))...))
	pairByPlace(inA, inB)
}

// offersByRareBlocks offers each function those with which it shares a block that few others have.
func offersByRareBlocks(functions, others []*function) (offers []offer) {
	if len(functions) == 0 {
		return nil
	}
	holders := map[blockhash.Key][]*function{}
	for _, other := range others {
		for _, k := range other.set() {
			if list := holders[k]; len(list) <= maxCandidates && !slices.Contains(list, other) {
				holders[k] = append(list, other)
			}
		}
	}
	for _, f := range functions {
		var candidates []*function
		seen := map[*function]bool{}
		for _, k := range f.set() {
			if len(holders[k]) > maxCandidates {
				continue
			}
			for _, other := range holders[k] {
				if !seen[other] {
					seen[other] = true
					candidates = append(candidates, other)
				}
			}
		}
		offers = append(offers, offersAmong([]*function{f}, candidates)...)
	}
	return offers
}

// pairByPlace pairs two functions, one of them nameless, that each lie alone between the same neighbours.
func pairByPlace(inA, inB []*function) {
	rank := map[*function]int{}
	for i, f := range inB {
		rank[f] = i
	}
	for i := 1; i+1 < len(inA); i++ {
		before, after := inA[i-1].partner, inA[i+1].partner
		if before == nil || after == nil || rank[after] != rank[before]+2 {
			continue
		}
		if a, b := inA[i], inB[rank[before]+1]; stem(a) == "" || stem(b) == "" {
			join(a, b)
		}
	}
}
