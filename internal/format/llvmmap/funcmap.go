package llvmmap

import (
	"debug/elf"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/format/cursor"
)

// FuncMapName is how a function map is known, since it has no assigned section type.
const FuncMapName = ".llvm_func_map"

const (
	funcMapVersion = 1
	fixedEntrySize = 17 // a version, an address and a count
	featureCount   = 1
)

// FuncEntry is an entry of a function map.
type FuncEntry struct {
	Extent
	Version uint8
	Address Address
	// Count is the number of instructions that the function executed, if HasCount.
	Count    uint64
	HasCount bool
}

// IsFuncMap reports whether s is a function map.
func IsFuncMap(s *input.Section) bool { return s.Name == FuncMapName }

// FuncMaps returns the function maps of f. An object file may have one for each section of code.
func FuncMaps(f *input.File) []*input.Section { return sections(f, IsFuncMap) }

// ReadFuncMap parses a function map of either layout.
func ReadFuncMap(f *input.File, s *input.Section) ([]FuncEntry, error) {
	var entries []FuncEntry
	c := open(f, s)
	for c.More() {
		e := FuncEntry{Extent: Extent{Start: c.Offset()}, Version: c.U8()}
		if e.Version > funcMapVersion {
			c.Seek(e.Start)
			c.Failf("unsupported version %d; the newest known is %d", e.Version, funcMapVersion)
		}
		// The fixed layout has 13 bytes where an address has 4.
		if s.EntrySize == fixedEntrySize || s.EntrySize == uint64(1+f.PointerSize()+8) {
			e.Address = readAddress(&c, int(s.EntrySize)-1-8)
			e.Count = c.U64()
			e.HasCount = true
		} else {
			features := readFeatures(&c, featureCount)
			e.Address = readAddress(&c, f.PointerSize())
			e.HasCount = features&featureCount != 0
			if e.HasCount {
				e.Count = c.ULEB()
			}
		}
		e.End = c.Offset()
		entries = append(entries, e)
	}
	if c.Err() != nil {
		return nil, c.Err()
	}
	return entries, nil
}

// open returns a cursor on a map, which has failed if the bytes are not the map itself.
func open(f *input.File, s *input.Section) cursor.Cursor {
	c := f.Cursor(s)
	if s.Flags&elf.SHF_COMPRESSED != 0 {
		c.Failf("the section is compressed; decompress it with llvm-objcopy --compress-sections")
	}
	return c
}

func readFeatures(c *cursor.Cursor, known uint8) uint8 {
	at, features := c.Offset(), c.U8()
	if features&^known != 0 {
		c.Seek(at)
		c.Failf("unsupported features %#x; the known ones are %#x", features, known)
	}
	return features
}
