package note

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/elf/output"
	"github.com/gobolt/gobolt/internal/format/cursor"
	"github.com/gobolt/gobolt/internal/isa"
)

// ErrMissing says that a file has no note.
var ErrMissing = errors.New("has no address map (" + SectionName + "): gobolt did not write it, or the section was removed")

// Read returns the map that f was written with, and the ID of its input.
func Read(f *input.File) (*addrmap.Map, ID, error) {
	s := f.Section(SectionName)
	if s == nil {
		return nil, ID{}, ErrMissing
	}
	notes, err := f.Notes(s)
	if err != nil {
		return nil, ID{}, err
	}
	for _, n := range notes {
		if n.Owner == output.NoteOwner && n.Type == uint32(noteType) {
			return decode(n.Desc)
		}
	}
	return nil, ID{}, ErrMissing
}

type decoder struct{ cursor.Cursor }

func decode(desc []byte) (*addrmap.Map, ID, error) {
	d := decoder{cursor.New(SectionName, desc, binary.LittleEndian)}
	if v := d.ULEB(); d.Err() == nil && v != version {
		return nil, ID{}, fmt.Errorf("its address map has version %d, and this gobolt reads version %d; use the gobolt that wrote it", v, version)
	}
	id := ID{d.ULEB(), uint32(d.upTo(math.MaxUint32))}
	fragments := d.fragments()
	if d.Err() != nil {
		return nil, ID{}, d.Err()
	}
	m := addrmap.New(fragments)
	m.Vacated, m.Forwarders = d.ranges(), d.ranges()
	d.places(func(a addr.In) { m.Identities[a] = true })
	d.places(func(a addr.In) { m.EntryThunks[a] = addr.Out(d.ULEB()) })
	d.places(func(a addr.In) { m.PublicThunks[a] = addr.Out(d.ULEB()) })
	for n := d.count(4); n > 0 && d.Err() == nil; n-- {
		t := addrmap.TableCopy{Range: d.rangeAfter(0), Base: addr.In(d.ULEB()), Out: addr.Out(d.ULEB())}
		code := uint8(d.upTo(4<<4 | 15))
		t.Entry = isa.Entry{Size: code >> 4, Shift: code >> 1 & 7, Signed: code&1 != 0}
		m.TableCopies = append(m.TableCopies, t)
	}
	if d.More() {
		d.Failf("bytes follow the address map")
	}
	if d.Err() != nil {
		return nil, ID{}, d.Err()
	}
	return m, id, nil
}

func (d *decoder) upTo(limit uint64) uint64 {
	v := d.ULEB()
	if v > limit {
		d.Failf("the number %d is over its limit of %d", v, limit)
		return 0
	}
	return v
}

// count reads the length of a list whose items take at least that many bytes.
func (d *decoder) count(itemSize uint64) int { return int(d.upTo(d.Remaining() / itemSize)) }

func (d *decoder) fragments() []addrmap.Fragment {
	fragments := make([]addrmap.Fragment, d.count(4))
	var spans []addrmap.Span
	var end addr.Out
	var owner addr.In
	for i := 0; i < len(fragments) && d.Err() == nil; i++ {
		f := &fragments[i]
		f.Start = end + addr.Out(d.upTo(math.MaxUint64-uint64(end)))
		owner += addr.In(d.SLEB())
		flags := d.upTo(math.MaxInt32)
		f.Owner = owner
		f.Index = int(flags >> indexShift)
		f.Whole = flags&isWhole != 0
		f.EntryThunk = flags&isThunk != 0
		spans = spans[:0]
		end = f.Start
		next := owner
		for n := d.count(1); n > 0 && d.Err() == nil; n-- {
			s := d.span(next, end)
			spans = append(spans, s)
			next, end = s.InRange().End, s.OutRange().End
			from := int64(s.In - owner)
			wraps := next < s.In || end < s.Out
			if wraps || from != int64(int32(from)) || end-f.Start > math.MaxUint32 {
				d.Failf("a span lies too far from its function")
			}
		}
		f.End = end
		f.SetSpans(spans)
	}
	return fragments
}

func (d *decoder) span(in addr.In, out addr.Out) addrmap.Span {
	head := d.upTo(math.MaxUint32 << sizeShift)
	s := addrmap.Span{In: in, Out: out, Kind: addrmap.Kind(head & kindMask), OutSize: uint32(head >> sizeShift)}
	switch s.Kind {
	case addrmap.Copied:
		s.InSize = s.OutSize
	case addrmap.Remade:
		s.InSize = uint32(d.upTo(math.MaxUint32))
	}
	if head&jumpsInput != 0 {
		s.In += addr.In(d.SLEB())
	}
	if head&hasExtras != 0 {
		s.Lead, s.Depth = uint8(d.upTo(math.MaxUint8)), uint16(d.upTo(math.MaxUint16))
	}
	return s
}

func (d *decoder) after(a addr.In) addr.In { return a + addr.In(d.upTo(math.MaxUint64-uint64(a))) }

func (d *decoder) rangeAfter(a addr.In) addr.Range {
	start := d.after(a)
	return addr.Range{Start: start, End: d.after(start)}
}

func (d *decoder) ranges() (ranges []addr.Range) {
	var last addr.Range
	for n := d.count(2); n > 0 && d.Err() == nil; n-- {
		last = d.rangeAfter(last.End)
		ranges = append(ranges, last)
	}
	return ranges
}

func (d *decoder) places(each func(addr.In)) {
	var last addr.In
	for n := d.count(1); n > 0 && d.Err() == nil; n-- {
		last = d.after(last)
		each(last)
	}
}
