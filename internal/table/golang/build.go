package golang

import (
	"bytes"
	"debug/elf"
	"errors"
	"math"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/gobinary"
	"github.com/gobolt/gobolt/internal/elf/output"
	"github.com/gobolt/gobolt/internal/format/pclntab"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/table"
)

const (
	tableSection = ".gopclntab"
	// partAlign is the most that any part or funcdata needs.
	partAlign = 32
)

// built is the new table, which is laid out as the linker does it.
type built struct {
	*output.Section
	header pclntab.Header
	parts  [pclntab.PartCount]addr.OutRange
	// funcdata is empty unless the input's table holds them too.
	funcdata, buckets addr.OutRange
}

// builder appends one part after another.
type builder struct {
	*Tables
	out *table.Output
	*index
	built
	// funcdataCopy stands in for the input's funcdata, if they move with the table.
	funcdataCopy []byte
	// values are the new tables of the functions that need them, by position in the input's index.
	values []carried
	// offsets are where each record's tables are, in the order of the records.
	offsets []uint32
}

func (t *Tables) build(out *table.Output, x *index) (*built, error) {
	b := &builder{Tables: t, out: out, index: x, values: make([]carried, len(t.listed))}
	if r := t.movingFuncdata(); r.Size() > 0 {
		b.funcdataCopy = bytes.Clone(t.BytesAt(r.Start, int(r.Size())))
	}
	err := parallel.EachWith(out.Pool, len(x.entries), func(c *carrier, i int) error {
		if e := x.entries[i]; e.hasRecord() && e.fragments != nil {
			b.values[e.Index] = c.carry(t, out, e.function, b.funcdataAt(t.FuncdataOf(e.Record, pclntab.InlineTree)))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	b.writeWrappers()
	b.Section = &output.Section{Name: tableSection, Type: elf.SHT_PROGBITS, Align: partAlign}
	b.Addr = out.Next(b.Section.Flags, b.Section.Align)
	b.layOut()
	if len(b.Section.Data) > math.MaxInt32 {
		return nil, errors.New("its table of Go functions would be larger than 2 GiB")
	}
	out.Load(b.Section)
	return &b.built, nil
}

// hasRecord tells the first entry of a function.
func (e entry) hasRecord() bool { return e.function != nil && e.start == e.address }

// movingFuncdata returns the funcdata if they lie in the table.
func (t *Tables) movingFuncdata() addr.Range {
	if t.Layout.EndTable == 0 {
		return addr.Range{}
	}
	r := addr.Range{Start: t.Get(t.Layout.Funcdata), End: t.Get(t.Layout.EndTable)}
	if buckets := t.Get(gobinary.BucketsField); r.Contains(buckets) {
		r.End = buckets
	}
	r.End = min(max(r.End, r.Start), t.SectionAt(r.Start).End)
	return r
}

// funcdataAt returns the output's funcdata from an address of the input on.
func (b *builder) funcdataAt(a addr.In) []byte {
	if offset := a - b.Get(b.Layout.Funcdata); offset < addr.In(len(b.funcdataCopy)) {
		return b.funcdataCopy[offset:]
	}
	return b.out.Old(a)
}

func (b *builder) writeWrappers() {
	for i := range b.listed {
		place, target := b.wrapped(b.out.Program, &b.listed[i])
		if field := b.funcdataAt(place); len(field) >= 4 {
			b.Order.PutUint32(field, uint32(b.out.Map.Pointer(target)-b.text))
		}
	}
}

func (b *builder) layOut() {
	b.Section.Data = make([]byte, pclntab.HeaderSize, b.sizeBound())
	b.parts[pclntab.Names] = b.part(0, func() { b.append(b.Parts[pclntab.Names]) })
	gap := b.Magic.NewRecord(b.nameGap())
	b.parts[pclntab.Units] = b.part(0, func() { b.append(b.Parts[pclntab.Units]) })
	b.parts[pclntab.Files] = b.part(0, func() { b.append(b.Parts[pclntab.Files]) })
	b.parts[pclntab.Values] = b.part(0, b.appendValues)
	b.parts[pclntab.Records] = b.part(0, func() { b.appendRecords(gap) })
	if b.funcdataCopy != nil {
		b.funcdata = b.part(int(b.Get(b.Layout.Funcdata)%partAlign), func() { b.append(b.funcdataCopy) })
	}
	b.header = b.Table.Header
	b.header.Count = uint64(len(b.entries))
	if b.header.Text != 0 || b.Layout.EndTable == 0 {
		b.header.Text = uint64(b.text)
	}
	written := pclntab.Table{}
	for part, r := range b.parts {
		b.header.Offsets[part] = uint64(r.Start - b.Addr)
		written.Parts[part] = b.Section.Data[r.Start-b.Addr:]
	}
	written.Header = b.header
	b.header.Put(b.Section.Data)
	b.buckets = b.part(0, func() { written.PutBuckets(b.reserve(b.bucketsSize())) })
}

func (b *builder) bucketsSize() int { return pclntab.BucketsSize(uint32(b.end - b.entries[0].start)) }

// sizeBound saves growing what may be a third of the file.
func (b *builder) sizeBound() int {
	const slack, perRecord = 1024, 8
	size := slack + len(b.funcdataCopy) + b.bucketsSize() + pclntab.IndexSize(len(b.entries))
	for _, part := range b.Parts {
		size += len(part)
	}
	for _, values := range b.values {
		if values.ends != nil {
			size += len(values.data) + perRecord
		}
	}
	return size
}

// part returns where all that fill appends lies. It starts that far into an aligned stretch.
func (b *builder) part(phase int, fill func()) addr.OutRange {
	b.reserve((phase - len(b.Section.Data)) & (partAlign - 1))
	start := len(b.Section.Data)
	b.ReleaseAll() // each part is read once
	fill()
	return addr.OutRange{Start: b.Addr + addr.Out(start), End: b.Addr + addr.Out(len(b.Section.Data))}
}

func (b *builder) append(data []byte) { b.Section.Data = append(b.Section.Data, data...) }

func (b *builder) reserve(size int) []byte {
	b.Section.Data = append(b.Section.Data, make([]byte, size)...)
	return b.Section.Data[len(b.Section.Data)-size:]
}

// nameGap ends the names with that of the gaps, and returns its offset.
func (b *builder) nameGap() uint32 {
	name := []byte(gobinary.GapName + "\x00")
	names := &b.parts[pclntab.Names]
	if !bytes.HasSuffix(b.Section.Data, name) {
		b.append(name)
		names.End += addr.Out(len(name))
	}
	return uint32(names.Size()) - uint32(len(name))
}

// appendValues goes by the new order, so that the tables of the hot functions lie together too.
func (b *builder) appendValues() {
	start := len(b.Section.Data)
	b.reserve(1) // the offset 0 stands for no table
	add := func(values []byte) uint32 {
		if len(values) == 0 {
			return 0
		}
		b.append(values)
		return uint32(len(b.Section.Data) - len(values) - start)
	}
	copies := make(map[uint32]uint32, len(b.entries)) // functions share tables
	var runs pclntab.Runs
	var values []byte
	for _, e := range b.entries {
		if !e.hasRecord() {
			continue
		}
		if own := b.values[e.Index]; own.ends != nil {
			for slot := range pclntab.Slot(len(own.ends)) {
				b.offsets = append(b.offsets, add(own.table(slot)))
			}
			continue
		}
		for slot := range e.Record.Slots() {
			old := e.Record.ValuesOffset(slot)
			now, copied := copies[old]
			if !copied {
				runs, values = b.AppendRuns(runs[:0], old)
				now = add(values)
				copies[old] = now
			}
			b.offsets = append(b.offsets, now)
		}
	}
}

func (b *builder) appendRecords(gap pclntab.Record) {
	start := len(b.Section.Data)
	b.reserve(pclntab.IndexSize(len(b.entries)))
	add := func(r pclntab.Record, address addr.Out) (pclntab.Record, uint32) {
		b.reserve(-len(b.Section.Data) & (wordSize - 1))
		offset := len(b.Section.Data)
		b.append(r.Bytes)
		r.Bytes = b.Section.Data[offset:]
		r.SetEntry(uint32(address - b.text))
		return r, uint32(offset - start)
	}
	placed := make([]uint32, len(b.listed))
	for i, e := range b.entries {
		var offset uint32
		switch {
		case e.function == nil:
			_, offset = add(gap, e.start)
		case !e.hasRecord():
			offset = placed[e.Index]
		default:
			r := e.Record
			if e.fragments != nil {
				r = r.WithUnsafePoints()
			}
			r, offset = add(r, e.address)
			b.update(r, e.function)
			placed[e.Index] = offset
		}
		pclntab.PutEntry(b.Section.Data[start:], i, uint32(e.start-b.text), offset)
	}
	pclntab.PutEntry(b.Section.Data[start:], len(b.entries), uint32(b.end-b.text), 0)
}

// update brings the copy of a record up to date, but for its entry.
func (b *builder) update(r pclntab.Record, f *function) {
	for slot := range r.Slots() {
		r.SetValuesOffset(slot, b.offsets[slot])
	}
	b.offsets = b.offsets[r.Slots():]
	if offset := r.DeferReturn(); offset != 0 {
		r.SetDeferReturn(uint32(b.out.Map.Entry(f.Entry+addr.In(offset)) - f.address))
	}
}
