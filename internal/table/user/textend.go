package user

import (
	"fmt"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/table"
)

// textEnd is etext, by which gprof and others tell whether an address is in the program's code.
// If code moves beyond it, it is raised, in the symbols and in all that holds it. Where that
// cannot be done, the code below it stays.
type textEnd struct{ uses []textEndUse }

// textEndUse is a field, in code or data, that holds etext.
type textEndUse struct {
	at, end addr.In
	field   isa.Field
}

func (t *textEnd) Read(in *table.Input) error {
	for _, end := range in.File.TextEnds() {
		search := textEndSearch{Input: in, end: end}
		if err := search.run(); err != nil {
			return err
		}
		if search.obstacle != "" {
			in.PinRange(addr.Range{End: end}, search.obstacle)
		} else {
			t.uses = append(t.uses, search.uses...)
		}
	}
	return nil
}

func (t *textEnd) Write(out *table.Output) error {
	for _, s := range slices.Concat(out.File.Symbols.TextEndSymbols(), out.File.Dynsyms.TextEndSymbols()) {
		if raised := raisedTextEnd(out, s.Value); raised != s.Value.Unmoved() {
			out.MoveSymbol(s, out.SectionAt(raised-1), raised)
		}
	}
	for _, use := range t.uses {
		target := isa.Move{From: use.end, To: raisedTextEnd(out, use.end)}
		if target.Shift() != 0 && !use.write(out, target) {
			return fmt.Errorf("the reference to etext at %s cannot be raised to the end of the moved code", out.Program.Describe(use.at))
		}
	}
	return nil
}

// raisedTextEnd returns the end of the last section of moved code, or end if all that lay below it still does.
func raisedTextEnd(out *table.Output, end addr.In) addr.Out {
	var last addr.Out
	passes := false
	for i := range out.Map.Fragments {
		if f := &out.Map.Fragments[i]; !f.EntryThunk && f.Size() > 0 {
			last = f.Start
			passes = passes || f.Owner < end && f.End > end.Unmoved()
		}
	}
	if !passes {
		return end.Unmoved()
	}
	return out.SectionAt(last).Range().End
}

// write changes the field in each copy that the output has of it, and reports whether it could.
func (use textEndUse) write(out *table.Output, target isa.Move) bool {
	if at := out.Map.Exact(use.at); out.Map.Moved(use.at) {
		s := out.SectionAt(at)
		if !use.patch(out.Program.Arch, s.Data[at-s.Addr:], at, target) {
			return false
		}
	}
	if out.Map.IsOldCodeGone(addr.Range{Start: use.at, End: use.at + 1}) {
		return true
	}
	// A table of relocations may have moved, to make room for headers.
	in := out.File.SectionAt(use.at)
	return use.patch(out.Program.Arch, out.Of(in).Data[use.at-in.Start:], use.at.Unmoved(), target)
}

func (use textEndUse) patch(arch isa.Arch, bytes []byte, at addr.Out, target isa.Move) bool {
	patch := func(field isa.Field, offset addr.Out) bool {
		return arch.Patch(field, bytes[offset:], isa.Move{From: addr.In(at + offset), To: at + offset}, target)
	}
	if use.field == isa.PackedShort || use.field == isa.Relaxed {
		// Moving may have made two instructions of it: one for the page, and one for the low bits.
		var now isa.Inst
		arch.Decode(bytes, addr.In(at), &now)
		if now.Field == isa.Page {
			return patch(isa.Page, 0) && patch(isa.LowBits, addr.Out(now.Len))
		}
	}
	return patch(use.field, 0)
}

// isTextEnd reports whether a relocation's symbol is one of those given.
func isTextEnd(f *input.File, symbols []*input.Symbol, r *input.Reloc) bool {
	return slices.Contains(symbols, &f.Symbols.All[r.Symbol()])
}
