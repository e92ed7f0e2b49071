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
	bySymbol := make([]Function, p.SymbolCount())
	for _, b := range p.Branches {
		id, offset := p.Locate(b.To)
		if id == NoSymbol {
			id, _ = p.Locate(b.From)
		} else if offset == 0 {
			bySymbol[id].Entries = AddCounts(bySymbol[id].Entries, b.Count)
		}
		bySymbol[id].Count = AddCounts(bySymbol[id].Count, b.Count)
	}
	for _, s := range p.Samples {
		id, _ := p.Locate(s.At)
		bySymbol[id].Count = AddCounts(bySymbol[id].Count, s.Count)
	}
	for id := range p.SymbolCount() {
		bySymbol[id].Name = p.Symbol(id).Name
	}
	functions := slices.DeleteFunc(bySymbol, func(f Function) bool { return f.Count == 0 })
	// In a sum of files, a name may be both defined and undefined.
	byName := func(a, b Function) int { return strings.Compare(a.Name, b.Name) }
	functions = sortAndSum(functions, byName, func(sum, f Function) Function {
		return Function{f.Name, AddCounts(sum.Entries, f.Entries), AddCounts(sum.Count, f.Count)}
	})
	slices.SortFunc(functions, func(a, b Function) int { return cmp.Or(cmp.Compare(b.Count, a.Count), byName(a, b)) })
	return functions
}
