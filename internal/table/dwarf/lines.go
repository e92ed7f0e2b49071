package dwarf

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"iter"
	"math"
	"slices"
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table"
)

// Line tables after a move. Each sequence with moved code is carried through
// the address map. An instruction that started rows starts the same rows in its
// new place. Code that continues a row, or was added, gets a row with the same
// source place and no flags, on which no debugger puts a breakpoint.

// rewriteLines returns the new .debug_line, and where each table of the old one now starts.
// users are those of each table, by its old offset.
func rewriteLines(out *table.Output, debugLine []byte, users map[uint64]lineUsers) (data []byte, offsets map[uint64]uint64, err error) {
	starts, err := lineTableStarts(debugLine)
	if err != nil {
		return nil, nil, err
	}
	fragments := out.FragmentsByFunction()
	tables := make([][]byte, len(starts)-1)
	err = parallel.EachWith(out.Pool, len(tables), func(m *lineMover, i int) error {
		m.out, m.fragments = out, fragments
		if err := m.read(debugLine, starts[i]); err != nil {
			return err
		}
		if !slices.ContainsFunc(m.sequences, m.moves) {
			tables[i] = debugLine[starts[i]:starts[i+1]]
			return nil
		}
		m.scopes.fill(users[starts[i]].scopes)
		m.isGo = users[starts[i]].isGo
		tables[i] = m.rewrite()
		if !m.is64 && len(tables[i]) > math.MaxInt32 {
			return fmt.Errorf(".debug_line: the table at %#x outgrows 32-bit DWARF; use "+hint.StripDebug, starts[i])
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	offsets = make(map[uint64]uint64, len(tables))
	var size uint64
	for i, t := range tables {
		offsets[starts[i]] = size
		size += uint64(len(t))
	}
	return slices.Concat(tables...), offsets, nil
}

// placedRow is a row of the output.
type placedRow struct {
	at    addr.Out
	row   int32 // of the input
	flags lineFlags
	// moved says that it is the input's row itself, in its new place.
	moved bool
	// restarts says that a new sequence must start with it.
	restarts bool
}

// lineMover rewrites one table after another.
type lineMover struct {
	lineTable
	out       *table.Output
	fragments map[*program.Function][]*addrmap.Fragment
	scopes    scopeMap
	isGo      bool

	// isSplit says that the sequence at hand is in several fragments.
	isSplit bool
	placed  []placedRow
	writer  lineWriter
	stops   breakpointKeeper
}

// fragmentsOf returns the code of a sequence. One that the linker discarded starts
// outside the code, and has none even if it is long enough to reach some.
func fragmentsOf(p *program.Program, s lineSequence) []*program.InputFragment {
	if section := p.File.SectionAt(s.Start); section == nil || !section.IsCode() {
		return nil
	}
	return p.FragmentsIn(s.Range)
}

func (m *lineMover) moves(s lineSequence) bool {
	return slices.ContainsFunc(fragmentsOf(m.out.Program, s), func(frag *program.InputFragment) bool { return m.out.Moves.Has(frag.Func) })
}

// movesAsOne reports whether a sequence needs only a new address, as it is all of a function that moved whole and left no copy.
func (m *lineMover) movesAsOne(s lineSequence) bool {
	frags := fragmentsOf(m.out.Program, s)
	if !s.isRelative || m.definitions != nil || len(frags) != 1 || len(frags[0].Func.Fragments) != 1 {
		return false
	}
	moved, gone := m.fragments[frags[0].Func], m.out.Map.VacatedFrom(s.Start)
	if len(moved) != 1 || !moved[0].Whole || len(gone) == 0 {
		return false
	}
	span := moved[0].Span(0)
	covers := func(r addr.Range) bool { return r.Start <= s.Start && s.End <= r.End }
	return moved[0].SpanCount() == 1 && span.Kind == addrmap.Copied && covers(span.InRange()) && covers(gone[0])
}

// rewrite returns the table that was read last, for the new layout.
func (m *lineMover) rewrite() []byte {
	w := &m.writer
	*w = lineWriter{lineHeader: &m.lineHeader, program: append(w.program[:0], m.definitions...)}
	m.placed = m.placed[:0]
	for _, s := range m.sequences {
		switch {
		case m.movesAsOne(s):
			address := len(w.program) + len(setAddressHead)
			w.program = append(w.program, s.program...)
			distance := uint64(m.out.Map.Exact(s.Start)) - uint64(s.Start)
			le.PutUint64(w.program[address:], le.Uint64(w.program[address:])+distance)
		case m.moves(s):
			if rows := m.rows[s.first:s.end]; !slices.IsSortedFunc(rows, byRowAddress) {
				slices.SortStableFunc(rows, byRowAddress)
				s.Start = rows[0].at
			}
			m.placeOld(s)
			m.placeMoved(s)
		case m.definitions == nil:
			w.program = append(w.program, s.program...)
		default: // a copy would define its files again
			for _, row := range m.rows[s.first:s.end] {
				w.row(row.at.Unmoved(), row.sourcePlace, row.flags)
			}
			w.endSequence(s.End.Unmoved())
		}
	}
	if m.isGo {
		m.sortSequences()
	}
	m.stops.keep(m)
	for _, p := range m.placed {
		if p.restarts || p.flags == rowEndsSequence {
			w.endSequence(p.at)
		}
		if p.flags != rowEndsSequence {
			w.row(p.at, m.rows[p.row].sourcePlace, p.flags)
		}
	}
	size := len(m.raw) + len(w.program)
	data := binary.LittleEndian.AppendUint32(make([]byte, 0, 12+size), uint32(size))
	if m.is64 {
		data = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32(data[:0], math.MaxUint32), uint64(size))
	}
	return append(append(data, m.raw...), w.program...)
}

// sortSequences puts the placed sequences in order, as Delve looks for a line only from a function's entry on.
// A function has several in one fragment if an earlier rewrite had split it.
func (m *lineMover) sortSequences() {
	var sequences [][]placedRow
	first := 0
	for i, p := range m.placed {
		if p.flags == rowEndsSequence {
			sequences = append(sequences, m.placed[first:i+1])
			first = i + 1
		}
	}
	slices.SortStableFunc(sequences, func(a, b []placedRow) int { return cmp.Compare(a[0].at, b[0].at) })
	m.placed = slices.Concat(sequences...)
}

func byRowAddress(a, b lineRow) int { return cmp.Compare(a.at, b.at) }

// placeOld places the rows of the code that is still where it was. In the old
// copy of a function that moved, they must not draw breakpoints from the new one.
func (m *lineMover) placeOld(s lineSequence) {
	vacated := m.out.Map.VacatedFrom(s.Start)
	for at := s.Start; at < s.End; vacated = vacated[1:] {
		gone := addr.Range{Start: s.End, End: s.End}
		if len(vacated) > 0 && vacated[0].Start < s.End {
			gone = vacated[0]
		}
		if at < gone.Start {
			size, first := uint32(gone.Start-at), len(m.placed)
			m.place(s, slices.Values([]addrmap.Span{{In: at, Out: at.Unmoved(), InSize: size, OutSize: size}}))
			for i := first; i < len(m.placed); i++ {
				p := &m.placed[i]
				p.moved = false
				if m.out.Map.Moved(addr.In(p.at)) {
					p.flags &= rowEndsSequence
				}
			}
		}
		at = gone.End
		if len(vacated) == 0 {
			break
		}
	}
}

func (m *lineMover) placeMoved(s lineSequence) {
	var fragments []*addrmap.Fragment
	for _, frag := range fragmentsOf(m.out.Program, s) {
		fragments = append(fragments, m.fragments[frag.Func]...)
	}
	slices.SortStableFunc(fragments, func(a, b *addrmap.Fragment) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.End, b.End))
	})
	fragments = slices.Compact(fragments)
	m.isSplit = len(fragments) > 1
	for _, f := range fragments {
		first := len(m.placed)
		m.place(s, f.Spans)
		// To Delve a cold part is a function, and a breakpoint at its start would be moved behind a prologue.
		if m.isGo && f.Index > 0 && first < len(m.placed) && m.placed[first].at == f.Start {
			m.placed[first].flags |= rowPrologueEnd
		}
	}
}

