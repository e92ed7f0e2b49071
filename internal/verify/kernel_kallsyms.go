package verify

import (
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/table/kernel"
)

// compareKallsyms wants each entry at its counterpart, a name for each fragment that was split off, and nothing else.
// Reading the output's has checked its order and its indexes.
func (p *pair) compareKallsyms() error {
	before, arrays, err := kernel.StoredKallsyms(p.old)
	if err != nil || len(before) == 0 {
		return err
	}
	for _, name := range []string{"num_syms", "offsets", "names", "markers", "seqs_of_names"} {
		if r, has := arrays[name]; has {
			p.claim(r)
		}
	}
	after, _, err := kernel.StoredKallsyms(p.new)
	if err != nil {
		p.differ(arrays["offsets"].Start, "%v", err)
		return nil
	}
	unmatched, named := map[kernel.StoredSymbol]int{}, map[addr.In]bool{}
	for _, s := range after {
		named[s.At] = named[s.At] || s.Twin != 0
		s.Twin = 0
		unmatched[s]++
	}
	shiftOf := p.extensionShifts()
	for _, s := range before {
		want := kernel.StoredSymbol{At: s.At + addr.In(shiftOf(s.Twin)), Name: s.Name, Letter: s.Letter}
		if s.Twin != 0 && p.old.Symbols.InCode(s.Twin) && s.At != p.old.Symbols.Home(s.Twin).End {
			want.At = addr.In(p.m.Entry(s.At))
		}
		if unmatched[want] > 0 {
			unmatched[want]--
		} else if !p.mayLeaveKallsyms(s) {
			p.differ(s.At, "kallsyms lacks %c %s at %s", s.Letter, s.Name, want.At)
		}
	}
	splitOff := map[addr.In]bool{}
	for i := range p.m.Fragments {
		if f := &p.m.Fragments[i]; (f.Index > 0 || f.EntryThunk) && f.Size() > 0 {
			splitOff[addr.In(f.Start)] = true
			if !named[addr.In(f.Start)] {
				p.differ(f.Owner, "kallsyms has no name for its fragment at %s", f.Start)
			}
		}
	}
	for s, count := range unmatched {
		if count > 0 && (s.Letter != 't' || !splitOff[s.At] && !(isSpareName(s.Name) && named[s.At])) {
			p.differ(arrays["offsets"].Start, "kallsyms has %c %s at %s, which stands for nothing in the original", s.Letter, s.Name, s.At)
		}
	}
	p.checked("kallsyms entries", len(after))
	return nil
}

// isSpareName tells the entries that only make up the count.
func isSpareName(name string) bool { return strings.Trim(name, "_") == "" }

// mayLeaveKallsyms tells the name of padding, and that of a cold fragment which its function has absorbed.
func (p *pair) mayLeaveKallsyms(s kernel.StoredSymbol) bool {
	if strings.HasPrefix(s.Name, "__pfx_") || isSpareName(s.Name) {
		return true
	}
	span, moved := p.m.SpanAt(s.At)
	if !moved || s.Letter != 't' {
		return false
	}
	f := p.m.FragmentAt(span.Out)
	return (f == nil || !f.Whole && f.Owner != s.At) && strings.Contains(s.Name, ".cold")
}
