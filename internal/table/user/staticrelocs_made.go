package user

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/elf/output"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/table"
)

// Unlike a jump, an address that is built from a page cannot be found again by decoding
// alone, nor can the entries of a table. So those that a rewrite makes get relocations.

// wideTablesIn returns the widened copies of compact jump tables in a section.
func wideTablesIn(out *table.Output, s *output.Section) (inside []addrmap.TableCopy) {
	for _, t := range out.Map.TableCopies {
		if t.Entry.Size > 0 && s.Input == nil && s.Loaded() && s.Range().Contains(t.Out) {
			inside = append(inside, t)
		}
	}
	return inside
}

// putDirect adds a relocation whose symbol plus addend is sum, against the section that holds near.
func (rw *relocWriter) putDirect(place addr.Out, field isa.Field, sum, near addr.Out) {
	section := rw.SectionAt(near)
	if section == nil {
		section = rw.SectionAt(near - 1)
	}
	if _, known := rw.types[field]; !known && rw.err == nil {
		rw.types[field], rw.err = directType(rw.Program.Arch, field)
	}
	if symbol := rw.symbols.ofSection[section]; rw.err == nil {
		rw.put(place, symbol, rw.types[field], int64(sum)-int64(rw.symbols.symbols[symbol].Value))
	}
}

func (rw *relocWriter) writeWideTables() {
	for _, t := range wideTablesIn(rw.Output, rw.target) {
		for i := range addr.Out(t.Size() / uint64(t.Entry.Size)) {
			place := t.Out + i*isa.WideEntrySize
			distance := addr.Out(isa.Rel32.Get(rw.target.Data[place-rw.target.Addr:]))
			rw.putDirect(place, isa.Rel32, place+distance, t.Out+distance)
		}
	}
}

// writeMadeAddress describes the address that a span's new code starts by building, if it does.
func (rw *relocWriter) writeMadeAddress(span addrmap.Span) {
	var made isa.Inst
	rw.Program.Arch.DecodeMade(rw.Bytes(span.OutRange()), addr.In(span.Out), &made)
	if target := made.Target.Unmoved(); made.Field == isa.Page {
		rw.putDirect(span.Out, isa.Page, target, target)
		rw.putDirect(span.Out+addr.Out(isa.Page.Size()), isa.LowBits, target, target)
	}
}
