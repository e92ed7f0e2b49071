package dwarf

import "slices"

// Breakpoints by line. Of a line's statement rows in one scope, gdb takes that
// with the lowest address. A new block order may put another first, such as the
// increment of a "for" before its start, which runs more often. So the rows that
// have overtaken the first one cease to be statements. Those behind it stay, for stepping.

// lineInScope is what gets one breakpoint.
type lineInScope struct{ file, line, scope uint32 }

// rowFilter follows gdb in reading a sequence. It passes over line 0, and over
// a row that repeats the line before if a discriminator was seen on that line.
type rowFilter struct {
	file, line    uint32
	discriminated bool
}

func (f *rowFilter) sees(row *lineRow) bool {
	if row.line == 0 {
		f.discriminated = false
		return false
	}
	sameLine := row.line == f.line
	f.discriminated = row.discriminator != 0 || sameLine && f.discriminated
	repeats := sameLine && row.file == f.file
	f.file, f.line = row.file, row.line
	return !repeats || !f.discriminated
}

// breakpointKeeper holds the buffers for one table after another.
type breakpointKeeper struct {
	seen   []bool              // by row of the input
	chosen map[lineInScope]int // the placed row that gdb took in the input
	lines  []lineInScope       // by placed row; zero for one that is no moved statement
}

// keep changes the placed rows so that gdb chooses the instructions that it chose in the input.
func (k *breakpointKeeper) keep(m *lineMover) {
	k.choose(m)
	k.reveal(m)
	var filter rowFilter
	for i := range m.placed {
		p := &m.placed[i]
		if p.restarts || p.flags == rowEndsSequence {
			filter = rowFilter{}
		}
		if p.flags == rowEndsSequence {
			continue
		}
		seen := filter.sees(&m.rows[p.row])
		if k.lines[i].line == 0 {
			continue
		}
		first, has := k.chosen[k.lines[i]]
		overtakes := has && p.at < m.placed[first].at
		if overtakes || !has && seen {
			p.flags &^= rowIsStmt
		}
	}
}

// choose finds, for each line in each scope, the row that gdb took in the input.
func (k *breakpointKeeper) choose(m *lineMover) {
	k.seen = slices.Grow(k.seen[:0], len(m.rows))[:len(m.rows)]
	for _, s := range m.sequences {
		var filter rowFilter
		for i := s.first; i < s.end; i++ {
			k.seen[i] = filter.sees(&m.rows[i])
		}
	}
	k.chosen = map[lineInScope]int{}
	k.lines = append(k.lines[:0], make([]lineInScope, len(m.placed))...)
	for i, p := range m.placed {
		if !p.moved || p.flags&rowIsStmt == 0 {
			continue
		}
		row := &m.rows[p.row]
		scope, known := m.scopes.at(row.at)
		if !known {
			continue
		}
		k.lines[i] = lineInScope{row.file, row.line, scope}
		if first, has := k.chosen[k.lines[i]]; k.seen[p.row] && (!has || row.at < m.rows[m.placed[first].row].at) {
			k.chosen[k.lines[i]] = i
		}
	}
}

// reveal starts a new sequence at each chosen row that gdb would now pass over.
func (k *breakpointKeeper) reveal(m *lineMover) {
	var filter rowFilter
	sequence, address := 0, 0 // the first rows of the sequence and of the address at hand
	for i, p := range m.placed {
		if p.flags == rowEndsSequence {
			filter = rowFilter{}
			sequence, address = i+1, i+1
			continue
		}
		if p.at != m.placed[address].at {
			address = i
		}
		if filter.sees(&m.rows[p.row]) || address == sequence {
			continue
		}
		if first, has := k.chosen[k.lines[i]]; has && first == i {
			m.placed[address].restarts = true
			filter = rowFilter{}
			sequence = address
			for _, again := range m.placed[address : i+1] {
				filter.sees(&m.rows[again.row])
			}
		}
	}
}
