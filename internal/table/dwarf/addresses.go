package dwarf

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
)

// addressPool is one table of .debug_addr. Uses that shared an entry may now
// need different addresses, as the end of a call and the start of the next
// block do. The later one then gets an entry that has fallen out of use.
type addressPool struct {
	encoding
	old     []byte
	entries []addr.Out
	taken   []bool
	uses    []addressUse
	bases   []field // of the units that use it
}

type addressUse struct {
	index field
	value addr.Out
}

// readAddressPool reads the table at base. Before version 5 a table has no length, and ends where the next of bases starts.
func readAddressPool(s contents, e encoding, base uint64, bases []uint64, m *mover) (*addressPool, error) {
	c := s.at(".debug_addr", base)
	if e.version >= 5 {
		header := s.at(".debug_addr", base-uint64(2*e.offsetSize))
		c, _ = readContribution(&header)
		c.Seek(base)
	} else if i, _ := slices.BinarySearch(bases, base+1); i < len(bases) {
		c = c.Sub(bases[i] - base)
	}
	p := &addressPool{encoding: e, old: c.Bytes(c.Remaining())}
	p.entries = make([]addr.Out, len(p.old)/addressSize)
	p.taken = make([]bool, len(p.old)/addressSize)
	for i := range p.entries {
		p.entries[i] = m.Pointer(addr.In(le.Uint64(p.old[i*addressSize:])))
	}
	return p, c.Err()
}

// at returns the input's entry. The pool may be nil.
func (p *addressPool) at(index uint64) (addr.In, bool) {
	if p == nil || index >= uint64(len(p.old)/addressSize) {
		return 0, false
	}
	return addr.In(le.Uint64(p.old[index*addressSize:])), true
}

func (p *addressPool) add(value addr.Out) uint64 {
	p.entries = append(p.entries, value)
	p.taken = append(p.taken, true)
	return uint64(len(p.entries) - 1)
}

// finish gives each use an entry, and appends the table to c.
func (p *addressPool) finish(c *chunk) error {
	var displaced []addressUse
	for _, use := range p.uses {
		if i := use.index.value; !p.taken[i] || p.entries[i] == use.value {
			p.entries[i], p.taken[i] = use.value, true
		} else {
			displaced = append(displaced, use)
		}
	}
	slices.SortStableFunc(displaced, func(a, b addressUse) int { return cmp.Compare(a.index.bits(), b.index.bits()) })
	free := 0
	for _, use := range displaced {
		for free < len(p.taken) && p.taken[free] {
			free++
		}
		if free == len(p.taken) {
			p.add(0)
		}
		p.entries[free], p.taken[free] = use.value, true
		if err := use.index.set(uint64(free)); err != nil {
			return fmt.Errorf(".debug_addr: index %w", err)
		}
	}
	if p.version >= 5 {
		c.data = append(p.appendLength(c.data, 4+addressSize*len(p.entries)), 5, 0, addressSize, 0)
	}
	for _, base := range p.bases {
		c.linkHere(base)
	}
	for _, entry := range p.entries {
		c.data = le.AppendUint64(c.data, uint64(entry))
	}
	return nil
}
