package stock

import (
	"debug/elf"
	"fmt"
	"maps"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
)

// A field gives only an address. Its symbol matters where a rewrite pulls apart
// what the address may have meant: a function from a border of the text, and the
// tables that move from their neighbours. The first is kept valid both ways, since a
// reference to a border pins the function there. borders.go decides the second.

// namer gives each field its symbol.
type namer struct {
	*image
	// rounded are the addresses that the kernel computes from a border, as in ALIGN(_end, PMD_SIZE).
	rounded map[addr.In]*symbol
	// tables may be moved, and are known by the symbols of their starts.
	tables  []movableTable
	borders *borders
}

type movableTable struct {
	addr.Range
	start *symbol
}

func (m *image) nameFields() error {
	const pageMask, hugePageMask = 1<<12 - 1, 1<<21 - 1
	n := &namer{image: m, rounded: map[addr.In]*symbol{}, borders: newBorders(m)}
	for _, name := range []string{"_text", "_etext", "__bss_stop", "_end"} {
		s := m.byName[name]
		n.rounded[s.at-1], n.rounded[s.at+pageMask] = s, s
	}
	n.rounded[m.address("_end")+hugePageMask] = m.byName["_end"]
	n.findTables()
	for i := range m.fields {
		if f := &m.fields[i]; f.section == nil {
			if err := n.name(f); err != nil {
				return err
			}
		}
	}
	if m.record != nil {
		return nil
	}
	return n.borders.checkComplete()
}

func (n *namer) findTables() {
	for _, name := range slices.Sorted(maps.Keys(n.arrays)) {
		n.tables = append(n.tables, movableTable{n.arrays[name], n.byName["kallsyms_"+name]})
	}
	for _, names := range [][2]string{{startORCPlaces, stopORCPlaces}, {startORCRules, stopORCRules}, {startLookup, stopLookup}} {
		if start := n.byName[names[0]]; start != nil {
			n.tables = append(n.tables, movableTable{addr.Range{Start: start.at, End: n.address(names[1])}, start})
		}
	}
}

func (n *namer) name(f *field) (err error) {
	if n.record != nil {
		f.symbol = n.byName[n.record.Fields[f.at]]
		if f.symbol != nil {
			return nil
		}
	} else if n.borders.isContested(f.target) && !f.isBranch {
		f.symbol, err = n.borders.decide(f)
		if f.symbol != nil || f.section != nil || err != nil {
			return err
		}
	}
	if border := n.rounded[f.target]; border != nil && !f.isBranch {
		f.symbol = border
		return nil
	}
	home := n.sectionBefore(f.target)
	switch {
	case home == nil && f.target == kernelMap:
		f.symbol = n.byName["_text"] // less its own address, which is the offset of KASLR
	case home == nil || !n.isInImage(f.target):
		f.symbol = n.symbolOutside(f.target)
		if f.symbol == nil {
			return fmt.Errorf("the KASLR list names %v, which holds no address in the kernel; the file is damaged", f.at)
		}
	case home.IsCode() && home.Contains(f.target):
		n.nameCode(f, home)
	default:
		return n.nameData(f, home)
	}
	return nil
}

// symbolOutside returns the symbol for an address a little beyond the last section, or nil.
func (n *namer) symbolOutside(a addr.In) *symbol {
	const slack = 2 << 20
	if last := &n.symbols[len(n.symbols)-1]; a-last.at <= slack {
		return last
	}
	return nil
}

func (n *namer) nameCode(f *field, home *input.Section) {
	near := n.symbolsBefore(f.target)
	if len(near) > 0 && near[0].at == f.target {
		// An address may mean the border, and a branch must mean the code.
		i := slices.IndexFunc(near, func(s symbol) bool { return (s.kind == elf.STT_FUNC) == f.isBranch && (s.home == home || !f.isBranch) })
		f.symbol = &near[max(i, 0)]
		return
	}
	isPhysical := !f.form.Relative() && f.sum() != f.target
	if home == n.text && !f.isBranch && (isPhysical || f.in == n.text && !n.isOwnLabel(f) || f.in != n.text && f.in.IsCode() && !f.form.Relative()) {
		// It may be a label, or an offset from a border. As the latter it pins the code that it hits, which suits both.
		f.symbol = n.byName["_text"]
		return
	}
	f.section = home
}

// isOwnLabel reports whether a field names a place in its own function, or its end.
func (n *namer) isOwnLabel(f *field) bool {
	user, used := n.ownerOf(f.at), n.ownerOf(f.target-1)
	return user != nil && used != nil && (user == used || stemOf(user.name) == stemOf(used.name))
}

func (n *namer) nameData(f *field, home *input.Section) error {
	for _, t := range n.tables {
		if !t.Contains(f.target) {
			continue
		}
		const maxOffset = 64
		if f.target-t.Start > maxOffset {
			return undecided(n.image, f, t.start.name+" or what follows it")
		}
		f.symbol = t.start
		return nil
	}
	near := n.symbolsBefore(f.target)
	i := slices.IndexFunc(near, func(s symbol) bool { return s.home == home })
	if i >= 0 && (near[i].at == f.target || !home.Contains(f.target) && near[i].at >= home.End) {
		f.symbol = &near[i]
	} else {
		f.section = home
	}
	return nil
}

func undecided(m *image, f *field, choice string) error {
	place := f.at.String()
	if owner := m.ownerOf(f.at); owner != nil {
		place = fmt.Sprintf("%q+%#x", owner.name, uint64(f.at-owner.at))
	}
	return fmt.Errorf("nothing shows whether the address at %s means %s; use a vmlinux that has kept its relocations", place, choice)
}
