package dwarf

import "sort"

// Entries move only if Go's units are rebuilt (gounits.go) or others grow (grow.go). That is done before all else.

// shifts say, in order, where stretches of .debug_info have gone.
type shifts []shift

type shift struct{ old, now uint64 }

// add notes a new offset, unless the last stretch already leads there.
func (s *shifts) add(old, now uint64) {
	if n := len(*s) - 1; n < 0 || (*s)[n].now-(*s)[n].old != now-old {
		*s = append(*s, shift{old, now})
	}
}

// shift returns the new offset of a unit, or of an entry other than the root of a unit that grew.
func (s shifts) shift(old uint64) uint64 {
	next := sort.Search(len(s), func(i int) bool { return s[i].old > old })
	if next == 0 {
		return old
	}
	return old - s[next-1].old + s[next-1].now
}

// staleIndexes are the optional sections that would name the old offsets.
var staleIndexes = [...]string{".debug_names", ".gdb_index", ".debug_pubnames", ".debug_pubtypes", ".debug_gnu_pubnames", ".debug_gnu_pubtypes"}

// resizeUnits makes .debug_info anew if some of its units change their size.
func (rw *rewriter) resizeUnits() error {
	old := rw.own(".debug_info")
	units, err := readUnits(".debug_info", old)
	if err != nil {
		return err
	}
	goUnits, err := rw.rebuildGoUnits(units)
	if err != nil {
		return err
	}
	insertAt, err := rw.growRoots(units)
	if err != nil || len(goUnits) == 0 && len(insertAt) == 0 {
		return err
	}

	size := len(old) + growthSize*len(insertAt)
	rebuilt := map[*unit]*goUnit{}
	for _, g := range goUnits {
		rebuilt[g.old] = g
		size += len(g.data) - int(g.old.end()-g.old.offset)
	}
	data := make([]byte, 0, size)
	rw.isGrown, rw.isRebuilt = map[uint64]bool{}, map[uint64]bool{}
	for _, u := range units {
		start := uint64(len(data))
		rw.moved.add(u.offset, start)
		if g := rebuilt[u]; g != nil {
			for _, s := range g.shifts {
				rw.moved.add(s.old, start+s.now)
			}
			data = append(data, g.data...)
			g.data, g.shifts = nil, nil
		} else if at, grows := insertAt[u]; grows {
			rw.isGrown[start] = true
			rw.moved.add(u.offset+1, start+1+growthSize)
			data = appendGrown(data, old[u.offset:u.end()], at-u.offset)
		} else {
			data = append(data, old[u.offset:u.end()]...)
		}
	}
	rw.old[".debug_info"], rw.changed[".debug_info"] = nil, data
	for _, name := range staleIndexes {
		rw.old[name], rw.changed[name] = nil, nil
	}
	return rw.linkGoUnits(goUnits)
}
