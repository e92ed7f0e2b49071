package counters

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/cursor"
)

// docs/formats.md describes every byte that this file writes.

// Magic is what a file starts with.
const Magic = "\x7fgobolt\x00"

const (
	// A file that can have no shards is written as version 1, which earlier releases read.
	plainVersion = 1
	version      = 2
	hashOffset   = 48 // the hash takes the rest of IDSize
	slotSize     = 16
)

// tag says what a section of the description holds.
type tag uint32

const (
	tagCode tag = iota + 1
	tagSymbols
	tagMoves
	tagGraphs
	tagOutlines
	tagStored
	tagCensus

	sectionHeaderSize = 12
)

// The bits of an edge's first byte.
const (
	howBits   = 3
	hasSource = 4
	hasTarget = 8
)

// deltas writes and reads each number as its distance from the one before.
type deltas[T ~uint32 | ~uint64] struct{ last T }

func (d *deltas[T]) append(buf []byte, v T) []byte {
	buf = cursor.AppendSLEB(buf, int64(v)-int64(d.last))
	d.last = v
	return buf
}

func (d *deltas[T]) read(c *cursor.Cursor) T {
	d.last += T(c.SLEB())
	return d.last
}

// Append appends the stored form of g to buf.
func (g *Graph) Append(buf []byte) []byte {
	start, counters := len(buf), uint64(0)
	var nodes deltas[Node]
	var places, callees deltas[addr.In]
	buf = cursor.AppendULEB(buf, uint64(g.Nodes))
	buf = cursor.AppendULEB(buf, uint64(len(g.Edges)))
	for _, e := range g.Edges {
		if e.HasCounter() {
			counters++
		}
		flags := len(buf)
		buf = append(buf, byte(e.How))
		buf = nodes.append(nodes.append(buf, e.From), e.To)
		if e.Source != 0 {
			buf[flags] |= hasSource
			buf = places.append(buf, e.Source)
		}
		if e.Target != 0 {
			buf[flags] |= hasTarget
			buf = places.append(buf, e.Target)
		}
	}
	buf = cursor.AppendULEB(buf, uint64(len(g.Calls)))
	for _, c := range g.Calls {
		buf = callees.append(places.append(nodes.append(buf, c.Node), c.Source), c.Target)
	}
	var prefix [2 * binary.MaxVarintLen64]byte
	return slices.Insert(buf, start, cursor.AppendULEB(cursor.AppendULEB(prefix[:0], counters), uint64(len(buf)-start))...)
}

// Encode returns the bytes that the file starts with, and where its counts lie.
func (d *Description) Encode() (head []byte, shape Shape) {
	head = make([]byte, IDSize, d.sizeBound())
	head = appendSection(head, tagCode, func(buf []byte) []byte { return append(buf, d.Code[:]...) })
	head = appendSection(head, tagSymbols, d.appendSymbols)
	head = appendSection(head, tagMoves, d.appendMoves)
	head = appendSection(head, tagGraphs, appendAll(d.Graphs))
	if len(d.Outlines) > 0 {
		head = appendSection(head, tagOutlines, appendAll(d.Outlines))
	}
	if len(d.Stored.Branches)+len(d.Stored.Samples) > 0 {
		head = appendSection(head, tagStored, d.Stored.append)
	}
	if d.Census != nil {
		head = appendSection(head, tagCensus, d.appendCensus)
	}

	shape = Shape{Counters: d.Counters, Slots: d.Slots, Sharded: d.Sharded, CountsOffset: addr.AlignUp(uint64(len(head)), d.PageSize)}
	shape.CountsSize = addr.AlignUp(shape.usedSize(), d.PageSize)

	le := binary.LittleEndian
	copy(head, Magic)
	le.PutUint32(head[8:], plainVersion)
	if shape.Sharded {
		le.PutUint32(head[8:], version)
	}
	le.PutUint32(head[12:], shape.Counters)
	le.PutUint32(head[16:], shape.Slots)
	le.PutUint64(head[24:], uint64(len(head)))
	le.PutUint64(head[32:], shape.CountsOffset)
	le.PutUint64(head[40:], shape.CountsSize)
	copy(head[hashOffset:], hashOf(head))
	return head, shape
}

// usedSize is CountsSize without the padding.
func (s Shape) usedSize() uint64 { return s.TableOffset() + slotSize*uint64(s.Slots) }

func hashOf(head []byte) []byte { return hashReleasing(head, func() {}) }

const hashChunkSize = 8 << 20

// hashReleasing calls release after each chunk, so that a mapped head need not stay in memory.
func hashReleasing(head []byte, release func()) []byte {
	h := sha256.New()
	h.Write(head[:hashOffset])
	for chunk := range slices.Chunk(head[IDSize:], hashChunkSize) {
		h.Write(chunk)
		release()
	}
	return h.Sum(nil)[:IDSize-hashOffset]
}

// sizeBound is at least the size of the head, but for stored counts.
func (d *Description) sizeBound() int {
	const number = binary.MaxVarintLen64
	size := IDSize + int(tagStored)*sectionHeaderSize + len(d.Code) + 3*number + 2*number*len(d.Moves)
	for _, s := range d.Symbols {
		size += 3*number + len(s.Name)
	}
	for _, item := range slices.Concat(d.Graphs, d.Outlines) {
		size += len(item)
	}
	return size
}

func appendSection(buf []byte, t tag, appendBody func([]byte) []byte) []byte {
	buf = binary.LittleEndian.AppendUint32(buf, uint32(t))
	buf = binary.LittleEndian.AppendUint64(buf, 0)
	start := len(buf)
	buf = appendBody(buf)
	binary.LittleEndian.PutUint64(buf[start-8:], uint64(len(buf)-start))
	return buf
}

func (d *Description) appendSymbols(buf []byte) []byte {
	var starts deltas[addr.In]
	buf = cursor.AppendULEB(buf, uint64(len(d.Symbols)))
	for _, s := range d.Symbols {
		buf = cursor.AppendULEB(starts.append(buf, s.Start), s.Size())
		buf = append(cursor.AppendULEB(buf, uint64(len(s.Name))), s.Name...)
	}
	return buf
}

func (d *Description) appendMoves(buf []byte) []byte {
	var outs deltas[addr.Out]
	var ins deltas[addr.In]
	buf = cursor.AppendULEB(buf, uint64(d.Base))
	buf = cursor.AppendULEB(buf, uint64(len(d.Moves)))
	for _, m := range d.Moves {
		buf = ins.append(outs.append(buf, m.Out), m.In)
	}
	return buf
}

func appendAll(items [][]byte) func([]byte) []byte {
	return func(buf []byte) []byte {
		for _, item := range items {
			buf = append(buf, item...)
		}
		return buf
	}
}
