package emit

import (
	"debug/elf"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/elf/output"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
)

// copyJumpTables makes the copies that moved code names, and records them in the map.
func (pl *Placement) copyJumpTables(img *output.Image) error {
	p := pl.p
	pl.copies = make([]addr.Out, len(p.JumpTables))
	used := make([]bool, len(p.JumpTables))
	for place, i := range p.TableAt {
		used[i] = used[i] || p.Moves.Has(p.FragmentAt(place).Func)
	}
	s := &output.Section{Name: img.FreshName(".rodata.gobolt"), Type: elf.SHT_PROGBITS, Align: 8}
	start := img.Next(s.Flags, s.Align)
	for i, t := range p.JumpTables {
		if !used[i] {
			continue
		}
		s.Data = append(s.Data, make([]byte, -len(s.Data)&7)...)
		pl.copies[i] = start + addr.Out(len(s.Data))
		entries, fits := pl.copyEntries(t, pl.copies[i])
		s.Data = append(s.Data, entries...)
		if !fits {
			return pl.outOfReach(t.Start, t.Start)
		}
		pl.Map.TableCopies = append(pl.Map.TableCopies, addrmap.TableCopy{Range: t.Range, Base: t.Base, Entry: t.Entry, Out: pl.copies[i]})
	}
	if len(s.Data) > 0 {
		img.Load(s)
	}
	return nil
}

// caseAt returns the new place of a known case. All else leads where it led.
func (pl *Placement) caseAt(target addr.In) addr.Out {
	if pl.p.RefKindsAt(target)&program.ByTable != 0 {
		return pl.Map.Entry(target)
	}
	return target.Unmoved()
}

// copyEntries returns the bytes of a table's copy at an address, and whether its cases are in reach.
func (pl *Placement) copyEntries(t program.JumpTable, at addr.Out) (entries []byte, fits bool) {
	old := pl.p.File.BytesAt(t.Start, int(t.Size()))
	if t.Entry.Size == 0 {
		entries = slices.Clone(old)
		return entries, pl.aimEntries(t, entries, at)
	}
	entries = make([]byte, len(old)/int(t.Entry.Size)*isa.WideEntrySize)
	for rest := entries; len(rest) > 0; old, rest = old[t.Entry.Size:], rest[isa.WideEntrySize:] {
		if !isa.Rel32.Put(rest, int64(pl.caseAt(t.Base+t.Entry.Distance(old))-at)) {
			return entries, false
		}
	}
	return entries, true
}

func (pl *Placement) aimEntries(t program.JumpTable, entries []byte, at addr.Out) bool {
	field, base := isa.Abs64, isa.Move{}
	if t.Base != 0 {
		field, base = isa.Rel32, isa.Move{From: t.Base, To: at + addr.Out(t.Base-t.Start)}
	}
	for ; len(entries) > 0; entries = entries[field.Size():] {
		target := t.Base + addr.In(field.Get(entries))
		// A marker keeps its value.
		if field.Get(entries) == 0 || !pl.p.File.TouchesCode(target) {
			continue
		}
		if !field.Shift(entries, base, isa.Move{From: target, To: pl.caseAt(target)}) {
			return false
		}
	}
	return true
}
