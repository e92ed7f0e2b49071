// Package diff sets two profiles side by side, function by function. They may be of different builds.
package diff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/blockhash"
)

// Pair is what two profiles say of one function. Name is empty on a side that does not know it.
type Pair struct {
	A, B profile.Function
	// Uncounted says that it had probes in only one of the two, so that the other may lack counts although it ran.
	Uncounted bool
}

// Functions returns the functions that have counts in either profile. A split-off part counts for its function.
func Functions(a, b *profile.Profile) ([]Pair, error) {
	inA, err := functionsOf(a)
	if err != nil {
		return nil, fmt.Errorf("the first of the two: %w", err)
	}
	inB, err := functionsOf(b)
	if err != nil {
		return nil, fmt.Errorf("the second of the two: %w", err)
	}
	switch {
	case a.Build == nil || b.Build == nil:
		pairEqual(inA, inB, func(f *function) string { return f.Name })
		pairByStem(inA, inB)
	case a.Build.Code == b.Build.Code:
		pairEqual(inA, inB, func(f *function) addr.In { return f.start })
	default:
		pairByStem(inA, inB)
		pairByBlocks(inA, inB)
	}
	var pairs []Pair
	probedA, probedB := outlinesAllProbed(inA), outlinesAllProbed(inB)
	for _, f := range inA {
		pair := Pair{A: f.Function}
		if f.partner != nil {
			pair.B = f.partner.Function
			pair.Uncounted = probedA && f.outline == nil && f.partner.outline != nil || probedB && f.partner.outline == nil && f.outline != nil
		}
		pairs = append(pairs, pair)
	}
	for _, f := range unpaired(inB) {
		pairs = append(pairs, Pair{B: f.Function})
	}
	return slices.DeleteFunc(pairs, func(p Pair) bool { return p.A.Count == 0 && p.B.Count == 0 }), nil
}

// outlinesAllProbed reports whether a profile outlines functions that did not run. An instrumented program's file
// does, and so there a function without an outline had no probes.
func outlinesAllProbed(all []*function) bool {
	return slices.ContainsFunc(all, func(f *function) bool { return f.outline != nil && f.Count == 0 })
}

// function is one that a profile knows, whether it ran or not.
type function struct {
	profile.Function
	start   addr.In
	outline blockhash.Function
	keys    blockhash.Set
	partner *function
}

func (f *function) set() blockhash.Set {
	if f.keys == nil {
		f.keys = f.outline.Set()
	}
	return f.keys
}

// functionsOf returns a profile's functions, in the order of its symbols.
func functionsOf(p *profile.Profile) ([]*function, error) {
	var all []*function
	byName, byStart := map[string]*function{}, map[addr.In]*function{}
	for id := profile.NoSymbol + 1; id < p.SymbolCount(); id++ {
		if s := p.Symbol(id); byName[s.Name] == nil {
			f := &function{Function: profile.Function{Name: s.Name}, start: s.Start}
			all = append(all, f)
			byName[s.Name] = f
			byStart[s.Start] = f
		}
	}
	for _, counts := range p.Hottest() {
		if f := byName[counts.Name]; f != nil {
			f.Function = counts
		}
	}
	outlines, err := p.Build.OutlinesAt(slices.Sorted(maps.Keys(byStart)))
	if err != nil {
		return nil, err
	}
	isPart := map[*function]bool{}
	absorb := func(whole, part *function) {
		if whole != nil && part != nil && whole != part && !isPart[whole] && !isPart[part] {
			whole.Count = profile.AddCounts(whole.Count, part.Count)
			isPart[part] = true
			// In a stripped file the cold part may come first. The part that is called is the one that people know.
			if blockhash.IsAddress(whole.Name) && whole.Entries == 0 && part.Entries > 0 {
				whole.Name, whole.Entries = part.Name, part.Entries
			}
		}
	}
	for _, outline := range outlines {
		if whole := byStart[outline[0].Start]; whole != nil {
			whole.outline = outline
			for _, block := range outline[1:] {
				absorb(whole, byStart[block.Start])
			}
		}
	}
	for _, f := range all {
		if name, suffix, isCold := strings.Cut(f.Name, ".cold"); isCold && f.outline == nil {
			// A part is local, and so has a number, even if its function is not.
			absorb(cmp.Or(byName[name+strings.TrimLeft(suffix, ".0123456789")], byName[name]), f)
		}
	}
	return slices.DeleteFunc(all, func(f *function) bool { return isPart[f] }), nil
}
