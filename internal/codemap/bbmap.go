package codemap

import (
	"debug/elf"
	"math"

	"github.com/gobolt/gobolt/internal/cursor"
	"github.com/gobolt/gobolt/internal/elffile"
)

// Section types of block maps. Entries of the old type have no version and no features.
const (
	TypeBlockMap    elf.SectionType = 0x6fff4c0a
	TypeOldBlockMap elf.SectionType = 0x6fff4c08
)

// Version 1 counts a block's offset from the end of the block before, and version 2 adds IDs and features.
const newestBlockMap = 2

// Features says which optional parts an entry of a block map has.
type Features uint8

// The features.
const (
	HasEntryCount Features = 1 << iota
	HasFrequencies
	HasProbabilities
	HasRanges
	allFeatures = 1<<iota - 1
)

// BlockFlags describes a block.
type BlockFlags uint8

// The flags of a block.
const (
	Returns BlockFlags = 1 << iota
	TailCalls
	IsLandingPad
	FallsThrough
	JumpsIndirectly
	allBlockFlags = 1<<iota - 1
)

// Function is an entry of a block map.
type Function struct {
	Extent
	Version  uint8
	Features Features
	// Ranges is not empty, and the first has the function's address.
	Ranges     []Range
	EntryCount uint64
}

// Range is the blocks of a function that lie together.
type Range struct {
	Base   Address
	Blocks []Block
}

// Block is a basic block as the compiler knew it.
type Block struct {
	ID uint32
	// Offset counts from the base of the range, whatever the version.
	Offset, Size uint32
	Flags        BlockFlags
	Frequency    uint64
	Successors   []Successor
}

// Successor is an edge to the block with an ID. Its probability is a share of 1<<31.
type Successor struct{ ID, Probability uint32 }

// IsBlockMap reports whether s is a block map.
func IsBlockMap(s *elffile.Section) bool { return s.Type == TypeBlockMap || s.Type == TypeOldBlockMap }

// BlockMaps returns the block maps of f. An object file has one for each section of code.
func BlockMaps(f *elffile.File) []*elffile.Section { return sections(f, IsBlockMap) }

// ReadBlockMap parses a block map.
func ReadBlockMap(f *elffile.File, s *elffile.Section) ([]Function, error) {
	var functions []Function
	c := open(f, s)
	for c.More() {
		fn := Function{Extent: Extent{Start: c.Offset()}}
		if s.Type != TypeOldBlockMap {
			fn.readHeader(&c)
		}
		fn.readRanges(&c, f.PointerSize())
		fn.readProfile(&c)
		fn.End = c.Offset()
		functions = append(functions, fn)
	}
	if c.Err() != nil {
		return nil, c.Err()
	}
	return functions, nil
}

func (fn *Function) readHeader(c *cursor.Cursor) {
	if fn.Version = c.U8(); fn.Version > newestBlockMap {
		c.Seek(fn.Start)
		c.Failf("unsupported version %d; the newest known is %d, which clang 19 writes", fn.Version, newestBlockMap)
	}
	if fn.Features = Features(readFeatures(c, allFeatures)); fn.Features != 0 && fn.Version < 2 {
		c.Failf("an entry of version %d cannot have features", fn.Version)
	}
}

func (fn *Function) readRanges(c *cursor.Cursor, pointerSize int) {
	ranges := uint32(1)
	if fn.Features&HasRanges != 0 {
		if ranges = readSmall(c); ranges == 0 {
			c.Failf("a function has no ranges")
		}
	}
	for ; ranges > 0 && c.Err() == nil; ranges-- {
		r := Range{Base: readAddress(c, pointerSize)}
		var end uint32
		for i, count := uint32(0), readSmall(c); i < count && c.Err() == nil; i++ {
			b := Block{ID: i}
			if fn.Version >= 2 {
				b.ID = readSmall(c)
			}
			b.Offset, b.Size = readSmall(c), readSmall(c)
			if fn.Version >= 1 {
				b.Offset += end
			}
			flags := c.ULEB()
			if flags&^allBlockFlags != 0 {
				c.Failf("block %d has unknown flags %#x", b.ID, flags)
			}
			b.Flags, end = BlockFlags(flags), b.Offset+b.Size
			r.Blocks = append(r.Blocks, b)
		}
		fn.Ranges = append(fn.Ranges, r)
	}
}

// readProfile reads what follows the last range, and covers the blocks of all.
func (fn *Function) readProfile(c *cursor.Cursor) {
	if fn.Features&HasEntryCount != 0 {
		fn.EntryCount = c.ULEB()
	}
	for _, r := range fn.Ranges {
		for i := 0; i < len(r.Blocks) && c.Err() == nil; i++ {
			b := &r.Blocks[i]
			if fn.Features&HasFrequencies != 0 {
				b.Frequency = c.ULEB()
			}
			if fn.Features&HasProbabilities != 0 {
				for n := c.ULEB(); n > 0 && c.Err() == nil; n-- {
					b.Successors = append(b.Successors, Successor{readSmall(c), readSmall(c)})
				}
			}
		}
	}
}

func readSmall(c *cursor.Cursor) uint32 {
	v := c.ULEB()
	if v > math.MaxUint32 {
		c.Failf("the number %#x does not fit 32 bits", v)
		return 0
	}
	return uint32(v)
}
