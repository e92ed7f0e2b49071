package user

import (
	"bytes"
	"debug/elf"
	"io"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/elf/output"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/table"
)

// symbolTable is .symtab. A function's symbol follows its entry. A fragment split
// from it gets the local symbol NAME.cold, and an old copy that is kept NAME.org.
type symbolTable struct {
	in      *input.SymbolTable
	symbols []outSymbol
	// names are those that follow the input's.
	names []byte
	// newIndex maps an input index to an output index, or to 0 if the symbol is gone.
	newIndex []input.SymbolIndex
	// ofSection has the section symbol of each section of code.
	ofSection map[*output.Section]input.SymbolIndex
}

func (*symbolTable) Read(*table.Input) error { return nil }

func (t *symbolTable) Write(out *table.Output) error {
	in := &out.File.Symbols
	if len(in.All) == 0 {
		return writeSymbolsApart(out)
	}
	section := out.Of(in.Section)
	if err := t.fill(out, in, section); err != nil {
		return err
	}
	t.writeNames(out)
	for _, s := range out.Sections {
		// Other tables of symbol indexes would be stale, and only linkers read them.
		if s.Link == section && !s.Loaded() && s.Input != nil && !s.Input.IsStaticRelocs() {
			out.Drop(s.Input)
		}
	}
	return nil
}

// writeSymbolsApart gives the debug file of a stripped output the symbols of the input's.
func writeSymbolsApart(out *table.Output) error {
	in := out.File.Names
	if out.Debug == nil || in == &out.File.Dynsyms {
		return nil
	}
	names := &output.Section{Name: ".strtab", Type: elf.SHT_STRTAB, Align: 1}
	section := &output.Section{Name: ".symtab", Type: elf.SHT_SYMTAB, Align: 8, EntrySize: input.SymbolSize, Link: names}
	var t symbolTable
	if err := t.fill(out, in, section); err != nil {
		return err
	}
	names.Data = slices.Concat(in.Strings.Data, t.names)
	out.Debug.Sections = append(out.Debug.Sections, section, names)
	return nil
}

// fill makes section the output's counterpart of a table.
func (t *symbolTable) fill(out *table.Output, in *input.SymbolTable, section *output.Section) error {
	t.in = in
	t.symbols = make([]outSymbol, 1, len(in.All)+len(out.Map.Fragments))
	t.newIndex = make([]input.SymbolIndex, len(in.All))
	t.ofSection = map[*output.Section]input.SymbolIndex{}
	if err := t.carry(out, true); err != nil {
		return err
	}
	t.addLocals(out)
	section.Info = uint32(len(t.symbols))
	if err := t.carry(out, false); err != nil {
		return err
	}
	t.addMarks(out)
	section.Stream = func(w io.Writer) error {
		var entry [input.SymbolSize]byte
		for i := range t.symbols {
			t.symbols[i].encode(entry[:])
			if _, err := w.Write(entry[:]); err != nil {
				return err
			}
		}
		return nil
	}
	return nil
}

// writeNames does not copy the input's names, which may be a tenth of the file, unless those of sections are yet to join them.
func (t *symbolTable) writeNames(out *table.Output) {
	in := out.File.Symbols.Strings
	if out.File.Section(input.MapSection) != nil && !in.Loaded() {
		out.Of(in).Data = t.compactNames(slices.Concat(in.Data, t.names))
		return
	}
	if in == out.File.SectionNames || in.Loaded() {
		out.Of(in).Data = slices.Concat(in.Data, t.names)
		return
	}
	out.Of(in).Stream = func(w io.Writer) error {
		defer out.File.Release(in.Offset, in.Size())
		if _, err := w.Write(in.Data); err != nil {
			return err
		}
		_, err := w.Write(t.names)
		return err
	}
}

// compactNames returns only the names that are in use. Those of an earlier rewrite's fragments would otherwise pile up.
func (t *symbolTable) compactNames(all []byte) []byte {
	names, offsets := []byte{0}, map[string]uint32{"": 0}
	for i := range t.symbols {
		s := &t.symbols[i]
		name, _, _ := bytes.Cut(all[min(int(s.NameOffset), len(all)):], []byte{0})
		offset, known := offsets[string(name)]
		if !known {
			offset = uint32(len(names))
			offsets[string(name)] = offset
			names = append(append(names, name...), 0)
		}
		s.NameOffset = offset
	}
	return names
}

// nextName is the offset of the name that is added next.
func (t *symbolTable) nextName() uint32 {
	return uint32(len(t.in.Strings.Data) + len(t.names))
}

// carry copies the local symbols, or the others.
func (t *symbolTable) carry(out *table.Output, local bool) error {
	in := t.in
	indexes := make([]input.SymbolIndex, 0, len(in.All))
	for i := input.SymbolIndex(1); int(i) < len(in.All); i++ {
		if in.All[i].IsLocal() == local {
			indexes = append(indexes, i)
		}
	}
	// They are moved in the table's spare room, and those that stay then close up.
	t.symbols = slices.Grow(t.symbols, len(indexes))
	moved := t.symbols[len(t.symbols):][:len(indexes)]
	isGone := make([]bool, len(indexes))
	err := parallel.EachWith(out.Pool, len(indexes), func(_ *struct{}, n int) error {
		old := &in.All[indexes[n]]
		s := moveSymbol(out, in, indexes[n], out.Map.Entry)
		moved[n] = s
		isGone[n] = s.home != nil && (s.home.Dropped || s.isInHole(out)) || local && old.IsFunc() && isDissolved(out, old.Value)
		return nil
	})
	if err != nil {
		return err
	}
	for n, i := range indexes {
		if isGone[n] {
			continue
		}
		s := moved[n]
		t.newIndex[i] = input.SymbolIndex(len(t.symbols))
		t.symbols = append(t.symbols, s)
		if in.All[i].IsSection() && s.home != nil {
			t.ofSection[s.home] = t.newIndex[i]
		}
	}
	return nil
}

