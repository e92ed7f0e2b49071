package verify

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/isa"
)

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
			}
			if p.old.TouchesCode(target) {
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
	// A copy may be too long, and the end of a string may read as the distance to any function.
	if t.Base != 0 && p.entriesInto(t, inside) < 2 {
		return
	}
	if !slices.ContainsFunc(p.m.TableCopies, func(other addrmap.TableCopy) bool { return other.Contains(beyond) }) {
		p.differ(beyond, "the jump table goes on here, but its copy at %s does not", t.Out)
	}
}

// entriesInto counts the distances in a table that lead into a function.
func (p *pair) entriesInto(t addrmap.TableCopy, function addr.In) (count int) {
	for entry := range slices.Chunk(p.old.BytesAt(t.Start, int(t.Size())), isa.Rel32.Size()) {
		if target := t.Base + addr.In(isa.Rel32.Get(entry)); p.old.TouchesCode(target) && p.functionStart(target) == function {
			count++
		}
	}
	return count
}

// checkWideCopy checks the table that a widened CompactJumpTable reads.
func (p *pair) checkWideCopy(t addrmap.TableCopy) {
	count := int(t.Size()) / int(t.Entry.Size)
	was, now := p.old.BytesAt(t.Start, int(t.Size())), p.new.BytesAt(addr.In(t.Out), count*isa.WideEntrySize)
	if was == nil || now == nil {
		p.differ(t.Start, "the jump table has no copy at %s", t.Out)
		return
	}
	for i := range count {
		from, to := t.Base+t.Entry.Distance(was[i*int(t.Entry.Size):]), t.Out+addr.Out(isa.Rel32.Get(now[i*isa.WideEntrySize:]))
		p.entries++
		if !p.reaches(to, from) && (to != from.Unmoved() || !p.isPastTheEnd(from)) {
			p.differ(t.Start+addr.In(i*int(t.Entry.Size)), "the jump table led to %s, and its copy leads to %s, which is not its counterpart", from, to)
		}
	}
}
