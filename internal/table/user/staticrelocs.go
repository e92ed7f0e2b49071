package user

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/elf/output"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/table"
)

// staticRelocs are the relocations that the linker kept. Each follows its
// field, and its addend changes by as much as the field's bytes did, so the
// output can be rewritten again. Jumps that are made anew get none, like those
// that an assembler resolves.
type staticRelocs struct{ symbols *symbolTable }

func (staticRelocs) Read(*table.Input) error { return nil }

func (t staticRelocs) Write(out *table.Output) error {
	for _, s := range out.Sections {
		var relocs *output.Section
		switch {
		case needsNewRelocs(out, s) && !out.Program.NoRelocs:
			relocs = &output.Section{Flags: elf.SHF_INFO_LINK}
			out.Add(relocs)
		case s.Input != nil && s.Input.Relocs != nil && !out.Of(s.Input.Relocs).Dropped:
			relocs = out.Of(s.Input.Relocs)
		default:
			continue
		}
		t.describe(out, relocs, s)
		// eu-strip refuses a file with an empty section of relocations.
		probe := t.newWriter(out, s)
		probe.probes = true
		relocs.Dropped = probe.writeWindow(everywhere) == nil
	}
	return nil
}

// needsNewRelocs tells a section that gets fields to relocate, and has no relocations yet.
func needsNewRelocs(out *table.Output, s *output.Section) bool {
	if s.Input == nil {
		return s.IsCode() || len(wideTablesIn(out, s)) > 0
	}
	return s.IsCode() && s.Input.Relocs == nil && len(out.Map.FragmentsIn(s.Range())) > 0 && out.Program.MayGrow
}

func (t staticRelocs) describe(out *table.Output, relocs, target *output.Section) {
	if relocs.Type != elf.SHT_RELA {
		relocs.Name = ".rela" + target.Name
	}
	relocs.Type, relocs.EntrySize, relocs.Align = elf.SHT_RELA, input.RelocSize, 8
	relocs.Link = out.Of(out.File.Symbols.Section)
	relocs.Target = target
	relocs.Stream = func(w io.Writer) error {
		windows := windowsOf(out, target)
		defer out.File.ReleaseAll()
		return parallel.Stream(out.Pool, w, len(windows), func(buf []byte, i int) ([]byte, error) {
			rw := t.newWriter(out, target)
			rw.buffer = buf
			err := rw.writeWindow(windows[i])
			return rw.buffer, err
		})
	}
}

var everywhere = addr.OutRange{End: math.MaxUint64}

// windowsOf cuts all addresses into ranges whose relocations can be written apart.
func windowsOf(out *table.Output, s *output.Section) []addr.OutRange {
	const windowSize = 64 << 10
	windows := []addr.OutRange{everywhere}
	if !s.Loaded() || out.RelocatedSection(s) != nil || len(suppliedIn(out.Relocated, s.Range())) > 0 {
		return windows
	}
	for at := s.Addr + windowSize; at < s.Range().End; at += windowSize {
		windows[len(windows)-1].End = at
		windows = append(windows, addr.OutRange{Start: at, End: everywhere.End})
	}
	return windows
}

// relocWriter writes the relocations of one output section, by address.
type relocWriter struct {
	*table.Output
	symbols *symbolTable
	target  *output.Section
	probes  bool                          // writing stops at the first relocation, with errNotEmpty
	types   map[isa.Field]input.RelocType // the plainest for each field
	buffer  []byte
	err     error
}

func (t staticRelocs) newWriter(out *table.Output, target *output.Section) *relocWriter {
	return &relocWriter{Output: out, symbols: t.symbols, target: target, types: map[isa.Field]input.RelocType{}}
}

var errNotEmpty = errors.New("there are relocations")

