package verify

import (
	"bytes"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/gobinary"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/format/pclntab"
)

// checkGoModule checks the words through which the runtime finds the table and the code. gobinary.Open has compared them with the index.
func (p *pair) checkGoModule() {
	g := p.golang
	was, now := g.was, g.now
	for field := gobinary.HeaderField; field <= gobinary.EndTextField; field++ {
		p.claimGoWord(was.Place(field))
	}
	for part := range pclntab.PartCount {
		p.checkGoPart(part)
	}
	if now.Get(gobinary.IndexField+2) != now.Get(gobinary.IndexField+1) {
		p.differ(was.Place(gobinary.IndexField), "the index of Go functions has another capacity than its length")
	}

	end, section := now.Get(gobinary.EndTextField), was.Get(was.Layout.TextSections)
	p.claimGoWord(section + goWord)
	p.claimGoWord(section + 2*goWord)
	if end != now.Get(gobinary.MaxPCField) && end != was.Get(gobinary.EndTextField) || end < now.Get(gobinary.MaxPCField) || now.Pointer(section+goWord) != end-now.Text {
		p.differ(was.Place(gobinary.EndTextField), "Go's text is said to end at %s, and its last function ends at %s", end, now.Get(gobinary.MaxPCField))
	}
	p.checkGoHeader()
	p.claim(g.retired)
}

func (p *pair) claimGoWord(at addr.In) {
	p.golang.words[at] = true
	p.claim(addr.Range{Start: at, End: at + goWord})
}

// checkGoPart wants the names and files to be those of the input, as records name them by their offsets.
func (p *pair) checkGoPart(part pclntab.Part) {
	was, now, field := p.golang.was, p.golang.now, gobinary.PartField(part)
	length := now.Get(field + 1)
	if now.Get(field+2) != length {
		p.differ(was.Place(field), "a part of the Go table has another capacity than its length")
	}
	if part == pclntab.Values || part == pclntab.Records {
		return
	}
	needed := min(was.Get(field+1), addr.In(uint64(len(was.Parts[part]))/gobinary.ElementSize(part)))
	if length < needed || !bytes.HasPrefix(now.Parts[part], was.Parts[part]) {
		p.differ(was.Place(field), "the names of Go's functions or source files have changed")
	}
}

// checkGoHeader checks the header that the runtime looks at when it starts.
func (p *pair) checkGoHeader() {
	was, now := p.golang.was, p.golang.now
	old, header := was.Get(gobinary.HeaderField), now.Get(gobinary.HeaderField)
	p.claim(addr.Range{Start: old, End: old + pclntab.HeaderSize})
	p.golang.words[old+pclntab.TextWord] = true
	h := now.Table.Header
	h.Text = uint64(now.Pointer(header + pclntab.TextWord))
	if !p.describesGoTable(h, header) {
		p.differ(old, "the header of the Go table at %s does not describe the table that the runtime uses", header)
	}
	if p.isPositionIndependent() && h.Text != 0 && header != old {
		p.differ(old, "the header of the Go table has moved away from the relocation of its start of the text")
	}
}

func (p *pair) describesGoTable(h pclntab.Header, at addr.In) bool {
	was, now := p.golang.was, p.golang.now
	want := pclntab.Header{Magic: was.Magic, Quantum: was.Quantum, Count: now.Count, FileCount: was.FileCount}
	if was.Pointer(was.Get(gobinary.HeaderField)+pclntab.TextWord) != 0 {
		want.Text = uint64(now.Text)
	}
	for part := range pclntab.PartCount {
		want.Offsets[part] = uint64(now.Get(gobinary.PartField(part)) - at)
	}
	return h == want
}

// checkGoHints checks findfunctab. The runtime searches the index only forward from what that says.
func (p *pair) checkGoHints() {
	const bucketSpan, hints, bucketSize = 4096, 16, 20
	now, place := p.golang.now, p.golang.was.Place(gobinary.BucketsField)
	buckets := now.Rest(now.Get(gobinary.BucketsField))
	first, size := uint64(now.Start(0)), uint64(now.Start(now.Len())-now.Start(0))
	for x := uint64(0); x < size; x += bucketSpan / hints {
		offset := x / bucketSpan * bucketSize
		if offset+bucketSize > uint64(len(buckets)) {
			p.differ(place, "the hints for finding Go functions end before the code does")
			return
		}
		hint := now.Order.Uint32(buckets[offset:]) + uint32(buckets[offset+4+x%bucketSpan/(bucketSpan/hints)])
		if uint64(hint) >= now.Count || uint64(now.Start(int(hint))) > first+x {
			p.differ(place, "the hint for finding the Go function at %s leads past it", now.Address(uint32(first+x)))
			return
		}
	}
}

// checkGoToolView checks what debug/gosym and its users go by: sections, symbols, and the header at the start of the section.
func (p *pair) checkGoToolView() {
	was, now := p.golang.was, p.golang.now
	s := p.new.Section(".gopclntab")
	if s == nil || s.Range != now.extent() || p.new.Section(".data.rel.ro.gopclntab") != nil {
		p.differ(p.golang.retired.Start, "tools would not find the Go table that the runtime uses in .gopclntab")
	} else if h, _ := pclntab.ReadHeader(s.Data); !p.describesGoTable(h, s.Start) {
		p.differ(p.golang.retired.Start, "the header in .gopclntab does not describe the table that the runtime uses")
	}

	// Foreign code may come first, and then tools are no better off with the input.
	before, after := p.old.Section(".text"), p.new.Section(".text")
	if before != nil && (after == nil || after.Start != now.Text && now.Text-after.Start != was.Text-before.Start) {
		p.differ(was.Text, "tools count from the start of .text, but Go's text starts at %s", now.Text)
	}

	marks := p.golang.marks()
	for _, symbols := range []*input.SymbolTable{&p.new.Symbols, &p.new.Dynsyms} {
		for i := range symbols.All {
			symbol := &symbols.All[i]
			if want, is := marks[symbols.Name(symbol)]; is && symbol.IsDefined() && symbol.Value != want {
				p.differ(was.Text, "the symbol %s is at %s, and not at %s", symbols.Name(symbol), symbol.Value, want)
			}
		}
	}
}

// marks returns the values of the symbols that stand for the output's text and table as a whole.
func (g *goPair) marks() map[string]addr.In {
	table := g.now.extent()
	marks := map[string]addr.In{
		"runtime.text": g.now.Text, "runtime.etext": g.now.Get(gobinary.EndTextField),
		"runtime.pclntab": table.Start, "runtime.pcheader": table.Start, "runtime.epclntab": table.End,
		"runtime.findfunctab": g.now.Get(gobinary.BucketsField), "go:func.*": g.now.Get(g.now.Layout.Funcdata),
	}
	for part, name := range [...]string{"funcnametab", "cutab", "filetab", "pctab", "functab"} {
		marks["runtime."+name] = g.now.Get(gobinary.PartField(pclntab.Part(part)))
	}
	return marks
}

// goMarks is goPair.marks for any kind of file.
func (p *pair) goMarks() map[string]addr.In {
	if p.golang == nil {
		return nil
	}
	return p.golang.marks()
}
