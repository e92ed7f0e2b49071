package coverage

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/attach"
	"github.com/gobolt/gobolt/internal/program"
)

// records are a profile at the addresses of a program.
type records struct {
	// transfers start in the program's functions. They are sorted by their places, and have no Flow.
	transfers []Transfer
	// arrivals is how often control came to an address by any record, and entries how often to a function, by index.
	arrivals map[addr.In]uint64
	entries  []uint64
	// samples and exits are by address.
	samples, exits []profile.Sample
}

func resolve(p *program.Program, prof *profile.Profile) *records {
	r := &records{arrivals: map[addr.In]uint64{}, entries: make([]uint64, len(p.Functions))}
	resolver := attach.NewResolver(p, prof)
	var inst isa.Inst
	for _, b := range prof.Branches {
		from, to := resolver.Resolve(b.From), resolver.Resolve(b.To)
		t := Transfer{From: from.At, To: to.At, Count: b.Count}
		if to.InPLT {
			id, _ := prof.Locate(b.To)
			t.Import, _, _ = strings.Cut(prof.Symbol(id).Name, "@")
		}
		if from.InFragment() {
			r.transfers = append(r.transfers, t)
		}
		if !to.InFragment() {
			continue
		}
		r.arrivals[to.At] += b.Count
		f := to.Fragment.Func
		if to.At != f.Entry() {
			continue
		}
		if from.InFragment() && from.Fragment.Func == f {
			p.Arch.Decode(from.Fragment.Bytes(from.At), from.At, &inst)
			if inst.Flow != isa.Call && inst.Flow != isa.IndirectCall {
				continue // a loop
			}
		}
		r.entries[f.Index] += b.Count
	}
	r.sumTransfers()
	for _, s := range prof.Samples {
		if at := resolver.Resolve(s.At); at.InFragment() {
			r.samples = append(r.samples, profile.Sample{At: at.At, Count: s.Count})
		}
	}
	byAddress := func(a, b profile.Sample) int { return cmp.Compare(a.At, b.At) }
	slices.SortFunc(r.samples, byAddress)
	if prof.Census != nil {
		r.exits = slices.SortedFunc(slices.Values(prof.Census.Exits), byAddress)
	}
	return r
}

func (r *records) sumTransfers() {
	compare := func(a, b Transfer) int {
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To), cmp.Compare(a.Import, b.Import))
	}
	slices.SortFunc(r.transfers, compare)
	sums := r.transfers[:0]
	for _, t := range r.transfers {
		if last := len(sums) - 1; last >= 0 && compare(sums[last], t) == 0 {
			sums[last].Count += t.Count
		} else if t.Count > 0 {
			sums = append(sums, t)
		}
	}
	r.transfers = sums
}

// from returns the transfers that start in a range.
func (r *records) from(code addr.Range) []Transfer {
	rest := r.transfers[sort.Search(len(r.transfers), func(i int) bool { return r.transfers[i].From >= code.Start }):]
	n := 0
	for n < len(rest) && rest[n].From < code.End {
		n++
	}
	return rest[:n]
}
