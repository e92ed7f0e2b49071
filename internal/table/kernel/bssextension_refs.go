package kernel

import (
	"fmt"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/table"
)

// patchReferences changes each field by as much as the symbol of its
// relocation moved. The relocation itself stays right, as its addend does.
func (x *bssExtension) patchReferences(out *table.Output) error {
	symbols := &x.file.Symbols
	shifts := make([]int64, len(symbols.All))
	for i := range symbols.All {
		s := &symbols.All[i]
		if _, to, moved := out.MovedSymbol(s); moved {
			shifts[i] = int64(to - s.Value.Unmoved())
		} else if home := symbols.Home(input.SymbolIndex(i)); home == x.brk || slices.Contains(x.above, home) {
			if s.Value < home.Start {
				out.MoveSymbol(s, out.Of(home), s.Value.Unmoved())
			} else {
				shifts[i] = int64(out.Of(home).Addr - home.Start.Unmoved())
			}
		}
	}
	for _, s := range x.file.Sections {
		if !s.Loaded() || s.Relocs == nil || out.Of(s.Relocs).Dropped {
			continue
		}
		for _, r := range out.Program.Relocs(s) {
			if shift := shifts[r.Symbol()]; shift != 0 {
				kind := out.Program.Arch.Reloc(r.Type())
				if kind.Class != isa.Direct || !shiftField(out, s, r.At, kind.Field, shift) {
					return fmt.Errorf("the reference to %q at %s cannot be changed; strip the relocations, so that no data moves",
						symbols.Name(&symbols.All[r.Symbol()]), out.Program.Describe(r.At))
				}
			}
		}
	}
	return nil
}

// shiftField adds to a field of a section, in each copy that the output has of it, and reports whether it could.
func shiftField(out *table.Output, s *input.Section, at addr.In, field isa.Field, shift int64) bool {
	whole := addr.Range{Start: at, End: at + addr.In(field.Size())}
	if !s.Contains(at) || uint64(whole.End-s.Start) > uint64(len(s.Data)) {
		return false
	}
	add := func(b []byte) bool { return field.Put(b, field.Get(b)+shift) }
	if s.IsCode() {
		if out.Map.Moved(at) {
			to := out.Map.Exact(at)
			if !add(out.Bytes(addr.OutRange{Start: to, End: to + addr.Out(field.Size())})) {
				return false
			}
		}
		if out.Map.IsOldCodeGone(whole) {
			return true
		}
	}
	return add(out.Of(s).Data[at-s.Start:])
}
