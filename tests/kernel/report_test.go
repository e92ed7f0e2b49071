package kernel

import (
	"fmt"
	"slices"
)

// report is what the checker found.
type report struct {
	faults      []string       // the first few of each table
	faultCounts map[string]int // by table
	entries     map[string]int // in the original, by table
	unreached   int            // entries in code to which no edge leads

	bytes, movedBytes      int            // of instructions other than padding and plain jumps
	branching, changed     int            // functions with several blocks, and those whose order changed
	movedWith, changedWith map[string]int // functions with an entry of a table
}

func (r report) movedShare() float64   { return float64(r.movedBytes) / float64(max(r.bytes, 1)) }
func (r report) changedShare() float64 { return float64(r.changed) / float64(max(r.branching, 1)) }

func (r report) String() string {
	return fmt.Sprintf("%.1f%% of %d code bytes moved; %.1f%% of %d functions with several blocks changed; %d entries in dead code\n"+
		"moved functions with entries: %v\nchanged functions with entries: %v",
		100*r.movedShare(), r.bytes, 100*r.changedShare(), r.branching, r.unreached, r.movedWith, r.changedWith)
}

// edgeTables are those whose functions are the hardest to rewrite.
func edgeTables() []string { return []string{exceptions, staticCalls, jumpLabels, alternatives} }

func (c *checker) measure() {
	r := &c.report
	for a, b := range c.pairs {
		length := int(c.old.lengths[a-c.old.base])
		r.bytes += length
		if a != b {
			r.movedBytes += length
		}
	}
	r.movedWith, r.changedWith = map[string]int{}, map[string]int{}
	sites := map[string][]uint64{}
	for _, table := range edgeTables() {
		for _, e := range c.old.sites[table] {
			sites[table] = append(sites[table], e.site)
		}
		slices.Sort(sites[table])
	}
	var previous uint64
	for _, s := range c.old.symbols {
		if !isFunction(s) || s.Size == 0 || s.Value == previous || isPrefix(s.Name) || !c.old.isCode(s.Value) {
			continue
		}
		previous = s.Value
		body := span{s.Value, s.Value + s.Size}
		branching, moved, changed := c.fate(body)
		if branching {
			r.branching++
			if changed {
				r.changed++
			}
		}
		for table, sorted := range sites {
			if i, _ := slices.BinarySearch(sorted, body.start); i < len(sorted) && body.has(sorted[i]) {
				if moved {
					r.movedWith[table]++
				}
				if changed {
					r.changedWith[table]++
				}
			}
		}
	}
}

// fate tells whether a function has several blocks, whether any of its code moved, and
// whether it changed: its instructions are in another order, or some are far from the others.
func (c *checker) fate(body span) (branching, moved, changed bool) {
	const growth = 256 // more than wider jumps explain
	var lastOld, lastNew uint64
	for at := body.start; at < body.end; {
		i, twin := c.old.decode(at), c.old.twin(at)
		branching = branching || i.flow == branches || i.flow == jumps && body.has(i.target) ||
			c.old.marked(at, hasEdges) && c.old.edges[edgeKey{jumpLabels, at}] != nil
		if twin != 0 {
			moved = moved || twin != at
			changed = changed || lastNew != 0 && twin-lastNew > at-lastOld+growth
			lastOld, lastNew = at, twin
		}
		at = i.next()
	}
	return branching, moved, changed
}
