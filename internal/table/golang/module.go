package golang

import (
	"debug/elf"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/gobinary"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/format/pclntab"
	"github.com/gobolt/gobolt/internal/table"
)

// textSectionSize is that of the one entry of moduledata's textsectmap: an offset, its end, and an address.
const textSectionSize = 3 * wordSize

// readModule claims the words that name the text and the table as a whole, and the sections that only Go has.
func (t *Tables) readModule(in *table.Input) error {
	header, textSection := t.Get(gobinary.HeaderField), t.Get(t.Layout.TextSections)
	in.ClaimRange(addr.Range{Start: t.Module, End: t.Place(t.Layout.TextSections)})
	in.ClaimRange(addr.Range{Start: header, End: header + pclntab.HeaderSize})
	in.ClaimRange(addr.Range{Start: textSection, End: textSection + textSectionSize})
	for _, s := range t.LoadedSections() {
		if strings.HasPrefix(s.Name, ".go.") || s.Name == ".noptrdata" || s.Name == ".itablink" {
			in.Claim(s)
		}
	}
	t.addends = map[addr.In]addr.In{}
	old, isWritten := t.oldTable(), false
	for _, s := range t.DynamicRelocSections() {
		relocs, err := t.DynamicRelocs(s)
		if err != nil {
			return err
		}
		for i := range relocs {
			r := &relocs[i]
			isWritten = isWritten || old.Contains(r.At)
			if in.IsInClaimedRange(r.At) {
				t.addends[r.At] = s.AddendPlace(i, r)
			}
		}
	}
	// What the loader writes to must stay mapped.
	if !isWritten {
		in.Obsolete = append(in.Obsolete, old)
	}
	return nil
}

// setWord stores a word of a claimed range.
func (t *Tables) setWord(out *table.Output, place addr.In, value addr.Out) {
	t.Order.PutUint64(out.Old(place), uint64(value))
	if addend, has := t.addends[place]; has {
		// A table of relocations may have moved, to make room for headers.
		s := t.SectionAt(addend)
		t.Order.PutUint64(out.Of(s).Data[addend-s.Start:], uint64(value))
	}
}

// keepsHeader tells a file in which the loader writes to the header. The runtime then goes on using
// the old one, which spares the new table a relocation and lets it be read-only.
func (t *Tables) keepsHeader() bool { return t.Type == elf.ET_DYN && !t.Layout.HoldsFuncdata() }

func (t *Tables) writeModule(out *table.Output, x *index, b *built) {
	set := func(f gobinary.Field, value addr.Out) { t.setWord(out, t.Place(f), value) }
	setSlice := func(f gobinary.Field, start addr.Out, length uint64) {
		set(f, start)
		set(f+1, addr.Out(length))
		set(f+2, addr.Out(length))
	}
	for part := range pclntab.PartCount {
		setSlice(gobinary.PartField(part), b.parts[part].Start, b.parts[part].Size()/gobinary.ElementSize(part))
	}
	setSlice(gobinary.IndexField, b.parts[pclntab.Records].Start, b.header.Count+1)
	set(gobinary.BucketsField, b.buckets.Start)
	set(gobinary.MinPCField, x.entries[0].start)
	set(gobinary.MaxPCField, x.end)
	set(gobinary.TextField, x.text)
	set(gobinary.EndTextField, x.end)
	if b.funcdata.Size() > 0 {
		set(t.Layout.Funcdata, b.funcdata.Start)
		set(t.Layout.EndTable, b.buckets.End)
	}
	textSection := t.Get(t.Layout.TextSections)
	t.setWord(out, textSection+wordSize, x.end-x.text)
	t.setWord(out, textSection+2*wordSize, x.text)

	if !t.keepsHeader() {
		set(gobinary.HeaderField, b.Addr)
		return
	}
	place, header := t.Get(gobinary.HeaderField), b.header
	for part := range header.Offsets {
		header.Offsets[part] += uint64(b.Addr - place.Unmoved())
	}
	header.Put(out.Old(place))
	t.setWord(out, place+pclntab.TextWord, x.text)
}

// ownSection returns the section that holds the table and nothing else, or nil.
func (t *Tables) ownSection() *input.Section {
	if s := t.SectionAt(t.Get(gobinary.PartField(pclntab.Records))); strings.HasSuffix(s.Name, tableSection) {
		return s
	}
	return nil
}

// oldTable returns the bytes that the new table makes obsolete, but for a header that lies apart.
func (t *Tables) oldTable() addr.Range {
	switch s := t.ownSection(); {
	case s == nil:
		end := t.Get(gobinary.PartField(pclntab.Records)) + addr.In(len(t.Parts[pclntab.Records]))
		return addr.Range{Start: t.Get(gobinary.PartField(pclntab.Names)), End: end}
	case t.keepsHeader() && s.Start == t.Get(gobinary.HeaderField):
		return addr.Range{Start: s.Start + pclntab.HeaderSize, End: s.End}
	default:
		return s.Range
	}
}

// retireTable clears what the file still has of the old table, so that no tool that searches for one finds it.
func (t *Tables) retireTable(out *table.Output) {
	old, header := t.oldTable(), t.Get(gobinary.HeaderField)
	switch s := t.ownSection(); {
	case s == nil:
	case s.Range == old:
		out.Drop(s)
	default:
		out.Of(s).Name = ".data.rel.ro.gobolt"
		out.Of(s).Size = pclntab.HeaderSize
	}
	if !t.keepsHeader() && !old.Contains(header) {
		clear(out.Old(header)[:pclntab.HeaderSize])
	}
	if t.BytesAt(old.Start, int(old.Size())) == nil {
		return
	}
	for r := range out.Stored(old) {
		clear(out.Old(r.Start)[:r.Size()])
	}
}

// moveSymbols sees to those that mark the text and the table, by which tools find them.
func (t *Tables) moveSymbols(out *table.Output, x *index, b *built) {
	places := map[string]addr.Out{
		"runtime.text": x.text, "runtime.etext": x.end,
		"runtime.pclntab": b.Addr, "runtime.pcheader": b.Addr, "runtime.epclntab": b.buckets.End, "runtime.findfunctab": b.buckets.Start,
	}
	for part, name := range [...]string{"runtime.funcnametab", "runtime.cutab", "runtime.filetab", "runtime.pctab", "runtime.functab"} {
		places[name] = b.parts[part].Start
	}
	if b.funcdata.Size() > 0 {
		places["go:func.*"] = b.funcdata.Start
	}
	for _, symbols := range [...]*input.SymbolTable{&t.Dynsyms, t.Names} {
		for i := range symbols.All {
			s := &symbols.All[i]
			if s.IsFunc() && s.Size > 0 || !s.IsDefined() {
				continue
			}
			if to, moves := places[symbols.Name(s)]; moves && (to == x.end || to == b.buckets.End) {
				out.MoveSymbol(s, out.SectionAt(to-1), to)
			} else if moves {
				out.MoveSymbol(s, out.SectionAt(to), to)
			}
		}
	}
}
