package verify

import (
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
)

// fieldAt reads a field of data from both files.
func (p *pair) fieldAt(at addr.In, field isa.Field) (was, now int64, ok bool) {
	old, out := p.old.BytesAt(at, field.Size()), p.new.BytesAt(addr.In(p.dataAddress(at)), field.Size())
	if old == nil || out == nil {
		return 0, 0, false
	}
	was, now = field.Get(old), field.Get(out)
	if was != now {
		p.explained = append(p.explained, addr.Range{Start: at, End: at + addr.In(field.Size())})
	}
	return was, now, true
}

// pointer checks an absolute address in data.
func (p *pair) pointer(at addr.In, field isa.Field) {
	if was, now, ok := p.fieldAt(at, field); ok && !p.isClaimed(addr.Range{Start: at, End: at + 1}) {
		p.pointerValue(at, addr.Out(now), addr.In(was))
	}
}

func (p *pair) pointerValue(at addr.In, now addr.Out, was addr.In) {
	p.pointers++
	if p.points(now, was) {
		return
	}
	switch holder := p.old.SectionAt(at); {
	case holder != nil && holder.Name == "__patchable_function_entries" && now == p.m.Exact(was):
	case p.isHook(now, was):
	default:
		p.differ(at, "the pointer to %s is now %s, which is not its counterpart %s", was, now, p.m.Pointer(was))
	}
}

// checkRelocatedData checks the fields of data that static relocations show, and the GOT.
func checkRelocatedData(p *pair) error {
	p.sortClaims()
	if len(p.relocs) == 0 && len(p.m.Vacated) > 0 && p.golang == nil {
		p.unchecked("ranges of removed code, to which no relocations show the pointers", len(p.m.Vacated))
	}
	for _, s := range p.old.LoadedSections() {
		// An old exception table may be out of use; checkUnwinding reads those that are not.
		if s.IsCode() || strings.HasPrefix(s.Name, ".gcc_except_table") {
			continue
		}
		if (s.Name == ".got" || s.Name == ".got.plt") && !p.isPositionIndependent() {
			for at := s.Start; at+8 <= s.End; at += 8 {
				p.pointer(at, isa.Abs64)
			}
		}
		var table addr.Range
		for i := range p.relocs[s] {
			r := &p.relocs[s][i]
			kind, symbol := p.arch.Reloc(r.Type()), &p.old.Symbols.All[r.Symbol()]
			switch {
			case kind.Class != isa.Direct || !symbol.IsDefined() || p.isClaimed(addr.Range{Start: r.At, End: r.At + 1}):
			case !kind.Field.Relative():
				// Other bytes mean that the loader fills the field.
				if b := p.old.BytesAt(r.At, kind.Field.Size()); b != nil && addr.In(kind.Field.Get(b)) == symbol.Value+addr.In(r.Addend) {
					p.dataPointer(r, kind.Field)
				}
			case p.old.Symbols.InCode(r.Symbol()):
				if _, named := slices.BinarySearch(p.dataNames, r.At); named {
					table.Start = r.At
				} else if r.At != table.End {
					table.Start = 0
				}
				table.End = r.At + addr.In(kind.Field.Size())
				p.distance(r, kind.Field, table.Start)
			}
		}
	}
	return nil
}

func (p *pair) dataPointer(r *input.Reloc, field isa.Field) {
	// An address of data with an offset may come to lie in code by chance.
	if was, now, _ := p.fieldAt(r.At, field); was != now || p.old.Symbols.InCode(r.Symbol()) {
		p.pointer(r.At, field)
	}
}

// distance checks a field that holds how far code is from the start of its
// table, from the field itself, or from a place that only the addend tells.
func (p *pair) distance(r *input.Reloc, field isa.Field, table addr.In) {
	was, now, ok := p.fieldAt(r.At, field)
	if !ok {
		return
	}
	p.entries++
	bases := []addr.In{table}
	if symbol := &p.old.Symbols.All[r.Symbol()]; table == 0 || symbol.IsFunc() || was != now {
		bases = append(bases, r.At, r.At-addr.In(r.Addend))
	}
	for _, base := range bases {
		if base == 0 || !p.isEntryFor(base.Unmoved()+addr.Out(now), base+addr.In(was)) {
			continue
		}
		// A wrong entry may fit another base by chance.
		if table == 0 || base == table || !p.splitsInstruction(base+addr.In(was)) {
			return
		}
	}
	p.differ(r.At, "the table entry %#x is now %#x, which does not lead to the counterpart", was, now)
}

// splitsInstruction reports whether an address of the input lies within an instruction that was copied.
func (p *pair) splitsInstruction(a addr.In) bool {
	s, moved := p.m.SpanAt(a)
	if !moved || s.Kind != addrmap.Copied {
		return false
	}
	var inst isa.Inst
	at := s.In
	for ; at < a; at += addr.In(inst.Len) {
		p.arch.Decode(p.oldBytes(at), at, &inst)
		if inst.Flow == isa.Invalid {
			return false
		}
	}
	return at != a
}

// isEntryFor is reaches for an entry of a jump table.
func (p *pair) isEntryFor(now addr.Out, was addr.In) bool {
	return p.reaches(now, was) || now == was.Unmoved() && !p.m.Moved(was) && p.isPastTheEnd(was)
}
