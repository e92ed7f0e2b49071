package profile

import (
	"cmp"
	"slices"
	"strings"
)

// Function is what a profile says about one symbol.
type Function struct {
	Name string
	// Entries counts the transfers to its first byte, whether calls or jumps.
	Entries uint64
	// Count is its samples, or the transfers that end in it or go from it to an unknown place.
	Count uint64
}

// Hottest returns the functions that have counts, the highest first.
func (p *Profile) Hottest() []Function {
	all := make([]Function, len(p.Names))
	for id, name := range p.Names {
		all[id].Name = name
	}
	for _, b := range p.Branches {
		f := &all[cmp.Or(b.To.Name, b.From.Name)]
		f.Count = addCounts(f.Count, b.Count)
		if b.To.Name != Unknown && b.To.Offset == 0 {
			f.Entries = addCounts(f.Entries, b.Count)
		}
	}
	for _, s := range p.Samples {
		all[s.At.Name].Count = addCounts(all[s.At.Name].Count, s.Count)
	}
	all = slices.DeleteFunc(all, func(f Function) bool { return f.Count == 0 })
	slices.SortFunc(all, func(a, b Function) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), strings.Compare(a.Name, b.Name))
	})
	return all
}

// Total is the sum of all counts.
func (p *Profile) Total() (total float64) {
	for _, b := range p.Branches {
		total += float64(b.Count)
	}
	for _, s := range p.Samples {
		total += float64(s.Count)
	}
	return total
}
