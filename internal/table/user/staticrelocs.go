package user

import (
	"debug/elf"
	"encoding/binary"
	"io"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/elffile"
	"github.com/gobolt/gobolt/internal/image"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/table"
)

// staticRelocs are the relocations that the linker kept. Each follows its
// field, and its addend changes by as much as the field's bytes did, so the
// output can be rewritten again. Jumps that are made anew get none, like those
// that an assembler resolves.
type staticRelocs struct{ symbols *symbolTable }

func (staticRelocs) Read(*table.Input) error { return nil }

func (t staticRelocs) Write(out *table.Output) error {
	hasCodeRelocs := false
	for _, in := range out.File.Sections {
		if in.Relocs != nil && !out.Of(in.Relocs).Dropped {
			t.describe(out, out.Of(in.Relocs), out.Of(in))
			hasCodeRelocs = hasCodeRelocs || in.IsCode()
		}
	}
	for _, s := range out.Sections {
		if hasCodeRelocs && s.Input == nil && s.IsCode() {
			relocs := &image.Section{Flags: elf.SHF_INFO_LINK}
			t.describe(out, relocs, s)
			out.Add(relocs)
		}
	}
	return nil
}

func (t staticRelocs) describe(out *table.Output, relocs, target *image.Section) {
	if relocs.Type != elf.SHT_RELA {
		relocs.Name = ".rela" + target.Name
	}
	relocs.Type, relocs.EntrySize, relocs.Align = elf.SHT_RELA, elffile.RelocSize, 8
	relocs.Link, relocs.Target = out.Of(out.File.Symbols.Section), target
	relocs.Stream = func(w io.Writer) error {
		rw := relocWriter{Output: out, symbols: t.symbols, target: target, w: w}
		return rw.writeAll()
	}
}

// relocWriter writes the relocations of one output section, by address.
type relocWriter struct {
	*table.Output
	symbols *symbolTable
	target  *image.Section
	w       io.Writer
	buffer  []byte
	err     error
}

func (rw *relocWriter) writeAll() error {
	var fragments []addrmap.Fragment
	if rw.target.IsCode() {
		fragments = rw.Map.FragmentsIn(rw.target.Range())
	}
	if in := rw.target.Input; in != nil {
		relocs := rw.Program.Relocs(in)
		if !in.Loaded() {
			if relocs, rw.err = rw.File.StaticRelocs(in); rw.err != nil {
				return rw.err
			}
		}
		gone, forwarders := rangeCursor(rw.Map.Vacated), rangeCursor(rw.Map.Forwarders)
		for i := range relocs {
			r := &relocs[i]
			for ; len(fragments) > 0 && fragments[0].Start <= r.At.Unmoved(); fragments = fragments[1:] {
				rw.writeFragment(&fragments[0])
			}
			field := addr.Range{Start: r.At, End: r.At + addr.In(max(1, rw.Program.Arch.Reloc(r.Type()).Field.Size()))}
			if !in.IsCode() || !gone.overlaps(field) && !forwarders.overlaps(field) {
				rw.write(r, in, r.At.Unmoved())
			}
		}
		rw.File.Release(in.Relocs.Offset, in.Relocs.Size())
	}
	for i := range fragments {
		rw.writeFragment(&fragments[i])
	}
	rw.flush()
	return rw.err
}

// rangeCursor looks up ranges that ascend among ranges that do.
type rangeCursor []addr.Range

func (c *rangeCursor) overlaps(r addr.Range) bool {
	for len(*c) > 0 && (*c)[0].End <= r.Start {
		*c = (*c)[1:]
	}
	return len(*c) > 0 && (*c)[0].Overlaps(r)
}

func (rw *relocWriter) writeFragment(f *addrmap.Fragment) {
	var near addr.Range
	var in *elffile.Section
	var relocs []elffile.Reloc
	for i := range f.Spans {
		span := &f.Spans[i]
		if span.Kind != addrmap.Copied {
			continue
		}
		if !near.Contains(span.In) || span.InRange().End > near.End {
			part := rw.Program.PartAt(span.In)
			near, in = addr.Range{Start: part.Start, End: max(part.End, span.InRange().End)}, part.Section
			relocs = elffile.RelocsIn(rw.Program.Relocs(in), near)
		}
		inside := elffile.RelocsIn(relocs, span.InRange())
		for j := range inside {
			rw.write(&inside[j], in, span.Out+addr.Out(inside[j].At-span.In))
		}
	}
}

// write adds a relocation of the input section in, whose field is now at place.
func (rw *relocWriter) write(r *elffile.Reloc, in *elffile.Section, place addr.Out) {
	t, kind := rw.symbols, rw.Program.Arch.Reloc(r.Type())
	old := &rw.File.Symbols.All[r.Symbol()]
	symbol, addend := t.newIndex[r.Symbol()], r.Addend
	if sum, direct := rw.newSum(r, kind, in, place); direct {
		// A section symbol should be that of the section which the code is in now.
		if symbol == 0 || old.IsSection() && sum != addr.Out(old.Value)+addr.Out(addend) {
			near := sum
			if kind.Field.Relative() && in.IsCode() {
				near += addr.Out(kind.Field.Size())
			}
			if now, ok := t.ofSection[rw.SectionAt(near)]; ok && t.symbols[now].home.IsCode() {
				symbol = now
			} else if symbol == 0 {
				symbol = t.ofSection[rw.Of(rw.File.Symbols.Home(r.Symbol()))]
			}
		}
		addend = int64(sum) - int64(t.symbols[symbol].Value)
	} else if symbol == 0 && r.Symbol() != 0 {
		return
	}
	rw.buffer = binary.LittleEndian.AppendUint64(rw.buffer, uint64(place))
	rw.buffer = binary.LittleEndian.AppendUint64(rw.buffer, elffile.RelocInfo(symbol, r.Type()))
	rw.buffer = binary.LittleEndian.AppendUint64(rw.buffer, uint64(addend))
	if len(rw.buffer) >= 1<<18 {
		rw.flush()
	}
}

// newSum returns what symbol plus addend must now be, for a relocation that names code directly.
func (rw *relocWriter) newSum(r *elffile.Reloc, kind isa.RelocKind, in *elffile.Section, place addr.Out) (addr.Out, bool) {
	size := addr.In(kind.Field.Size())
	if kind.Class != isa.Direct && kind.Class != isa.FromGOT || !rw.File.Symbols.InCode(r.Symbol()) ||
		r.At < in.Start || uint64(r.At-in.Start)+uint64(size) > uint64(len(in.Data)) || in.Flags&elf.SHF_COMPRESSED != 0 {
		return 0, false
	}
	sum := rw.File.Symbols.All[r.Symbol()].Value + addr.In(r.Addend)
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

func (rw *relocWriter) flush() {
	if rw.err == nil {
		_, rw.err = rw.w.Write(rw.buffer)
	}
	rw.buffer = rw.buffer[:0]
}
