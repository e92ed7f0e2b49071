package verify

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/table/kernel/module"
)

// Two modules are compared in their linked forms, at one set of addresses. The
// loader picks others, so each field that depends on them needs its relocation too.

// linkModulesAlike gives a rewritten module the room of its original.
func (p *pair) linkModulesAlike() (err error) {
	if (p.old.Object == nil) != (p.new.Object == nil) {
		return errOtherInput
	}
	if p.old.Object != nil {
		p.kernel = true
		p.new, err = module.LinkLike(p.new.Object, p.old.Object)
	}
	return err
}

func checkModule(p *pair) error {
	if p.old.Object == nil {
		return nil
	}
	if was, now := p.old.Section(".BTF"), p.new.Section(".BTF"); was != nil && (now == nil || !bytes.Equal(was.Data, now.Data)) {
		p.differ(0, "the BTF is changed or gone")
	}
	unloaded := func(s *input.Section) bool { return !s.Loaded() }
	before, after := slices.DeleteFunc(slices.Clone(p.old.Sections), unloaded), slices.DeleteFunc(slices.Clone(p.new.Sections), unloaded)
	if len(before) != len(after) {
		return fmt.Errorf("loads %d sections, and its original %d", len(after), len(before))
	}
	for i, was := range before {
		now := after[i]
		if now.Name != was.Name || now.Range != was.Range || now.Type != was.Type || now.Flags != was.Flags || now.Align < was.Align {
			return fmt.Errorf("its section %q is not loaded as in the original", was.Name)
		}
		if err := p.compareModuleRelocs(was, now); err != nil {
			return err
		}
	}
	return nil
}

// moduleBase names what a relocation's value is relative to: a section, or a symbol outside the module.
func moduleBase(f *input.File, r *input.Reloc) (name string, at addr.In) {
	if home := f.Symbols.Home(r.Symbol()); home != nil {
		return home.Name, home.Start
	}
	s := &f.Symbols.All[r.Symbol()]
	return f.Symbols.Name(s), s.Value
}

func (p *pair) compareModuleRelocs(was, now *input.Section) error {
	before, oldErr := p.old.StaticRelocs(was)
	after, err := p.new.StaticRelocs(now)
	if err := cmp.Or(oldErr, err); err != nil {
		return err
	}
	unmatched := make(map[addr.In]*input.Reloc, len(after))
	for i := range after {
		unmatched[after[i].At] = &after[i]
	}
	for i := range before {
		r := &before[i]
		if span, moved := p.m.SpanAt(r.At); moved && span.Kind != addrmap.Copied || !moved && p.m.IsVacated(r.At) {
			continue
		}
		at := addr.In(p.m.Exact(r.At))
		twin := unmatched[at]
		delete(unmatched, at)
		if twin == nil || p.arch.Reloc(twin.Type()) != p.arch.Reloc(r.Type()) {
			p.differ(r.At, "the field has lost its relocation")
			continue
		}
		name, base := moduleBase(p.old, r)
		newName, newBase := moduleBase(p.new, twin)
		// The entries of a table may have changed places, and with them the sections of code that they name.
		inTable := !was.IsCode() && p.old.Symbols.InCode(r.Symbol()) && p.new.Symbols.InCode(twin.Symbol())
		if (name != newName || base != newBase) && !inTable {
			p.differ(r.At, "the relocation names %s, not %s", newName, name)
		}
	}
	if now.Name == ".text" {
		p.checkNewModuleCode(now, after, unmatched)
	}
	for at := range unmatched {
		p.differ(was.Start, "the field at %s has a relocation that it should not have", at)
	}
	p.checked("module relocations", len(after))
	return nil
}

// checkNewModuleCode demands a relocation for each distance that leaves .text, and takes those that fit out of unmatched.
func (p *pair) checkNewModuleCode(text *input.Section, relocs []input.Reloc, unmatched map[addr.In]*input.Reloc) {
	for i := range p.m.Fragments {
		f := &p.m.Fragments[i]
		for span := range f.Spans {
			if f.Whole && span.Kind == addrmap.Copied || span.OutSize == 0 {
				continue
			}
			var inst isa.Inst
			for at := addr.In(span.Out); at < addr.In(span.OutRange().End); at += addr.In(max(inst.Len, 1)) {
				p.arch.Decode(p.newBytes(at.Unmoved()), at, &inst)
				field := at + addr.In(inst.FieldOffset)
				if inst.Field == isa.NoField {
					continue
				}
				if r := unmatched[field]; r != nil && p.arch.Reloc(r.Type()).Field == inst.Field && p.isBasedOn(r, inst.Target) {
					delete(unmatched, field)
				}
				if !text.Contains(inst.Target) && len(input.RelocsIn(relocs, addr.Range{Start: field, End: field + 1})) == 0 {
					p.differ(span.In, "the distance at %s leaves .text, and has no relocation", field)
				}
			}
		}
	}
}

// isBasedOn reports whether target belongs to what a relocation of the output names, so that the two move together.
func (p *pair) isBasedOn(r *input.Reloc, target addr.In) bool {
	const near = 2048 // half of what the linked form leaves between any two
	_, start := moduleBase(p.new, r)
	end := start
	if home := p.new.Symbols.Home(r.Symbol()); home != nil {
		end = home.End
	}
	return start-near <= target && target < end+near
}
