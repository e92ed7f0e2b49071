// Package user has the tables of programs and shared libraries, one file each.
package user

import (
	"github.com/gobolt/gobolt/internal/table"
	"github.com/gobolt/gobolt/internal/table/dwarf"
)

// Tables returns the tables in the order in which they are read and written.
func Tables(frames *Frames, patchable *PatchableEntries) []table.Table {
	own := []table.Table{
		frames,
		&simpleFrames{},
		patchable, // before the dynamic relocations, which name its entries too
		entryPoints{},
		dynamicSymbols{},
		table.ReadOnly(readDynamicRelocs),
		table.ReadOnly(readGOT),
		&textEnd{},
	}
	return append(own, CommonTables(table.ReadOnly(readDataRelocs))...)
}

// TablesAround is Tables for a described program, whose own table accounts for its data.
func TablesAround(frames *Frames, own table.Table) []table.Table {
	tables := []table.Table{frames, &simpleFrames{}, own, entryPoints{}, dynamicSymbols{}, table.ReadOnly(readDynamicRelocs), table.ReadOnly(readGOT)}
	return append(tables, CommonTables(droppedRelocs{})...)
}

// CommonTables returns the last tables of any ELF file. rest takes the loaded sections that no table before it has claimed.
func CommonTables(rest table.Table) []table.Table {
	symbols := &symbolTable{}
	return []table.Table{
		table.ReadOnly(readReservedSpace),
		&probeNotes{},
		stackSizes(),
		funcMap(),
		&blockMaps{},
		&dwarf.Table{},
		&unloadedSections{},
		rest,
		mapNote{},
		symbols, // needs to know which sections stay
		staticRelocs{symbols},
		buildID{}, // covers all that the others wrote
	}
}