func (s *outSymbol) isInHole(out *table.Output) bool {
	return s.home.Loaded() && !s.IsThreadLocal() && out.InHole(s.Value)
}

// isDissolved reports whether a starts a compiler's cold part whose blocks were laid out
// anew with the rest of its function. Its symbol then names nothing.
func isDissolved(out *table.Output, a addr.In) bool {
	frag := out.Program.FragmentAt(a)
	return frag != nil && frag.Start == a && out.Moves.Reshapes(frag.Func) && !frag.IsPrefix && frag != frag.Func.Fragments[0]
}

func (t *symbolTable) addLocals(out *table.Output) {
	for _, s := range out.Sections {
		if _, has := t.ofSection[s]; !has && !s.Dropped && (s.IsCode() || len(wideTablesIn(out, s)) > 0) {
			t.ofSection[s] = input.SymbolIndex(len(t.symbols))
			t.symbols = append(t.symbols, outSymbol{input.Symbol{Info: uint8(elf.STT_SECTION), Value: addr.In(s.Addr)}, s})
		}
	}
	t.markCode(out)
	for i := range out.Map.Fragments {
		f := &out.Map.Fragments[i]
		if suffix := table.FragmentSuffix(f); suffix != "" {
			t.addFunction(out, out.Program.FragmentAt(f.Owner).Name, suffix, f.OutRange)
		}
	}
	for _, routine := range out.Routines {
		t.addFunction(out, routine.Name, "", routine.OutRange)
	}
	for _, frag := range out.Program.Fragments {
		if out.Moves.Has(frag.Func) && !frag.Unexplained && !frag.IsPrefix && !out.Map.IsVacated(frag.Start) {
			t.addFunction(out, frag.Name, ".org", frag.Unmoved())
		}
	}
}

func (t *symbolTable) addMarks(out *table.Output) {
	for _, mark := range out.Marks {
		s := input.Symbol{NameOffset: t.nextName(), Info: elf.ST_INFO(elf.STB_WEAK, elf.STT_NOTYPE), Value: addr.In(mark.At)}
		t.symbols = append(t.symbols, outSymbol{s, mark.Home})
		t.names = append(append(t.names, mark.Name...), 0)
	}
}

// markCode tells disassemblers where code starts again, on a machine whose symbols say so.
func (t *symbolTable) markCode(out *table.Output) {
	name := out.Program.Arch.Traits().CodeSymbol
	// Described code comes without them, and Go's disassembler would take one for the function at its address.
	if name == "" || out.Program.Described {
		return
	}
	s := input.Symbol{NameOffset: t.nextName()}
	t.names = append(append(t.names, name...), 0)
	for i := range out.Map.Fragments {
		f := &out.Map.Fragments[i]
		if home := out.SectionAt(f.Start); home != nil && (i == 0 || out.Map.Fragments[i-1].Whole || out.Map.Fragments[i-1].Start < home.Addr) {
			s.Value = addr.In(f.Start)
			t.symbols = append(t.symbols, outSymbol{s, home})
		}
	}
}

func (t *symbolTable) addFunction(out *table.Output, name, suffix string, r addr.OutRange) {
	s := input.Symbol{NameOffset: t.nextName(), Info: uint8(elf.STT_FUNC), Value: addr.In(r.Start), Size: r.Size()}
	t.symbols = append(t.symbols, outSymbol{s, out.SectionAt(r.Start)})
	t.names = append(append(append(t.names, name...), suffix...), 0)
}

// moveSymbol returns a symbol as it is in the output. where maps an address in code.
func moveSymbol(out *table.Output, in *input.SymbolTable, i input.SymbolIndex, where func(addr.In) addr.Out) outSymbol {
	s := followSymbol(out, in, i, where)
	if s.home != nil && !s.IsSection() {
		s.home = s.home.PartAt(s.Value.Unmoved())
	}
	return s
}

// followSymbol is moveSymbol, but for the holes in the symbol's section.
func followSymbol(out *table.Output, in *input.SymbolTable, i input.SymbolIndex, where func(addr.In) addr.Out) outSymbol {
	home := in.Home(i)
	s := outSymbol{in.All[i], out.Of(home)}
	if section, to, moved := out.MovedSymbol(&in.All[i]); moved {
		s.Value = addr.In(to)
		s.home = section
		if section != nil && section.IsCode() && s.IsFunc() {
			// It only marks a place now.
			s.Info = elf.ST_INFO(elf.ST_BIND(s.Info), elf.STT_NOTYPE)
			s.Size = 0
		}
		return s
	}
	if home == nil {
		return s
	}
	if !in.InCode(i) || s.IsSection() {
		// A symbol outside its section, such as __ehdr_start, does not follow it. A kernel's _end does.
		if !s.IsThreadLocal() && s.Value >= home.Start && (s.Value <= home.End || !out.Program.MayGrow) {
			s.Value += addr.In(s.home.Addr) - home.Start
		}
		return s
	}
	old, now := s.Value, where(s.Value)
	fragment := out.Map.FragmentAt(now)
	if fragment == nil || old == home.End || now == old.Unmoved() && !out.Map.Moved(old) {
		return s
	}
	s.Value, s.home = addr.In(now), out.SectionAt(now)
	switch {
	case fragment.Whole:
	case old == fragment.Owner && s.IsFunc():
		s.Size = fragment.Size()
	default:
		s.Size = 0
	}
	return s
}
