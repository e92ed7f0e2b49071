package user

import (
	"encoding/binary"
	"errors"
	"slices"
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/elf/output"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/table"
)

// relocWriter writes the relocations of one output section, by address.
type relocWriter struct {
	*table.Output
	symbols      *symbolTable
	target       *output.Section
	stopsAtFirst bool                          // relocation, with errNotEmpty
	types        map[isa.Field]input.RelocType // the plainest for each field
	buffer       []byte
	err          error
}

func (t staticRelocs) newWriter(out *table.Output, target *output.Section) *relocWriter {
	return &relocWriter{Output: out, symbols: t.symbols, target: target, types: map[isa.Field]input.RelocType{}}
}

var errNotEmpty = errors.New("there are relocations")

// writeWindow appends the relocations of the old fields in a window, and of the fragments that start there.
func (rw *relocWriter) writeWindow(window addr.OutRange) error {
	var fragments []addrmap.Fragment
	var supplied []table.Relocated
	if window.Start == 0 {
		rw.writeWideTables()
	}
	if rw.target.IsCode() {
		fragments = rw.Map.FragmentsIn(addr.OutRange{Start: max(window.Start, rw.target.Addr), End: min(window.End, rw.target.Range().End)})
	} else if rw.target.Loaded() {
		supplied = suppliedIn(rw.Relocated, rw.target.Range())
	}
	if fields := rw.RelocatedSection(rw.target); fields != nil {
		rw.writeSupplied(fields)
	} else if in := rw.target.Input; in != nil {
		relocs := rw.Program.Relocs(in)
		if !in.Loaded() {
			relocs, rw.err = rw.File.StaticRelocs(in)
			if rw.err != nil {
				return rw.err
			}
		}
		if len(supplied) > 0 {
			relocs = input.RelocsIn(relocs, in.Range) // a tool that sorted the table may have zeroed its relocations
		}
		if window != allAddresses() {
			relocs = input.RelocsIn(relocs, addr.Range{Start: addr.In(window.Start), End: addr.In(window.End)})
		}
		gone, forwarders := newRangeCursor(rw.Map.Vacated, addr.In(window.Start)), newRangeCursor(rw.Map.Forwarders, addr.In(window.Start))
		for i := 0; i < len(relocs) && rw.err == nil; i++ {
			r := &relocs[i]
			for ; len(fragments) > 0 && fragments[0].Start <= r.At.Unmoved(); fragments = fragments[1:] {
				rw.writeFragment(&fragments[0])
			}
			for ; len(supplied) > 0 && supplied[0].End <= r.At.Unmoved(); supplied = supplied[1:] {
				rw.writeSupplied(supplied[0].Fields)
			}
			if rw.err != nil || len(supplied) > 0 && supplied[0].Contains(r.At.Unmoved()) {
				continue
			}
			field := addr.Range{Start: r.At, End: r.At + addr.In(max(1, rw.Program.Arch.Reloc(r.Type()).Field.Size()))}
			if !in.IsCode() || !gone.overlaps(field) && !forwarders.overlaps(field) {
				rw.write(r, in, r.At.Unmoved())
			}
		}
	}
	for i := 0; i < len(fragments) && rw.err == nil; i++ {
		rw.writeFragment(&fragments[i])
	}
	for i := 0; i < len(supplied) && rw.err == nil; i++ {
		rw.writeSupplied(supplied[i].Fields)
	}
	return rw.err
}

// rangeCursor finds overlaps with sorted ranges, for queries that come in ascending order.
type rangeCursor []addr.Range

func newRangeCursor(ranges []addr.Range, from addr.In) rangeCursor {
	return ranges[sort.Search(len(ranges), func(i int) bool { return ranges[i].End > from }):]
}

func (c *rangeCursor) overlaps(r addr.Range) bool {
	for len(*c) > 0 && (*c)[0].End <= r.Start {
		*c = (*c)[1:]
	}
	return len(*c) > 0 && (*c)[0].Overlaps(r)
}

func (rw *relocWriter) writeFragment(f *addrmap.Fragment) {
	var near addr.Range
	var in *input.Section
	// rest are those of relocs at or behind from. Most spans ascend, and so need no search.
	var relocs, rest []input.Reloc
	var from addr.In
	isPaged := rw.Program.Arch.Traits().PagedAddressing != nil
	var span addrmap.Span
	for i := range f.SpanCount() {
		f.Unpack(i, &span)
		if span.Kind != addrmap.Copied {
			if isPaged && span.Depth == 0 && span.OutSize > 0 {
				rw.writeMadeAddress(span)
			}
			continue
		}
		end := span.InRange().End
		if !near.Contains(span.In) || end > near.End {
			frag := rw.Program.FragmentAt(span.In)
			near = addr.Range{Start: frag.Start, End: max(frag.End, end)}
			in = frag.Section
			relocs = input.RelocsIn(rw.Program.Relocs(in), near)
			rest = relocs
		} else if span.In < from {
			rest = relocs
		}
		if len(rest) > 0 && rest[0].At < span.In {
			rest = rest[sort.Search(len(rest), func(i int) bool { return rest[i].At >= span.In }):]
		}
		for ; len(rest) > 0 && rest[0].At < end; rest = rest[1:] {
			rw.write(&rest[0], in, span.Out+addr.Out(rest[0].At-span.In))
		}
		from = end
	}
}

func (rw *relocWriter) put(place addr.Out, symbol input.SymbolIndex, t input.RelocType, addend int64) {
	if cap(rw.buffer)-len(rw.buffer) < input.RelocSize {
		rw.buffer = slices.Grow(rw.buffer, len(rw.buffer)) // append's smaller steps would leave far more garbage
	}
	rw.buffer = binary.LittleEndian.AppendUint64(rw.buffer, uint64(place))
	rw.buffer = binary.LittleEndian.AppendUint64(rw.buffer, input.RelocInfo(symbol, t))
	rw.buffer = binary.LittleEndian.AppendUint64(rw.buffer, uint64(addend))
	if rw.stopsAtFirst {
		rw.err = errNotEmpty
	}
}