// place adds the rows that a sequence has for some adjacent spans.
func (m *lineMover) place(s lineSequence, spans iter.Seq[addrmap.Span]) {
	const none = -1
	last, end := none, addr.Out(0)
	finish := func() {
		if last != none {
			m.placed = append(m.placed, placedRow{at: end, flags: rowEndsSequence})
			last = none
		}
	}
	rows := m.rows[s.first:s.end]
	rowAt := func(a addr.In) (int, addr.In) {
		if a < s.Start {
			return none, s.Start
		}
		if a >= s.End {
			return none, math.MaxUint64
		}
		next := sort.Search(len(rows), func(i int) bool { return rows[i].at > a })
		if next < len(rows) {
			return next - 1, min(rows[next].at, s.End)
		}
		return next - 1, s.End
	}
	for stretch := range addrmap.Carry(spans, rowAt) {
		i, span := stretch.Value, &stretch.Span
		if i == none {
			finish()
			continue
		}
		// Delve breaks on a line in each part that has a row of it, so a jump to another part goes on with the line before it.
		if m.isGo && m.isSplit && span.Kind == addrmap.Added && last != none {
			end = stretch.End
			continue
		}
		starts := span.InSize > 0 && rows[i].at == span.Origin(stretch.Start)
		first := i
		for starts && first > 0 && rows[first-1].at == rows[i].at {
			first--
		}
		// gdb passes over line 0, and shows the line of the row before.
		if rows[first].line == 0 && first > 0 && rows[first-1].line != 0 && last != first-1 && last != i {
			m.placed = append(m.placed, placedRow{at: stretch.Start, row: int32(s.first + first - 1)})
		}
		if starts {
			for j := first; j <= i; j++ {
				m.placed = append(m.placed, placedRow{at: stretch.Start, row: int32(s.first + j), flags: rows[j].flags, moved: true})
			}
		} else if i != last {
			m.placed = append(m.placed, placedRow{at: stretch.Start, row: int32(s.first + i)})
		}
		last, end = i, stretch.End
	}
	finish()
}
