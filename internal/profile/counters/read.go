package counters

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/format/cursor"
	"github.com/gobolt/gobolt/internal/profile"
)

// File is a copy of a profile file. If its program is running, the counts were
// not all taken at the same moment.
type File struct {
	// Symbols are all code that a record may name.
	Symbols []profile.Symbol
	// Code, Outlines and Stored are as in Description. Code is zeros if the build is not known.
	Code     [32]byte
	Outlines []byte
	Stored   Stored

	census *profile.Census
	shape  Shape
	base   addr.Out
	moves  addrmap.Redirects
	graphs cursor.Cursor
	counts []byte
}

// Read reads a whole file. size only guides allocation, and may be 0.
func Read(in io.Reader, size int64) (*File, error) {
	var id [IDSize]byte
	if _, err := io.ReadFull(in, id[:]); err != nil {
		return nil, cutShort(err)
	}
	shape, headSize, err := readID(id[:])
	if err != nil {
		return nil, err
	}
	// The buffer grows with what is really there, whatever the header claims.
	fileSize := shape.commonEnd()
	limit := fileSize
	if !shape.Sharded {
		limit++ // to see if there is more
	}
	data := bytes.NewBuffer(append(make([]byte, 0, min(size, fileSize)+IDSize+bytes.MinRead), id[:]...))
	if _, err := data.ReadFrom(io.LimitReader(in, limit-IDSize)); err != nil {
		return nil, err
	}
	switch got := int64(data.Len()); {
	case got < fileSize:
		return nil, fmt.Errorf("the profile is cut short: it has %d of its %d bytes; %s", got, fileSize, cure)
	case got > fileSize:
		return nil, damaged(fmt.Errorf("it is longer than its %d bytes", fileSize))
	}
	head := data.Bytes()[:headSize]
	if !bytes.Equal(hashOf(head), id[hashOffset:]) {
		return nil, errWrongHash
	}
	f := &File{shape: shape, counts: data.Bytes()[shape.CountsOffset:]}
	if err := f.readSections(head); err != nil {
		return nil, damaged(err)
	}
	if shape.Sharded {
		if err := shape.addStreamedShards(f.counts, in); err != nil {
			return nil, err
		}
	}
	return f, nil
}

const cure = "delete it and run the instrumented program again"

var errWrongHash = damaged(errors.New("its description does not match its hash"))

func damaged(cause error) error { return fmt.Errorf("the profile is damaged: %w; %s", cause, cure) }

func cutShort(err error) error {
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		return errors.New("the profile is cut short within its header; " + cure)
	}
	return err
}

// shapeOf reads only a file's header. The file is whole if that is sound, and agrees with its size.
func shapeOf(in io.ReaderAt, size int64) (shape Shape, headSize uint64, whole bool) {
	var id [IDSize]byte
	if _, err := in.ReadAt(id[:], 0); err != nil {
		return Shape{}, 0, false
	}
	shape, headSize, err := readID(id[:])
	return shape, headSize, err == nil && shape.fits(size)
}

func readID(id []byte) (s Shape, headSize uint64, err error) {
	c := cursor.New("header", id, binary.LittleEndian)
	if string(c.Bytes(uint64(len(Magic)))) != Magic {
		return s, 0, errors.New("not a profile of a program that gobolt instrumented")
	}
	v := c.U32()
	if v > version {
		return s, 0, fmt.Errorf("the profile has format version %d, and this gobolt reads up to %d; use a newer gobolt", v, version)
	}
	s.Sharded = v > plainVersion
	s.Counters = c.U32()
	s.Slots = c.U32()
	c.Skip(4)
	headSize = c.U64()
	s.CountsOffset = c.U64()
	s.CountsSize = c.U64()
	const huge = math.MaxInt64 / 4
	if v == 0 || headSize < IDSize || headSize > s.CountsOffset || s.CountsOffset > huge || s.usedSize() > s.CountsSize || s.CountsSize > huge ||
		s.Sharded && s.CountsSize%8 != 0 {
		return s, 0, damaged(errors.New("its header makes no sense"))
	}
	return s, headSize, nil
}

