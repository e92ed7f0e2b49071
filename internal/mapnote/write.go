// Package mapnote stores a rewrite's address map in a note of its output, and
// reads it back. docs/verify.md has the format.
package mapnote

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
	"github.com/gobolt/gobolt/internal/cursor"
	"github.com/gobolt/gobolt/internal/elffile"
	"github.com/gobolt/gobolt/internal/image"
	"github.com/gobolt/gobolt/internal/isa"
)

// SectionName is the section that holds the note.
const SectionName = ".note.gobolt.map"

const (
	noteType image.NoteType = 0x474f0002
	version  uint64         = 1
)

// The bits of a fragment's flags, below its piece.
const (
	isWhole = 1 << iota
	isGate
	pieceShift = iota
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
func Identify(f *elffile.File) ID {
	var id ID
	table := crc32.MakeTable(crc32.Castagnoli)
	for _, s := range f.LoadedSections() {
		id.Size += s.Size()
		for at := 0; at < len(s.Data); at += releaseEvery {
			part := s.Data[at:min(at+releaseEvery, len(s.Data))]
			id.Sum = crc32.Update(id.Sum, table, part)
			if len(part) == releaseEvery {
				f.Release(s.Offset+addr.Offset(at), releaseEvery)
			}
		}
	}
	return id
}

const (
	releaseEvery = 4 << 20
	flushEvery   = 64 << 10
)

// Write streams the whole note. It encodes twice, as a note starts with its size.
func Write(w io.Writer, input ID, m *addrmap.Map) error {
	measure := encoder{w: io.Discard}
	if measure.all(input, m); measure.size > math.MaxUint32 {
		return errors.New("the address map is larger than the 4 GiB that a note holds")
	}
	head := image.AppendNote(nil, noteType, nil)
	binary.LittleEndian.PutUint32(head[4:], uint32(measure.size))
	e := encoder{w: w, buf: head}
	e.all(input, m)
	e.buf = append(e.buf, make([]byte, -measure.size&3)...)
	e.flush()
	return e.err
}

type encoder struct {
	w    io.Writer
	buf  []byte
	size uint64
	err  error
}

func (e *encoder) flush() {
	if e.err == nil {
		_, e.err = e.w.Write(e.buf)
	}
	e.size, e.buf = e.size+uint64(len(e.buf)), e.buf[:0]
}

func (e *encoder) number(v uint64) {
	if e.buf = binary.AppendUvarint(e.buf, v); len(e.buf) >= flushEvery {
		e.flush()
	}
}

func (e *encoder) distance(v uint64) { e.buf = cursor.AppendSLEB(e.buf, int64(v)) }

func (e *encoder) all(input ID, m *addrmap.Map) {
	e.number(version)
	e.number(input.Size)
	e.number(uint64(input.Sum))
	e.fragments(m.Fragments)
	e.ranges(m.Vacated)
	e.ranges(m.Forwarders)
	identities := slices.DeleteFunc(slices.Sorted(maps.Keys(m.Identities)), func(a addr.In) bool { return !m.Identities[a] })
	e.places(identities, func(addr.In) {})
	for _, gates := range []map[addr.In]addr.Out{m.Gates, m.PublicGates} {
		e.places(slices.Sorted(maps.Keys(gates)), func(a addr.In) { e.number(uint64(gates[a])) })
	}
	e.number(uint64(len(m.TableCopies)))
	for _, t := range m.TableCopies {
		for _, v := range []uint64{uint64(t.Start), t.Size(), uint64(t.Base), uint64(t.Out), entryCode(t.Entry)} {
			e.number(v)
		}
	}
	e.flush()
}

func entryCode(e isa.Entry) uint64 {
	code := uint64(e.Size)<<4 | uint64(e.Shift)<<1
	if e.Signed {
		code |= 1
	}
	return code
}

func (e *encoder) fragments(fragments []addrmap.Fragment) {
	e.number(uint64(len(fragments)))
	var end addr.Out
	var owner addr.In
	for i := range fragments {
		f := &fragments[i]
		e.number(uint64(f.Start - end))
		e.distance(uint64(f.Owner - owner))
		end, owner = f.End, f.Owner
		flags := uint64(f.Piece) << pieceShift
		if f.Whole {
			flags |= isWhole
		}
		if f.Gate {
			flags |= isGate
		}
		e.number(flags)
		e.number(uint64(f.SpanCount()))
		next := f.Owner
		for s := range f.Spans {
			e.span(s, next)
			next = s.InRange().End
		}
	}
}

func (e *encoder) span(s addrmap.Span, expected addr.In) {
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
