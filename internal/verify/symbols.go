package verify

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
)

// checkSymbols checks .dynsym entry by entry, and that each function in .symtab is still there.
func checkSymbols(p *pair) error {
	was, now := &p.old.Dynsyms, &p.new.Dynsyms
	if len(was.All) != len(now.All) {
		p.differ(0, "there were %d dynamic symbols, and are now %d", len(was.All), len(now.All))
		return nil
	}
	if was.Section != nil {
		p.explained = append(p.explained, was.Section.Range)
	}
	textEnds, marks := was.TextEndSymbols(), p.goMarks()
	for i := range was.All {
		a, b := &was.All[i], &now.All[i]
		same := a.NameOffset == b.NameOffset && a.Info == b.Info && a.Other == b.Other && a.IsDefined() == b.IsDefined()
		namesCode := was.InCode(input.SymbolIndex(i)) && !a.IsSection() && a.Value != was.Home(input.SymbolIndex(i)).End
		if a.IsDefined() && (p.isHotBound(was.Name(a)) || marks[was.Name(a)] != 0) {
			same = a.NameOffset == b.NameOffset && b.IsDefined()
		} else if namesCode || slices.Contains(textEnds, a) {
			same = same && p.points(b.Value.Unmoved(), a.Value)
		} else {
			same = same && a.Size == b.Size && (a.Value == b.Value || b.Value.Unmoved() == p.dataAddress(a.Value))
		}
		if !same {
			p.differ(a.Value, "the dynamic symbol %s, now at %s, is not the counterpart of what it was", was.Name(a), b.Value)
		}
	}
	p.checked("symbols", len(was.All))
	p.checkFunctionSymbols()
	return nil
}

func (p *pair) checkFunctionSymbols() {
	was, now := &p.old.Symbols, &p.new.Symbols
	if len(now.All) == 0 {
		p.unchecked("symbols that were stripped", len(was.All))
		return
	}
	type named struct {
		name string
		at   addr.Out
	}
	present := map[named]bool{}
	// strip can remove any choice of symbols, but those that it leaves must be right.
	names := map[string]int{}
	for i := range now.All {
		if s := &now.All[i]; s.IsFunc() {
			present[named{now.Name(s), s.Value.Unmoved()}] = true
			names[now.Name(s)]++
		}
	}
	var missing []*input.Symbol
	count, marks := 0, p.goMarks()
	for i := range was.All {
		s := &was.All[i]
		if !s.IsFunc() || !was.InCode(input.SymbolIndex(i)) || p.isHotBound(was.Name(s)) || marks[was.Name(s)] != 0 {
			continue
		}
		if span, moved := p.m.SpanAt(s.Value); moved {
			// A fragment that was joined with its function, such as a cold one, has no place of its own any more.
			if f := p.m.FragmentAt(span.Out); f == nil || !f.Whole && f.Owner != s.Value {
				continue
			}
		}
		count++
		name := was.Name(s)
		stays := !p.m.IsVacated(s.Value) || !p.m.Moved(s.Value)
		if !present[named{name, p.m.Entry(s.Value)}] && !present[named{name, p.m.Pointer(s.Value)}] &&
			!(stays && present[named{name, s.Value.Unmoved()}]) {
			missing = append(missing, s)
		} else {
			names[name]--
		}
	}
	for _, s := range missing {
		if name := was.Name(s); names[name] > 0 {
			p.differ(s.Value, "the symbol %s is not at %s", name, p.m.Entry(s.Value))
		} else {
			p.unchecked("symbols that were stripped", 1)
			count--
		}
	}
	p.checked("symbols", count)
}
