// Package user has the tables of programs and shared libraries, one file each.
package user

import "github.com/gobolt/gobolt/internal/table"

// Tables returns the tables in the order in which they are read and written.
func Tables(frames *Frames) []table.Table {
	symbols := &symbolTable{}
	return []table.Table{
		frames,
		entryPoints{},
		dynamicSymbols{},
		table.ReadOnly(readDynamicRelocs),
		table.ReadOnly(readGOT),
		&probeNotes{},
		&debugInfo{},
		table.ReadOnly(readDataRelocs), // takes the sections that no table above has claimed
		symbols,                        // needs to know which sections stay
		staticRelocs{symbols},
		buildID{}, // covers all that the others wrote
	}
}
