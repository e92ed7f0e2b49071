package kernel

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table"
)

// orcTable is the kernel's unwind table: two parallel arrays, sorted by address.
type orcTable struct {
	kernel        *Kernel
	places, rules *input.Section // nil in a kernel with another unwinder
	layout        orcLayout
	// rows each differ from the one before.
	rows []orcRow[addr.In]
	// movable says that the arrays can go to the bss extension.
	movable bool
}

// shortGap bounds the gaps that only align the next function.
const shortGap = 64

// openORC parses the table. The bss extension must be open.
func (k *Kernel) openORC() (*orcTable, error) {
	t := &orcTable{kernel: k, places: k.file.Section(".orc_unwind_ip"), rules: k.file.Section(".orc_unwind")}
	if t.places == nil && t.rules == nil {
		return t, nil
	}
	if t.places == nil || t.rules == nil || !t.places.Loaded() || !t.rules.Loaded() {
		return nil, errors.New("loads only one of .orc_unwind_ip and .orc_unwind; use the file as the linker left it")
	}
	var header []byte
	if s := k.file.Section(".orc_header"); s != nil {
		header = s.Data
	}
	var err error
	t.layout, err = orcLayoutOf(header)
	if err != nil {
		return nil, err
	}
	stored, err := t.stored()
	t.rows = effectiveORC(stored)
	t.movable = k.hasBSSExtension() && t.isBounded(t.places) && t.isBounded(t.rules)
	return t, err
}

func (t *orcTable) stored() ([]orcRow[addr.In], error) {
	return decodeORC(t.layout, t.places.Start, t.places.Data, t.rules.Data)
}

// orcBounds returns the symbols by which the kernel finds an array.
func orcBounds(s *input.Section) (start, stop string) {
	return "__start_" + s.Name[1:], "__stop_" + s.Name[1:]
}

func (t *orcTable) isBounded(s *input.Section) bool {
	startName, stopName := orcBounds(s)
	start, stop := t.kernel.file.Symbols.Lookup(startName), t.kernel.file.Symbols.Lookup(stopName)
	return start != nil && stop != nil && start.Value == s.Start && stop.Value == s.End
}

func (t *orcTable) capacity() int { return len(t.places.Data) / orcPlaceSize }

// Read implements table.Table. Rows follow the code wherever it goes, so they demand nothing of it.
func (t *orcTable) Read(in *table.Input) error {
	if t.places != nil {
		in.Claim(t.places)
		in.Claim(t.rules)
	}
	for i := 1; i+1 < len(t.rows); i++ {
		if row := &t.rows[i]; row.rule == (orcRule{}) {
			row.gap = neverRuns(in.Program, addr.Range{Start: row.at, End: t.rows[i+1].at})
		}
	}
	return nil
}

// neverRuns tells padding between the functions of one section.
func neverRuns(p *program.Program, r addr.Range) bool {
	s := p.File.SectionAt(r.Start)
	return s != nil && r.End < s.End && !slices.ContainsFunc(p.FragmentsIn(r), func(frag *program.InputFragment) bool {
		return frag.Overlaps(r) || frag.Falls
	})
}

// orcFinder looks up rows, and is quickest when the addresses ascend.
type orcFinder struct {
	rows []orcRow[addr.In]
	next int // the first row behind the last address
}

// rowAt returns the row that holds at an address, and where the next begins.
func (f *orcFinder) rowAt(a addr.In) (row orcRow[addr.In], until addr.In) {
	if f.next < len(f.rows) && f.rows[f.next].at <= a {
		f.next++
	}
	if f.next > 0 && f.rows[f.next-1].at > a || f.next < len(f.rows) && f.rows[f.next].at <= a {
		f.next = sort.Search(len(f.rows), func(i int) bool { return f.rows[i].at > a })
	}
	until = math.MaxUint64
	if f.next < len(f.rows) {
		until = f.rows[f.next].at
	}
	if f.next > 0 {
		row = f.rows[f.next-1]
	}
	return row, until
}

