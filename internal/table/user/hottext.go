package user

import (
	"errors"
	"fmt"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/internal/isa/hottext"
	"github.com/gobolt/gobolt/internal/table"
)

// HotText sets __hot_start and __hot_end to the bounds of the hot code, in the symbols and in all that holds them.
type HotText struct{ uses []hottext.Use }

// Read implements table.Table.
func (t *HotText) Read(in *table.Input) (err error) {
	if !in.MayGrow {
		return errors.New("cannot get a segment for its hot code; leave out " + hint.HotText)
	}
	if !in.RedefinesHotText {
		in.Warnings = append(in.Warnings, hint.HotText+" sets no symbols, as only static relocations show their uses; link with --emit-relocs")
		return nil
	}
	t.uses, err = hottext.Uses(in.File, in.Arch, in.Relocs)
	if err != nil {
		return fmt.Errorf("%w, or leave out "+hint.HotText, err)
	}
	in.Redefined = map[addr.In]bool{}
	for _, use := range t.uses {
		in.Redefined[use.At] = true
	}
	return nil
}

// Write implements table.Table.
func (t *HotText) Write(out *table.Output) error {
	if !out.Program.RedefinesHotText {
		return nil
	}
	if out.HotCode.Size() == 0 {
		out.Warn("no hot code moved, so " + hint.HotText + " has no effect")
		return nil
	}
	values := map[hottext.Bound]addr.Out{hottext.Start: out.HotCode.Start, hottext.End: out.HotCode.End}
	defineBounds(out, values)
	for _, use := range t.uses {
		if !setUse(out, use, values[use.Bound]+addr.Out(use.Addend)) {
			return fmt.Errorf("the reference to %s at %s cannot reach the hot code; leave out "+hint.HotText, use.Bound, out.Program.Describe(use.At))
		}
	}
	return nil
}

func defineBounds(out *table.Output, values map[hottext.Bound]addr.Out) {
	home := out.SectionAt(out.HotCode.Start)
	has := map[hottext.Bound]bool{}
	for symbol, bound := range hottext.Symbols(&out.File.Symbols) {
		out.MoveSymbol(symbol, home, values[bound])
		has[bound] = true
	}
	// An import is in no hash table, so it cannot become an export.
	for symbol, bound := range hottext.Symbols(&out.File.Dynsyms) {
		if symbol.IsDefined() {
			out.MoveSymbol(symbol, home, values[bound])
		}
	}
	for _, bound := range []hottext.Bound{hottext.Start, hottext.End} {
		if !has[bound] {
			out.Marks = append(out.Marks, table.Mark{Name: string(bound), Home: home, At: values[bound]})
		}
	}
}

// setUse changes the field in each copy that the output has of it, and reports whether the value fits.
func setUse(out *table.Output, use hottext.Use, value addr.Out) bool {
	put := func(field []byte, at addr.Out) bool {
		if use.Field.Relative() {
			return use.Field.Put(field, int64(value-at))
		}
		return use.Field.Put(field, int64(value))
	}
	if use.Relocs != nil {
		out.MakeRelative(use.Relocs, use.Index, value)
	}
	if at := out.Map.Exact(use.At); out.Map.Moved(use.At) && !put(out.Bytes(addr.OutRange{Start: at, End: at + addr.Out(use.Field.Size())}), at) {
		return false
	}
	return out.Map.IsOldCodeGone(addr.Range{Start: use.At, End: use.At + 1}) || put(out.Old(use.At), use.At.Unmoved())
}
