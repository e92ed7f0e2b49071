package emit

import (
	"debug/elf"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/image"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
)

// copyJumpTables makes the copies that moved code names, and records them in the map.
func (pl *Placement) copyJumpTables(img *image.Image) error {
	p := pl.p
	pl.copies = make([]addr.Out, len(p.JumpTables))
	used := make([]bool, len(p.JumpTables))
	for place, i := range p.TableAt {
		used[i] = used[i] || p.PartAt(place).Func.Moves
	}
	s := &image.Section{Name: img.FreshName(".rodata.gobolt"), Type: elf.SHT_PROGBITS, Align: 8}
	start := img.Next(s.Flags, s.Align)
	for i, t := range p.JumpTables {
		if !used[i] {
			continue
		}
		s.Data = append(s.Data, make([]byte, -len(s.Data)&7)...)
		pl.copies[i] = start + addr.Out(len(s.Data))
		s.Data = append(s.Data, p.File.BytesAt(t.Start, int(t.Size()))...)
		if !pl.aimEntries(t, s.Data[pl.copies[i]-start:], pl.copies[i]) {
			return pl.outOfReach(t.Start, t.Start)
		}
		pl.Map.TableCopies = append(pl.Map.TableCopies, addrmap.TableCopy{Range: t.Range, Base: t.Base, Out: pl.copies[i]})
	}
	if len(s.Data) > 0 {
		img.Load(s)
	}
	return nil
}

// aimEntries leads the entries that name a known case to its new place, and all others to where they led.
func (pl *Placement) aimEntries(t program.JumpTable, entries []byte, at addr.Out) bool {
	field, base := isa.Abs64, isa.Move{}
	if t.Base != 0 {
		field, base = isa.Rel32, isa.Move{From: t.Base, To: at + addr.Out(t.Base-t.Start)}
	}
	for ; len(entries) > 0; entries = entries[field.Size():] {
		if field.Get(entries) == 0 {
			continue
		}
		target := isa.Move{From: t.Base + addr.In(field.Get(entries))}
		if target.To = target.From.Unmoved(); pl.p.WaysTo(target.From)&program.ByTable != 0 {
			target.To = pl.Map.Entry(target.From)
		}
		if !field.Shift(entries, base, target) {
			return false
		}
	}
	return true
}