// writeWindow appends the relocations of the old fields in a window, and of the fragments that start there.
func (rw *relocWriter) writeWindow(window addr.OutRange) error {
	var fragments []addrmap.Fragment
	var supplied []table.Relocated
	if window.Start == 0 {
		rw.writeWideTables()
	}
	if rw.target.IsCode() {
		fragments = rw.Map.FragmentsIn(addr.OutRange{Start: max(window.Start, rw.target.Addr), End: min(window.End, rw.target.Range().End)})
	} else if rw.target.Loaded() {
		supplied = suppliedIn(rw.Relocated, rw.target.Range())
	}
	if fields := rw.RelocatedSection(rw.target); fields != nil {
		rw.writeSupplied(fields)
	} else if in := rw.target.Input; in != nil {
		relocs := rw.Program.Relocs(in)
		if !in.Loaded() {
			if relocs, rw.err = rw.File.StaticRelocs(in); rw.err != nil {
				return rw.err
			}
		}
		if len(supplied) > 0 {
			relocs = input.RelocsIn(relocs, in.Range) // a tool that sorted the table may have zeroed its relocations
		}
		if window != everywhere {
			relocs = input.RelocsIn(relocs, addr.Range{Start: addr.In(window.Start), End: addr.In(window.End)})
		}
		gone, forwarders := newRangeCursor(rw.Map.Vacated, addr.In(window.Start)), newRangeCursor(rw.Map.Forwarders, addr.In(window.Start))
		for i := 0; i < len(relocs) && rw.err == nil; i++ {
			r := &relocs[i]
			for ; len(fragments) > 0 && fragments[0].Start <= r.At.Unmoved(); fragments = fragments[1:] {
				rw.writeFragment(&fragments[0])
			}
			for ; len(supplied) > 0 && supplied[0].End <= r.At.Unmoved(); supplied = supplied[1:] {
				rw.writeSupplied(supplied[0].Fields)
			}
			if rw.err != nil || len(supplied) > 0 && supplied[0].Contains(r.At.Unmoved()) {
				continue
			}
			field := addr.Range{Start: r.At, End: r.At + addr.In(max(1, rw.Program.Arch.Reloc(r.Type()).Field.Size()))}
			if !in.IsCode() || !gone.overlaps(field) && !forwarders.overlaps(field) {
				rw.write(r, in, r.At.Unmoved())
			}
		}
	}
	for i := 0; i < len(fragments) && rw.err == nil; i++ {
		rw.writeFragment(&fragments[i])
	}
	for i := 0; i < len(supplied) && rw.err == nil; i++ {
		rw.writeSupplied(supplied[i].Fields)
	}
	return rw.err
}

// rangeCursor looks up ranges that ascend among ranges that do.
type rangeCursor []addr.Range

func newRangeCursor(ranges []addr.Range, from addr.In) rangeCursor {
	return ranges[sort.Search(len(ranges), func(i int) bool { return ranges[i].End > from }):]
}

func (c *rangeCursor) overlaps(r addr.Range) bool {
	for len(*c) > 0 && (*c)[0].End <= r.Start {
		*c = (*c)[1:]
	}
	return len(*c) > 0 && (*c)[0].Overlaps(r)
}

func (rw *relocWriter) writeFragment(f *addrmap.Fragment) {
	var near addr.Range
	var in *input.Section
	var relocs []input.Reloc
	for span := range f.Spans {
		if span.Kind != addrmap.Copied {
			if span.Depth == 0 && span.OutSize > 0 && rw.Program.Arch.Traits().PagedAddressing != nil {
				rw.writeMadeAddress(span)
			}
			continue
		}
		if !near.Contains(span.In) || span.InRange().End > near.End {
			frag := rw.Program.FragmentAt(span.In)
			near, in = addr.Range{Start: frag.Start, End: max(frag.End, span.InRange().End)}, frag.Section
			relocs = input.RelocsIn(rw.Program.Relocs(in), near)
		}
		inside := input.RelocsIn(relocs, span.InRange())
		for j := range inside {
			rw.write(&inside[j], in, span.Out+addr.Out(inside[j].At-span.In))
		}
	}
}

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

func (rw *relocWriter) put(place addr.Out, symbol input.SymbolIndex, t input.RelocType, addend int64) {
	rw.buffer = binary.LittleEndian.AppendUint64(rw.buffer, uint64(place))
	rw.buffer = binary.LittleEndian.AppendUint64(rw.buffer, input.RelocInfo(symbol, t))
	rw.buffer = binary.LittleEndian.AppendUint64(rw.buffer, uint64(addend))
	if rw.probes {
		rw.err = errNotEmpty
	}
}

// newSum returns what symbol plus addend must now be, for a relocation that names code directly.
func (rw *relocWriter) newSum(r *input.Reloc, kind isa.RelocKind, in *input.Section, place addr.Out) (addr.Out, bool) {
	size := addr.In(kind.Field.Size())
	if kind.Class != isa.Direct && kind.Class != isa.FromGOT || !rw.File.Symbols.InCode(r.Symbol()) ||
		r.At < in.Start || uint64(r.At-in.Start)+uint64(size) > uint64(len(in.Data)) || in.Flags&elf.SHF_COMPRESSED != 0 {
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
