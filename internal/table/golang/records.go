package golang

import (
	"bufio"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/pclntab"
)

// placeValues puts the carried ones first, in the new order, so that those of the hot functions lie together too.
func (b *builder) placeValues() addr.OutRange {
	b.kept = b.NewKept()
	size := uint64(1) // the offset 0 stands for no table
	for _, e := range b.entries {
		switch {
		case !e.hasRecord():
		case e.carried == nil:
			b.kept.Add(e.Record)
		default:
			e.carried.offset = uint32(size)
			size += uint64(len(e.carried.data))
		}
	}
	return b.place(0, b.kept.Pack(size), func(w *bufio.Writer) {
		w.WriteByte(0)
		for _, e := range b.entries {
			if e.hasRecord() && e.carried != nil {
				w.Write(e.carried.data)
			}
		}
		for values := range b.kept.All {
			w.Write(values)
		}
	})
}

// placeRecords also returns the index, with which their part starts.
func (b *builder) placeRecords(gap pclntab.Record) (_ addr.OutRange, index []byte) {
	index = make([]byte, pclntab.IndexSize(len(b.entries)))
	size := uint64(len(index))
	for i, e := range b.entries {
		var offset uint32
		if r, isOwn := e.record(gap); isOwn {
			size = addr.AlignUp(size, wordSize)
			offset = uint32(size)
			size += uint64(len(r.Bytes))
		}
		switch {
		case e.hasRecord():
			e.recordOffset = offset
		case e.function != nil:
			offset = e.recordOffset
		}
		pclntab.PutEntry(index, i, uint32(e.start-b.text), offset)
	}
	pclntab.PutEntry(index, len(b.entries), uint32(b.end-b.text), 0)
	return b.place(0, size, func(w *bufio.Writer) {
		w.Write(index)
		b.writeRecords(w, gap)
	}), index
}

func (b *builder) writeRecords(w *bufio.Writer, gap pclntab.Record) {
	var scratch, padding []byte
	zeros := make([]byte, wordSize)
	for _, e := range b.entries {
		r, isOwn := e.record(gap)
		if !isOwn {
			continue
		}
		scratch = append(scratch[:0], r.Bytes...)
		r.Bytes = scratch
		r.SetEntry(uint32(e.start - b.text))
		if e.function != nil {
			b.update(r, e.function)
		}
		w.Write(padding)
		w.Write(r.Bytes)
		padding = zeros[:-len(r.Bytes)&(wordSize-1)]
	}
}

// record returns what an entry's record is made from, unless it shares that of its function's first entry.
func (e entry) record(gap pclntab.Record) (_ pclntab.Record, isOwn bool) {
	switch {
	case e.function == nil:
		return gap, true
	case e.carried == nil || !e.hasRecord():
		return e.Record, e.hasRecord()
	}
	return e.Record.WithUnsafePoints(), true
}

// update brings the copy of a record up to date, but for its entry.
func (b *builder) update(r pclntab.Record, f *function) {
	if f.carried == nil {
		b.kept.Redirect(r)
	} else {
		f.carried.redirect(r)
	}
	if offset := r.DeferReturn(); offset != 0 {
		r.SetDeferReturn(uint32(b.out.Map.Entry(f.Entry+addr.In(offset)) - f.address))
	}
}
