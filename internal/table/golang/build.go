package golang

import (
	"bufio"
	"bytes"
	"debug/elf"
	"errors"
	"io"
	"math"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/gobinary"
	"github.com/gobolt/gobolt/internal/elf/output"
	"github.com/gobolt/gobolt/internal/format/pclntab"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/table"
)

// The table may be a third of the file, and most of it is a copy. So it is only laid out here, and goes straight into the file later.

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

// builder places one stretch of the table after another.
type builder struct {
	*Tables
	out *table.Output
	*index
	built
	stretches []stretch
	// funcdataCopy stands in for the input's funcdata, if they move with the table.
	funcdataCopy []byte
	// kept are the values of the functions that have no carried ones.
	kept *pclntab.Kept
}

// stretch is a part of the table, or something else in its section. The writer keeps the first error.
type stretch struct {
	addr.OutRange
	write func(*bufio.Writer)
}

func (t *Tables) build(out *table.Output, x *index) (*built, error) {
	b := &builder{Tables: t, out: out, index: x}
	if r := t.movingFuncdata(); r.Size() > 0 {
		b.funcdataCopy = bytes.Clone(t.BytesAt(r.Start, int(r.Size())))
	}
	err := parallel.EachWith(out.Pool, len(x.entries), func(c *carrier, i int) error {
		if e := x.entries[i]; e.hasRecord() && e.fragments != nil {
			e.carried = c.carry(t, out, e.function, b.funcdataAt(t.FuncdataOf(e.Record, pclntab.InlineTree)))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	b.writeWrappers()
	b.Section = &output.Section{Name: tableSection, Type: elf.SHT_PROGBITS, Align: partAlign, Stream: b.write}
	b.Addr = out.Next(b.Section.Flags, b.Section.Align)
	b.layOut()
	size := uint64(b.buckets.End - b.Addr)
	if size > math.MaxInt32 {
		return nil, errors.New("its table of Go functions would be larger than 2 GiB")
	}
	out.LoadSized(b.Section, size)
	return &b.built, nil
}

// movingFuncdata returns the funcdata if they lie in the table.
func (t *Tables) movingFuncdata() addr.Range {
	if !t.Layout.HoldsFuncdata() {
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
	header := make([]byte, pclntab.HeaderSize)
	b.placeBytes(0, header)
	gap := b.Magic.NewRecord(b.placeNames())
	b.parts[pclntab.Units] = b.placeBytes(0, b.Parts[pclntab.Units])
	b.parts[pclntab.Files] = b.placeBytes(0, b.Parts[pclntab.Files])
	b.parts[pclntab.Values] = b.placeValues()
	written := pclntab.Table{Header: b.Table.Header}
	written.Count = uint64(len(b.entries))
	b.parts[pclntab.Records], written.Parts[pclntab.Records] = b.placeRecords(gap)
	if b.funcdataCopy != nil {
		b.funcdata = b.placeBytes(addr.Out(b.Get(b.Layout.Funcdata)%partAlign), b.funcdataCopy)
	}
	buckets := make([]byte, pclntab.BucketsSize(uint32(b.end-b.entries[0].start)))
	written.PutBuckets(buckets)
	b.buckets = b.placeBytes(0, buckets)

	b.header = written.Header
	if b.header.Text != 0 || !b.Layout.HoldsFuncdata() {
		b.header.Text = uint64(b.text)
	}
	for part, r := range b.parts {
		b.header.Offsets[part] = uint64(r.Start - b.Addr)
	}
	b.header.Put(header)
}

// place adds a stretch, which starts phase bytes past an aligned address.
func (b *builder) place(phase addr.Out, size uint64, write func(*bufio.Writer)) addr.OutRange {
	start := b.Addr
	if n := len(b.stretches); n > 0 {
		start = b.stretches[n-1].End
	}
	start += (phase - start) & (partAlign - 1)
	r := addr.OutRange{Start: start, End: start + addr.Out(size)}
	b.stretches = append(b.stretches, stretch{r, write})
	b.ReleaseAll() // the next reads another part of the input
	return r
}

func (b *builder) placeBytes(phase addr.Out, data []byte) addr.OutRange {
	return b.place(phase, uint64(len(data)), func(w *bufio.Writer) { w.Write(data) })
}

// placeNames ends the names with that of the gaps, and returns its offset.
func (b *builder) placeNames() uint32 {
	name := []byte(gobinary.GapName + "\x00")
	others := bytes.TrimSuffix(b.Parts[pclntab.Names], name)
	b.parts[pclntab.Names] = b.place(0, uint64(len(others)+len(name)), func(w *bufio.Writer) {
		w.Write(others)
		w.Write(name)
	})
	return uint32(len(others))
}

func (b *builder) write(to io.Writer) error {
	w, at := bufio.NewWriter(to), b.Addr
	for _, s := range b.stretches {
		w.Write(make([]byte, s.Start-at))
		s.write(w)
		at = s.End
		b.ReleaseAll()
	}
	return w.Flush()
}
