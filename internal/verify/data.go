package verify

import (
	"bytes"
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
	if len(p.relocs) == 0 && len(p.m.Vacated) > 0 {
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
		if base != 0 && p.isEntryFor(base.Unmoved()+addr.Out(now), base+addr.In(was)) {
			return
		}
	}
	p.differ(r.At, "the table entry %#x is now %#x, which does not lead to the counterpart", was, now)
}

// isEntryFor is reaches for an entry of a jump table.
func (p *pair) isEntryFor(now addr.Out, was addr.In) bool {
	return p.reaches(now, was) || now == was.Unmoved() && !p.m.Moved(was) && p.isPastTheEnd(was)
}

// checkTableCopies checks the jump tables that moved code has for itself.
func checkTableCopies(p *pair) error {
	for _, t := range p.m.TableCopies {
		if t.Entry.Size > 0 {
			p.checkWideCopy(t)
			continue
		}
		was, now := p.old.BytesAt(t.Start, int(t.Size())), p.new.BytesAt(addr.In(t.Out), int(t.Size()))
		field, base := isa.Abs64, addr.Out(0)
		if t.Base != 0 {
			field, base = isa.Rel32, t.Out+addr.Out(t.Base-t.Start)
		}
		if was == nil || now == nil || len(was)%field.Size() != 0 {
			p.differ(t.Start, "the jump table has no copy at %s", t.Out)
			continue
		}
		for i := 0; i < len(was); i += field.Size() {
			old, entry := field.Get(was[i:]), field.Get(now[i:])
			from, to := t.Base+addr.In(old), base+addr.Out(entry)
			p.entries++
			isMarker := old == entry && (old == 0 || !p.old.TouchesCode(from))
			if !isMarker && !p.reaches(to, from) && (to != from.Unmoved() || p.m.IsVacated(from)) {
				p.differ(t.Start+addr.In(i), "the jump table led to %s, and its copy leads to %s, which is not its counterpart", from, to)
			}
		}
		step := addr.In(field.Size())
		p.checkTableEnd(t, field, t.End-step, step)
		p.checkTableEnd(t, field, t.Start, -step)
	}
	p.checked("copies of jump tables", len(p.m.TableCopies))
	return nil
}

// checkTableEnd looks beyond one end of a copied table, across markers, for a case of the function that its last entry leads into.
func (p *pair) checkTableEnd(t addrmap.TableCopy, field isa.Field, end, step addr.In) {
	const maxMarkers = 256
	// owner returns the function of the next word that leads into code, if it leads to a block that moved.
	owner := func(at, step addr.In) (place, function addr.In) {
		for range maxMarkers {
			b := p.old.BytesAt(at, field.Size())
			if b == nil {
				break
			}
			target := t.Base + addr.In(field.Get(b))
			if s, moved := p.m.SpanAt(target); moved && s.In == target && !p.isFunction(target) {
				return at, p.functionStart(target)
			} else if p.old.TouchesCode(target) {
				break
			}
			at += step
		}
		return at, 0
	}
	last, inside := owner(end, -step)
	beyond, outside := owner(end+step, step)
	if inside == 0 || inside != outside || max(last, beyond)-min(last, beyond) > maxMarkers*addr.In(field.Size()) {
		return
	}
	if !slices.ContainsFunc(p.m.TableCopies, func(other addrmap.TableCopy) bool { return other.Contains(beyond) }) {
		p.differ(beyond, "the jump table goes on here, but its copy at %s does not", t.Out)
	}
}

// checkLoadedBytes makes sure that no data changed but what the checks before it looked at.
func checkLoadedBytes(p *pair) error {
	p.checked("pointers in data", p.pointers)
	p.checked("jump-table entries", p.entries)
	if note, s := p.old.BuildID(); s != nil && s.Loaded() {
		at := s.Start + addr.In(note.DescOffset)
		p.claim(addr.Range{Start: at, End: at + addr.In(len(note.Desc))})
	}
	known := merged(slices.Concat(p.claimed, p.explained))
	for _, s := range p.old.LoadedSections() {
		if s.IsCode() || isFrameSection(s) && !p.kernel || isHeaderSection(s) {
			continue
		}
		for r := range without(s.Range, known) {
			was, now := s.From(r.Start)[:r.Size()], p.new.BytesAt(addr.In(p.dataAddress(r.Start)), int(r.Size()))
			if now == nil && s.Name == ".sframe" {
				p.unchecked("tables that the rewrite dropped (.sframe)", 1)
				break
			} else if now == nil && isAddedLSDAs(s) {
				break // checkUnwinding reads those that are in use
			} else if now == nil {
				p.differ(r.Start, "the output lacks this data")
				break
			}
			if !bytes.Equal(was, now) {
				i := 0
				for was[i] == now[i] {
					i++
				}
				p.differ(r.Start+addr.In(i), "the byte %#02x became %#02x, and is in no known pointer", was[i], now[i])
			}
		}
		p.checked("bytes of data", int(s.Size()))
	}
	if p.runtime.Size() > 0 {
		p.unchecked("bytes of added routines", int(p.runtime.Size()))
	}
	return nil
}

// isHeaderSection tells the copies of headers that an earlier rewrite left.
func isHeaderSection(s *input.Section) bool {
	return strings.HasPrefix(s.Name, ".gobolt.phdr") || strings.HasPrefix(s.Name, ".note.gobolt.ehdr")
}

// isAddedLSDAs tells an earlier rewrite's exception tables, which go once no frame names them.
func isAddedLSDAs(s *input.Section) bool {
	return strings.HasPrefix(s.Name, ".gcc_except_table.gobolt")
}