// carry calls add with each rule of a fragment, and the address from which it holds.
func (f *orcFinder) carry(fragment *addrmap.Fragment, add func(addr.Out, orcRule)) {
	for s := range addrmap.Carry(fragment.Spans, f.rowAt) {
		add(s.Start, s.Value.rule.deeper(s.Span.Depth))
	}
}

// orcRows gathers the output's rows in order.
type orcRows []orcRow[addr.Out]

func (rows *orcRows) add(row orcRow[addr.Out]) {
	if n := len(*rows) - 1; n >= 0 && (*rows)[n].rule == row.rule {
		(*rows)[n].gap = (*rows)[n].gap && row.gap
	} else {
		*rows = append(*rows, row)
	}
}

// rewritten returns the rows of the fragments and, between them, those of the code that stays.
func (t *orcTable) rewritten(m *addrmap.Map) orcRows {
	rows := make(orcRows, 0, len(t.rows)+len(t.rows)/2)
	old, moved, vacated := orcFinder{rows: t.rows}, orcFinder{rows: t.rows}, m.Vacated
	at := t.rows[0].at
	keepUntil := func(end addr.In) {
		for at < end {
			for len(vacated) > 0 && vacated[0].End <= at {
				vacated = vacated[1:]
			}
			row, until := old.rowAt(at)
			if len(vacated) > 0 && vacated[0].Start <= at {
				row, until = orcRow[addr.In]{gap: true}, vacated[0].End
			} else if len(vacated) > 0 {
				until = min(until, vacated[0].Start)
			}
			rows.add(orcRow[addr.Out]{at.Unmoved(), row.rule, row.gap})
			at = until
		}
	}
	for i := range m.Fragments {
		f := &m.Fragments[i]
		keepUntil(addr.In(f.Start))
		moved.carry(f, func(from addr.Out, rule orcRule) { rows.add(orcRow[addr.Out]{at: from, rule: rule}) })
		at = addr.In(f.End)
	}
	keepUntil(math.MaxUint64)
	return rows
}

// squeezed drops the rows of gaps up to a size, until no more than capacity rows are left.
// Such a gap then has the rule of the code before it, which nothing looks up.
func (rows orcRows) squeezed(capacity int, gapSize uint64) orcRows {
	if len(rows) <= capacity {
		return rows
	}
	kept := make(orcRows, 0, len(rows))
	for i, row := range rows {
		if !row.gap || len(kept)+len(rows)-i <= capacity || i+1 == len(rows) || uint64(rows[i+1].at-row.at) > gapSize {
			kept.add(row)
		}
	}
	return kept
}

// Write implements table.Table.
func (t *orcTable) Write(out *table.Output) error {
	if len(t.rows) == 0 {
		return nil
	}
	// They are stale since the build sorted the rows, and distances need none under KASLR.
	if t.places.Relocs != nil {
		out.Of(t.places.Relocs).Dropped = true
	}
	all := t.rewritten(out.Map)
	rows := all.squeezed(t.capacity(), shortGap)
	if len(rows) > t.capacity() && t.movable {
		places, rules := make([]byte, len(all)*orcPlaceSize), make([]byte, len(all)*orcRuleSize)
		base := t.move(out, t.places, places)
		t.move(out, t.rules, rules)
		return encodeORC(all, base, places, rules)
	}
	rows = rows.squeezed(t.capacity(), math.MaxUint64)
	if len(rows) > t.capacity() {
		return fmt.Errorf("the code needs %d ORC rows, and there is room for %d; %s", len(rows), t.capacity(), orcCure)
	}
	return encodeORC(rows, t.places.Start.Unmoved(), out.Of(t.places).Data, out.Of(t.rules).Data)
}

// move gives an array's name and symbols to new content in the bss extension.
func (t *orcTable) move(out *table.Output, s *input.Section, data []byte) addr.Out {
	old := out.Of(s)
	old.Name = out.FreshName(".gobolt.unused")
	clear(old.Data)
	start, stop := orcBounds(s)
	return t.kernel.moveToBSSExtension(out, s.Name, data, map[string]uint64{start: 0, stop: uint64(len(data))})
}
