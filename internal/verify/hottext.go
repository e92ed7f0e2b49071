package verify

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/isa/hottext"
)

// checkHotText takes over the uses of __hot_start and __hot_end, if all of them and the symbols agree
// on the bounds of code that moved. If not, the other checks hold them to what they were.
func checkHotText(p *pair) error {
	uses, err := hottext.Uses(p.old, p.arch, func(s *input.Section) []input.Reloc { return p.relocs[s] })
	if err != nil {
		return nil // no rewrite sets them in such a file
	}
	values, agree := map[hottext.Bound]addr.Out{}, true
	see := func(bound hottext.Bound, value addr.Out) {
		if earlier, has := values[bound]; has && earlier != value {
			agree = false
		}
		values[bound] = value
	}
	for _, symbols := range []*input.SymbolTable{&p.new.Symbols, &p.new.Dynsyms} {
		for symbol, bound := range hottext.Symbols(symbols) {
			if symbol.IsDefined() {
				see(bound, symbol.Value.Unmoved())
			}
		}
	}
	for _, use := range uses {
		for _, value := range p.valuesOf(use) {
			see(use.Bound, value-addr.Out(use.Addend))
		}
	}
	if !agree || !p.boundMovedCode(values) {
		return nil
	}
	p.hotUses = map[addr.In]bool{}
	for _, use := range uses {
		p.hotUses[use.At] = true
		p.claim(addr.Range{Start: use.At, End: use.At + addr.In(use.Field.Size())})
	}
	p.checked("uses of __hot_start and __hot_end", len(uses))
	return nil
}

// valuesOf returns what each copy of a field, and its dynamic relocation, now hold. What cannot be read is 0.
func (p *pair) valuesOf(use hottext.Use) (values []addr.Out) {
	read := func(at addr.Out) addr.Out {
		field := p.new.BytesAt(addr.In(at), use.Field.Size())
		switch {
		case field == nil:
			return 0
		case use.Field.Relative():
			return at + addr.Out(use.Field.Get(field))
		}
		return addr.Out(use.Field.Get(field))
	}
	if p.m.Moved(use.At) {
		values = append(values, read(p.m.Exact(use.At)))
	}
	if !p.m.IsOldCodeGone(addr.Range{Start: use.At, End: use.At + 1}) {
		values = append(values, read(use.At.Unmoved()))
	}
	if use.Relocs == nil {
		return values
	}
	var loaded addr.Out
	_ = p.new.EachDynamicReloc(func(r *input.Reloc, _ *input.SymbolTable) { // checkDynamic reports the error
		if r.At == use.At && r.Symbol() == 0 && p.arch.Reloc(r.Type()).Class == isa.LoadBase {
			loaded = addr.Out(r.Addend)
		}
	})
	return append(values, loaded)
}

// boundMovedCode reports whether the start is that of a new section of code, and the end that of a fragment behind it.
func (p *pair) boundMovedCode(values map[hottext.Bound]addr.Out) bool {
	start, hasStart := values[hottext.Start]
	end, hasEnd := values[hottext.End]
	if s := p.new.SectionAt(addr.In(start)); hasStart && (s == nil || !s.IsCode() || s.Start != addr.In(start) || p.old.SectionAt(s.Start) != nil) {
		return false
	}
	if f := p.m.FragmentAt(end - 1); hasEnd && (f == nil || f.End != end || end <= start) {
		return false
	}
	return hasStart || hasEnd
}

// isHotBound reports whether checkHotText took care of the symbols of that name.
func (p *pair) isHotBound(name string) bool {
	return p.hotUses != nil && (hottext.Bound(name) == hottext.Start || hottext.Bound(name) == hottext.End)
}

// hasHotUse reports whether the instruction at a holds one of the redefined bounds.
func (p *pair) hasHotUse(a addr.In) bool {
	if p.hotUses == nil {
		return false
	}
	var inst isa.Inst
	p.arch.Decode(p.oldBytes(a), a, &inst)
	for offset := range addr.In(inst.Len) {
		if p.hotUses[a+offset] {
			return true
		}
	}
	return false
}
