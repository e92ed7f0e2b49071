package user

import (
	"debug/elf"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
)

// write adds a relocation of the input section in, whose field is now at place.
func (rw *relocWriter) write(r *input.Reloc, in *input.Section, place addr.Out) {
	t, kind := rw.symbols, rw.Program.Arch.Reloc(r.Type())
	old := &rw.File.Symbols.All[r.Symbol()]
	symbol, addend := t.newIndex[r.Symbol()], r.Addend
	if to, ok := rw.Redirected(r.At); ok && in.Loaded() {
		symbol = t.ofSection[rw.SectionAt(to)]
		addend = int64(to) - int64(t.symbols[symbol].Value)
	} else if sum, direct := rw.newSum(r, kind, in, place); direct {
		// A section symbol should be that of the section which the code is in now.
		if symbol == 0 || old.IsSection() && sum != addr.Out(old.Value)+addr.Out(addend) {
			near := sum
			if kind.Field.Relative() && kind.Field.IsInteger() && in.IsCode() {
				near += addr.Out(kind.Field.Size())
			}
			if now, ok := t.ofSection[rw.SectionAt(near)]; ok && t.symbols[now].home.IsCode() {
				symbol = now
			} else if symbol == 0 {
				symbol = t.ofSection[rw.Of(rw.File.Symbols.Home(r.Symbol()))]
			}
			if symbol == 0 {
				// Its section is gone, and the sum lies beside the new one. It must still be seen to name code.
				symbol = t.ofSection[rw.Of(rw.File.Section(".text"))]
			}
		}
		addend = int64(sum) - int64(t.symbols[symbol].Value)
	} else if symbol == 0 && r.Symbol() != 0 {
		return
	}
	rw.put(place, symbol, r.Type(), addend)
}

// newSum returns what symbol plus addend must now be, for a relocation that names code directly.
func (rw *relocWriter) newSum(r *input.Reloc, kind isa.RelocKind, in *input.Section, place addr.Out) (addr.Out, bool) {
	size := addr.In(kind.Field.Size())
	namesCode := (kind.Class == isa.Direct || kind.Class == isa.FromGOT) && rw.File.Symbols.InCode(r.Symbol())
	isReadable := r.At >= in.Start && uint64(r.At-in.Start)+uint64(size) <= uint64(len(in.Data)) && in.Flags&elf.SHF_COMPRESSED == 0
	if !namesCode || !isReadable {
		return 0, false
	}
	if _, _, moved := rw.MovedSymbol(&rw.File.Symbols.All[r.Symbol()]); moved {
		return 0, false // its fields moved with it
	}
	sum := rw.File.Symbols.All[r.Symbol()].Value + addr.In(r.Addend)
	if !kind.Field.IsInteger() {
		return rw.newPackedSum(kind.Field, sum, isa.Move{From: r.At, To: place}, in)
	}
	before, after := kind.Field.Get(in.From(r.At)), kind.Field.Get(rw.target.Data[place-rw.target.Addr:])
	if kind.Field.Relative() {
		before, after = before+int64(r.At), after+int64(place)
	}
	switch {
	case addr.In(before) == sum || kind.Class == isa.FromGOT && before != after:
		return sum.Unmoved() + addr.Out(after-before), true
	case kind.Field == isa.Abs64 && kind.Class == isa.Direct && before == 0:
		return rw.Map.Pointer(sum), true // the linker left the field to the loader
	}
	return 0, false // it goes through the PLT, or is stale
}

// newPackedSum is newSum for a field that is bits of an instruction.
func (rw *relocWriter) newPackedSum(field isa.Field, sum addr.In, place isa.Move, in *input.Section) (addr.Out, bool) {
	if field >= isa.Page {
		return rw.Map.Pointer(sum), true
	}
	var before, after isa.Inst
	rw.Program.Arch.Decode(in.From(place.From), place.From, &before)
	rw.Program.Arch.Decode(rw.target.Data[place.To-rw.target.Addr:], addr.In(place.To), &after)
	if before.Target != sum {
		return rw.Map.Pointer(sum), rw.Program.FragmentAt(before.Target) != nil // a veneer goes on to the function's address
	}
	return after.Target.Unmoved(), true
}
