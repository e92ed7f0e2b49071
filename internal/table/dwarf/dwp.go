package dwarf

import (
	"errors"
	"math"
	"slices"
	"sync/atomic"
)

const packageIndex = ".debug_cu_index"

// dwarfPackage is a .dwp file. Its index has a row for each unit and a column
// for each section, and says which part of the section is the unit's.
type dwarfPackage struct {
	*object
	old     contents
	version uint16
	// hashTable leads from the units' ids to their rows.
	hashTable []byte
	rowOf     map[uint64]int
	taken     []atomic.Bool
	columns   []packageColumn
}

type packageColumn struct {
	section        uint32
	offsets, sizes []uint32
}

// sectionNumbers returns the columns' numbers for the sections that change.
func (p *dwarfPackage) sectionNumbers() map[string]uint32 {
	if p.version >= 5 {
		return map[string]uint32{".debug_info.dwo": 1, ".debug_abbrev.dwo": 3, ".debug_loclists.dwo": 5, ".debug_rnglists.dwo": 8}
	}
	return map[string]uint32{".debug_info.dwo": 1, ".debug_abbrev.dwo": 3, ".debug_loc.dwo": 5}
}

func readPackage(path string) (*dwarfPackage, error) {
	o, err := readObject(path)
	if err != nil {
		return nil, err
	}
	return packageOf(o)
}

func packageOf(o *object) (*dwarfPackage, error) {
	const mostColumns = 8
	p := &dwarfPackage{object: o, old: o.contents(), rowOf: map[uint64]int{}}
	c := p.old.at(packageIndex, 0)
	p.version = uint16(c.U32())
	columns, rows, slots := uint64(c.U32()), uint64(c.U32()), uint64(c.U32())
	if p.version != 2 && p.version != 5 || columns > mostColumns || rows > slots {
		c.Failf("unsupported header")
	}
	p.hashTable = c.Bytes(12 * slots)
	if c.Err() != nil {
		return nil, c.Err()
	}
	for i := range slots {
		if row := uint64(le.Uint32(p.hashTable[8*slots+4*i:])); row-1 < rows {
			p.rowOf[le.Uint64(p.hashTable[8*i:])] = int(row - 1)
		}
	}
	p.taken = make([]atomic.Bool, rows)
	for range columns {
		p.columns = append(p.columns, packageColumn{c.U32(), make([]uint32, rows), make([]uint32, rows)})
	}
	for i := range rows * columns {
		p.columns[i%columns].offsets[i/columns] = c.U32()
	}
	for i := range rows * columns {
		p.columns[i%columns].sizes[i/columns] = c.U32()
	}
	return p, c.Err()
}

func (p *dwarfPackage) column(section uint32) int {
	return slices.IndexFunc(p.columns, func(c packageColumn) bool { return c.section == section })
}

// take returns a unit's row and its parts of the sections, once.
func (p *dwarfPackage) take(id uint64) (int, contents, error) {
	row, found := p.rowOf[id]
	if !found || p.taken[row].Swap(true) {
		return 0, nil, errors.New("it is not in the .dwp file")
	}
	sections := contents{}
	for name, section := range p.sectionNumbers() {
		if i := p.column(section); i >= 0 {
			c := p.old.at(name, uint64(p.columns[i].offsets[row]))
			sections[name] = c.Bytes(uint64(p.columns[i].sizes[row]))
			if c.Err() != nil {
				return 0, nil, errors.New("the index of the .dwp file leads outside a section")
			}
		}
	}
	return row, sections, nil
}

// withChanges returns the package with the units' new abbreviations and lists.
func (p *dwarfPackage) withChanges(units []*splitUnit) ([]byte, error) {
	rows, updated := len(p.taken), 0
	for row := range rows {
		if p.taken[row].Load() {
			updated++
		}
	}
	if updated != len(units) {
		return nil, errors.New("a unit of the .dwp file is not understood")
	}
	for which, name := range chunkNames {
		name += ".dwo"
		section, changes := p.sectionNumbers()[name]
		if !changes {
			continue
		}
		var data []byte
		if which == abbrevChunk {
			data = p.old[name] // type units, and units that no skeleton names, still use it
		}
		if p.column(section) < 0 {
			p.columns = append(p.columns, packageColumn{section, make([]uint32, rows), make([]uint32, rows)})
		}
		column := &p.columns[p.column(section)]
		if which != abbrevChunk {
			clear(column.offsets)
			clear(column.sizes)
		}
		for _, u := range units {
			own := u.changed[which].data
			column.offsets[u.row], column.sizes[u.row] = uint32(len(data)), uint32(len(own))
			data = append(data, own...)
		}
		if len(data) > math.MaxUint32 {
			return nil, errors.New(name + " would pass the 4 GiB that a .dwp file can index")
		}
		if len(data) > 0 {
			p.section(name).data = data
		} else {
			p.columns = slices.DeleteFunc(p.columns, func(c packageColumn) bool { return c.section == section })
		}
	}
	p.section(packageIndex).data = p.encodeIndex()
	return p.encode(), nil
}

func (p *dwarfPackage) encodeIndex() []byte {
	var index []byte
	for _, word := range []int{int(p.version), len(p.columns), len(p.taken), len(p.hashTable) / 12} {
		index = le.AppendUint32(index, uint32(word))
	}
	index = append(index, p.hashTable...)
	var offsets, sizes []byte
	for _, c := range p.columns {
		index = le.AppendUint32(index, c.section)
	}
	for row := range p.taken {
		for _, c := range p.columns {
			offsets, sizes = le.AppendUint32(offsets, c.offsets[row]), le.AppendUint32(sizes, c.sizes[row])
		}
	}
	return slices.Concat(index, offsets, sizes)
}
