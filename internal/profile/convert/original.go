package convert

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/format/symname"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/attach"
	"github.com/gobolt/gobolt/internal/program"
)

// originalSymbols names the code of the file that p was made from, with only p and
// its map to go by. Code whose symbol is gone, such as a compiler's cold fragment, is named by its address.
func originalSymbols(p *program.Program, m *addrmap.Map) []profile.Symbol {
	back := backMapper{p.Arch, p.File, m}
	var symbols []profile.Symbol
	for _, s := range attach.Symbols(p) {
		f := m.FragmentAt(s.Start.Unmoved())
		isOldCopy := f == nil && (m.Moved(s.Start) || m.IsVacated(s.Start))
		isSplitOff := f != nil && !f.Whole && (f.Index > 0 || s.Start.Unmoved() != f.Start)
		if isOldCopy || isSplitOff {
			continue
		}
		if f != nil {
			nameless := s.Name == attach.AddressName(s.Start)
			s.Start = back.target(s.Start)
			if !f.Whole {
				s.Start = f.Owner
			}
			if nameless {
				s.Name = attach.AddressName(s.Start)
			}
		}
		symbols = append(symbols, s)
	}
	for _, start := range inputFragmentStarts(m) {
		symbols = append(symbols, profile.Symbol{Range: addr.Range{Start: start}, Name: attach.AddressName(start)})
	}
	slices.SortStableFunc(symbols, func(a, b profile.Symbol) int { return cmp.Compare(a.Start, b.Start) })
	symbols = slices.CompactFunc(symbols, func(a, b profile.Symbol) bool { return a.Start == b.Start })

	// Locals are numbered by their addresses, which have changed.
	locals := map[string]int{}
	for i := range symbols {
		s := &symbols[i]
		if name, isLocal := symname.CutNumber(s.Name); isLocal {
			locals[name]++
			s.Name = name + "/" + strconv.Itoa(locals[name])
		}
		if m.Moved(s.Start) {
			s.End = ^addr.In(0) // the next symbol ends it
		}
	}
	return symbols
}

// inputFragmentStarts returns where each range of the input starts that moved with one function.
func inputFragmentStarts(m *addrmap.Map) (starts []addr.In) {
	type owned struct {
		addr.Range
		owner addr.In
	}
	var all []owned
	for i := range m.Fragments {
		for s := range m.Fragments[i].Spans {
			if s.InSize > 0 {
				all = append(all, owned{s.InRange(), m.Fragments[i].Owner})
			}
		}
	}
	slices.SortFunc(all, func(a, b owned) int { return cmp.Compare(a.Start, b.Start) })
	for i, s := range all {
		if i == 0 || s.Start != all[i-1].End || s.owner != all[i-1].owner || s.Start == s.owner {
			starts = append(starts, s.Start)
		}
	}
	return starts
}
