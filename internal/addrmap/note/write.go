// Package note stores a rewrite's address map in a note of its output, and
// reads it back. docs/formats.md has the format.
package note

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/elf/output"
	"github.com/gobolt/gobolt/internal/format/cursor"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/parallel"
)

// SectionName is the section that holds the note.
const SectionName = input.MapSection

const (
	noteType output.NoteType = 0x474f0002
	version  uint64          = 1
)

// The bits of a fragment's flags, below its index.
const (
	isWhole = 1 << iota
	isThunk
	indexShift = iota
)

// The bits of a span's head, below its size.
const (
	kindMask   = 3
	jumpsInput = 4
	hasExtras  = 8
	sizeShift  = 4
)

// ID tells one input from another. It guards against mistakes, not forgery.
type ID struct {
	Size uint64 // of the loaded sections
	Sum  uint32 // their CRC-32C
}

// Identify returns the ID of a file, which stripping does not change.
func Identify(f *input.File) ID {
	if f.Narrow != nil {
		return Identify(f.Narrow)
	}
	var id ID
	table := crc32.MakeTable(crc32.Castagnoli)
	for _, s := range f.LoadedSections() {
		id.Size += s.Size()
		for at := 0; at < len(s.Data); at += releaseEvery {
			chunk := s.Data[at:min(at+releaseEvery, len(s.Data))]
			id.Sum = crc32.Update(id.Sum, table, chunk)
			if len(s.Data) >= releaseEvery {
				// A fault may map the pages around it too, so those of the last chunk may be back.
				from := max(0, at-releaseEvery)
				f.Release(s.Offset+addr.Offset(from), uint64(at+len(chunk)-from))
			}
		}
	}
	return id
}

// releaseEvery is how much of the input Identify keeps in memory at a time.
const releaseEvery = 512 << 10

// Write writes the whole note. id is that of the input.
func Write(pool parallel.Pool, w io.Writer, id ID, m *addrmap.Map) error {
	const fragmentsPerChunk = 128
	var first, last encoder
	first.start(id, m)
	last.finish(m)
	middle := make([][]byte, (len(m.Fragments)+fragmentsPerChunk-1)/fragmentsPerChunk)
	err := parallel.EachWith(pool, len(middle), func(e *encoder, i int) error {
		e.buf = e.buf[:0]
		e.fragments(m.Fragments, i*fragmentsPerChunk, min((i+1)*fragmentsPerChunk, len(m.Fragments)))
		middle[i] = slices.Clone(e.buf)
		return nil
	})
	if err != nil {
		return err
	}
	size := uint64(len(first.buf) + len(last.buf))
	for _, chunk := range middle {
		size += uint64(len(chunk))
	}
	if size > math.MaxUint32 {
		return errors.New("the address map is larger than the 4 GiB that a note holds")
	}
	head := output.AppendNote(nil, noteType, nil)
	binary.LittleEndian.PutUint32(head[4:], uint32(size))
	for _, chunk := range slices.Concat([][]byte{head, first.buf}, middle, [][]byte{last.buf, make([]byte, -size&3)}) {
		if _, err := w.Write(chunk); err != nil {
			return err
		}
	}
	return nil
}

type encoder struct{ buf []byte }

func (e *encoder) number(v uint64) { e.buf = binary.AppendUvarint(e.buf, v) }

func (e *encoder) distance(v uint64) { e.buf = cursor.AppendSLEB(e.buf, int64(v)) }

// start encodes what precedes the fragments.
func (e *encoder) start(id ID, m *addrmap.Map) {
	e.number(version)
	e.number(id.Size)
	e.number(uint64(id.Sum))
	e.number(uint64(len(m.Fragments)))
}

// finish encodes what follows them.
func (e *encoder) finish(m *addrmap.Map) {
	e.ranges(m.Vacated)
	e.ranges(m.Forwarders)
	identities := slices.DeleteFunc(slices.Sorted(maps.Keys(m.Identities)), func(a addr.In) bool { return !m.Identities[a] })
	e.places(identities, func(addr.In) {})
	for _, thunks := range []map[addr.In]addr.Out{m.EntryThunks, m.PublicThunks} {
		e.places(slices.Sorted(maps.Keys(thunks)), func(a addr.In) { e.number(uint64(thunks[a])) })
	}
	e.number(uint64(len(m.TableCopies)))
	for _, t := range m.TableCopies {
		for _, v := range []uint64{uint64(t.Start), t.Size(), uint64(t.Base), uint64(t.Out), entryCode(t.Entry)} {
			e.number(v)
		}
	}
}

func entryCode(e isa.Entry) uint64 {
	code := uint64(e.Size)<<4 | uint64(e.Shift)<<1
	if e.Signed {
		code |= 1
	}
	return code
}

func (e *encoder) fragments(fragments []addrmap.Fragment, from, to int) {
	var end addr.Out
	var owner addr.In
	if from > 0 {
		end, owner = fragments[from-1].End, fragments[from-1].Owner
	}
	for i := from; i < to; i++ {
		f := &fragments[i]
		e.number(uint64(f.Start - end))
		e.distance(uint64(f.Owner - owner))
		end, owner = f.End, f.Owner
		flags := uint64(f.Index) << indexShift
		if f.Whole {
			flags |= isWhole
		}
		if f.EntryThunk {
			flags |= isThunk
		}
		e.number(flags)
		e.number(uint64(f.SpanCount()))
		next := f.Owner
		var s addrmap.Span
		for j := range f.SpanCount() {
			f.Unpack(j, &s)
			e.span(&s, next)
			next = s.InRange().End
		}
	}
}

func (e *encoder) span(s *addrmap.Span, expected addr.In) {
	head := uint64(s.OutSize)<<sizeShift | uint64(s.Kind)
	if s.In != expected {
		head |= jumpsInput
	}
	if s.Lead != 0 || s.Depth != 0 {
		head |= hasExtras
	}
	e.number(head)
	if s.Kind == addrmap.Remade {
		e.number(uint64(s.InSize))
	}
	if head&jumpsInput != 0 {
		e.distance(uint64(s.In - expected))
	}
	if head&hasExtras != 0 {
		e.number(uint64(s.Lead))
		e.number(uint64(s.Depth))
	}
}

func (e *encoder) ranges(ranges []addr.Range) {
	e.number(uint64(len(ranges)))
	var end addr.In
	for _, r := range ranges {
		e.number(uint64(r.Start - end))
		e.number(r.Size())
		end = r.End
	}
}

func (e *encoder) places(places []addr.In, more func(addr.In)) {
	e.number(uint64(len(places)))
	var last addr.In
	for _, a := range places {
		e.number(uint64(a - last))
		more(a)
		last = a
	}
}