// readSections passes over sections that it does not know.
func (f *File) readSections(head []byte) error {
	c := cursor.New("offset 0", head, binary.LittleEndian)
	for c.Skip(IDSize); c.More(); {
		t := tag(c.U32())
		body := c.Sub(c.U64())
		switch t {
		case tagCode:
			copy(f.Code[:], body.Bytes(uint64(len(f.Code))))
		case tagOutlines:
			f.Outlines = body.Bytes(body.Remaining())
		case tagStored:
			f.Stored.read(&body)
		case tagCensus:
			f.census = readCensus(&body)
		case tagSymbols:
			f.readSymbols(&body)
		case tagMoves:
			f.readMoves(&body)
		case tagGraphs:
			f.graphs = body
		}
		if body.Err() != nil {
			return body.Err()
		}
	}
	return nil
}

// readLength reads the length of a list whose items take at least itemSize bytes each.
func readLength(c *cursor.Cursor, itemSize uint64) int {
	n := c.ULEB()
	if n > min(c.Remaining()/itemSize, math.MaxInt32) {
		c.Failf("a list of %d items does not fit in %d bytes", n, c.Remaining())
		return 0
	}
	return int(n)
}

func (f *File) readSymbols(c *cursor.Cursor) {
	f.Symbols = make([]profile.Symbol, readLength(c, 3))
	var starts deltas[addr.In]
	for i := range f.Symbols {
		s := &f.Symbols[i]
		s.Start = starts.read(c)
		s.End = s.Start + addr.In(c.ULEB())
		s.Name = string(c.Bytes(c.ULEB()))
	}
}

func (f *File) readMoves(c *cursor.Cursor) {
	f.base = addr.Out(c.ULEB())
	f.moves = make(addrmap.Redirects, readLength(c, 2))
	var outs deltas[addr.Out]
	var ins deltas[addr.In]
	for i := range f.moves {
		f.moves[i] = addrmap.Redirect{Out: outs.read(c), In: ins.read(c)}
	}
}

// read replaces g with the graph in c, keeping its memory.
func (g *Graph) read(c *cursor.Cursor) {
	var nodes deltas[Node]
	var places, callees deltas[addr.In]
	g.Nodes = Node(c.ULEB())
	g.Edges = g.Edges[:0]
	g.Calls = g.Calls[:0]
	node := func() Node {
		n := nodes.read(c)
		if n >= g.Nodes {
			c.Failf("node %d is not one of the graph's %d", n, g.Nodes)
		}
		return n
	}
	for range readLength(c, 3) {
		flags := c.U8()
		e := Edge{How: How(flags & howBits), From: node(), To: node()}
		if flags&^(howBits|hasSource|hasTarget) != 0 {
			c.Failf("an edge has the unknown flags %#x", flags)
		}
		if flags&hasSource != 0 {
			e.Source = places.read(c)
		}
		if flags&hasTarget != 0 {
			e.Target = places.read(c)
		}
		g.Edges = append(g.Edges, e)
	}
	for range readLength(c, 3) {
		g.Calls = append(g.Calls, Call{node(), places.read(c), callees.read(c)})
	}
	if g.Nodes > maxNodes {
		c.Failf("a graph has %d nodes, and the limit is %d", g.Nodes, maxNodes)
	}
}

// maxNodes bounds the memory that a damaged graph can claim.
const maxNodes = 1 << 22

// word returns the count at an offset within the counts.
func (f *File) word(offset uint64) uint64 { return binary.LittleEndian.Uint64(f.counts[offset:]) }

// firstTarget returns the target of a graph's first edge, if that has only a target.
func firstTarget(c cursor.Cursor) addr.In {
	c.ULEB()
	if edges := c.ULEB(); edges == 0 || c.U8()&^howBits != hasTarget {
		return 0
	}
	c.SLEB()
	c.SLEB()
	return addr.In(c.SLEB())
}

// Overflow is how often the target of an indirect call or jump found no free slot.
func (f *File) Overflow() uint64 { return f.word(f.shape.OverflowOffset()) }
