package verify

import (
	"bytes"
	"debug/elf"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/elf/input"
)

// kaslrKind is how the decompressor changes a field when it moves the kernel.
type kaslrKind uint8

const (
	notListed kaslrKind = iota
	address64
	address32
	perCPUDistance
)

// kaslrFields returns the fields of a kernel that its KASLR list has.
func kaslrFields(f *input.File) (map[addr.In]kaslrKind, error) {
	fields := map[addr.In]kaslrKind{}
	for _, s := range f.LoadedSections() {
		relocs, err := f.StaticRelocs(s)
		if err != nil {
			return nil, err
		}
		for _, r := range relocs {
			symbol := &f.Symbols.All[r.Symbol()]
			moves := int64(symbol.Value) < 0
			switch kind := elf.R_X86_64(r.Type()); {
			case s.Type == elf.SHT_NOTE || !symbol.IsDefined():
			case kind == elf.R_X86_64_64 && bytes.Equal(f.BytesAt(r.At, 8), make([]byte, 8)):
				// The build clears some mcount entries after it has listed them. The kernel skips them, changed or not.
			case moves && kind == elf.R_X86_64_64:
				fields[r.At] = address64
			case moves && (kind == elf.R_X86_64_32 || kind == elf.R_X86_64_32S):
				fields[r.At] = address32
			case !moves && kind == elf.R_X86_64_PC32:
				fields[r.At] = perCPUDistance
			}
		}
	}
	return fields, nil
}

// checkKASLR wants the fields that KASLR changes to have moved with their code. A wrong list leaves every loaded byte right.
func checkKASLR(p *pair) error {
	if !p.kernel || !p.shipped {
		return nil
	}
	old, err := kaslrFields(p.old)
	if err != nil {
		return err
	}
	unmatched, err := kaslrFields(p.new)
	if err != nil {
		return err
	}
	for at, kind := range old {
		place := addr.Range{Start: at, End: at + 1}
		if span, moved := p.m.SpanAt(at); moved {
			place = addr.Range{Start: addr.In(span.Out), End: addr.In(span.OutRange().End)}
			if span.Kind == addrmap.Copied {
				place.Start += at - span.In
				place.End = place.Start + 1
			}
		} else if p.m.IsVacated(at) {
			continue
		}
		for place.Start < place.End && unmatched[place.Start] != kind {
			place.Start++
		}
		if place.Start == place.End {
			p.differ(at, "the KASLR list has lost this field")
			continue
		}
		delete(unmatched, place.Start)
	}
	for at := range unmatched {
		if f, i := p.m.Locate(addr.Out(at)); f == nil || f.Span(i).Kind.HasInput() {
			p.differ(at, "the output's KASLR list has this address, at which the input had no such field")
		}
	}
	p.checked("fields of the KASLR list", len(old))
	return nil
}
