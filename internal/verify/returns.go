package verify

import (
	"maps"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/isa"
)

// returnEntry is a word of data that names the place behind a call.
type returnEntry struct{ at, target addr.In }

// checkReturnAddresses looks for tables that have a record for each of several return addresses, as a garbage collector's do.
func (p *pair) checkReturnAddresses(stored map[addr.In]addr.In) {
	var pointers, distances []returnEntry
	for _, at := range slices.Sorted(maps.Keys(stored)) {
		pointers = append(pointers, returnEntry{at, stored[at]})
	}
	p.scanData(isa.Rel32, 4, func(at, target addr.In) { distances = append(distances, returnEntry{at, target}) })
	for _, e := range p.returnTables(pointers, 8) {
		now := p.m.Pointer(e.target)
		if !p.isPositionIndependent() {
			now = addr.Out(isa.Abs64.Get(p.newBytes(e.at.Unmoved())))
		}
		p.returnAddress(e, now)
	}
	for _, e := range p.returnTables(distances, 4) {
		p.returnAddress(e, e.at.Unmoved()+addr.Out(isa.Rel32.Get(p.newBytes(e.at.Unmoved()))))
	}
}

func (p *pair) returnAddress(e returnEntry, now addr.Out) {
	s, _ := p.m.SpanAt(e.target - 1)
	want := s.OutRange().End
	if s.Kind == addrmap.Copied {
		want = s.Out + addr.Out(e.target-s.In)
	}
	if now == want && !p.m.IsVacated(e.target-1) {
		p.differ(e.at, "the table named the return address %s, and now lacks it, although the old code may still run", e.target)
	} else if now != want {
		p.differ(e.at, "the table names the return address %s, but that call now returns to %s and not to %s", e.target, want, now)
	}
}

// returnTables returns those of some words, by place, that are in such a table and name a call that moved.
// The entries of a jump table lie side by side, and numbers that fit by chance lie far apart.
func (p *pair) returnTables(words []returnEntry, size addr.In) (entries []returnEntry) {
	const minEntries, maxRecord, nearCode = 4, 128, 4 << 10
	var row []returnEntry
	flush := func() {
		if len(row) >= minEntries && !slices.ContainsFunc(row, func(e returnEntry) bool { return !p.followsCall(e.target) }) {
			entries = append(entries, row...)
		}
		row = nil
	}
	for i, w := range words {
		adjacent := i > 0 && words[i-1].at+size == w.at || i+1 < len(words) && w.at+size == words[i+1].at
		// A function may directly follow a call, so a pointer to one counts only behind other entries.
		if adjacent || p.isFunction(w.target) && (len(row) < minEntries || !p.followsCall(w.target)) {
			continue
		}
		if len(p.newBytes(w.at.Unmoved())) < int(size) {
			continue
		}
		if n := len(row) - 1; n >= 0 && (w.at-row[n].at > maxRecord || w.target == row[n].target || w.target-row[n].target+nearCode > 2*nearCode) {
			flush()
		}
		row = append(row, w)
	}
	flush()
	return slices.DeleteFunc(entries, func(e returnEntry) bool { return !p.m.Moved(e.target - 1) })
}

func (p *pair) followsCall(a addr.In) bool {
	var inst isa.Inst
	at := p.functionStart(a - 1)
	for ; at != 0 && at < a; at += addr.In(inst.Len) {
		p.arch.Decode(p.oldBytes(at), at, &inst)
	}
	return at == a && (inst.Flow == isa.Call || inst.Flow == isa.IndirectCall)
}
