package llvmmap

import (
	"debug/elf"
	"math"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/format/cursor"
)

// Section types of block maps. Entries of the old type have no version and no features.
const (
	TypeBlockMap    elf.SectionType = 0x6fff4c0a
	TypeOldBlockMap elf.SectionType = 0x6fff4c08
)

// Version 1 counts a block's offset from the end of the block before, and version 2 adds IDs and features.
// Each later one adds a feature, and version 5 gives the features two bytes.
const newestBlockMap, firstWideFeatures = 5, 5

// Features says which optional parts an entry of a block map has.
type Features uint16

// The features.
const (
	HasEntryCount Features = 1 << iota
	HasFrequencies
	HasProbabilities
	HasRanges
	// OmitsBlocks says that a range has a number of blocks, but no entries for them.
	OmitsBlocks
	HasCallEnds
	HasHashes
	// HasPostLinkCounts says that blocks and edges have counts from a profile of the linked program.
	HasPostLinkCounts
)

// featuresOf returns the features that an entry of a version may have.
func featuresOf(version uint8) Features {
	newest := [...]Features{2: OmitsBlocks, 3: HasCallEnds, 4: HasHashes, 5: HasPostLinkCounts}[version]
	if newest == 0 {
		return 0
	}
	return newest<<1 - 1
}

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
	// Omitted is the number of blocks that have no entries.
	Omitted uint32
}

// Block is a basic block as the compiler knew it.
type Block struct {
	ID uint32
	// Offset counts from the base of the range, whatever the version.
	Offset, Size uint32
	Flags        BlockFlags
	Frequency    uint64
	Successors   []Successor
	// CallEnds are where its calls end, counted from its start.
	CallEnds      []uint32
	Hash          uint64
	PostLinkCount uint64
}

// Successor is an edge to the block with an ID. Its probability is a share of 1<<31.
type Successor struct {
	ID, Probability uint32
	PostLinkCount   uint64
}

func isBlockMap(s *input.Section) bool { return s.Type == TypeBlockMap || s.Type == TypeOldBlockMap }

// BlockMaps returns the block maps of f. An object file has one for each section of code.
func BlockMaps(f *input.File) []*input.Section { return sections(f, isBlockMap) }

// ReadBlockMap parses a block map.
func ReadBlockMap(f *input.File, s *input.Section) ([]Function, error) {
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
	fn.Version = c.U8()
	if fn.Version > newestBlockMap {
		c.Seek(fn.Start)
		c.Failf("unsupported version %d; the newest known is %d, which clang 22 writes", fn.Version, newestBlockMap)
		return
	}
	at := c.Offset()
	if fn.Version >= firstWideFeatures {
		fn.Features = Features(c.U16())
	} else {
		fn.Features = Features(c.U8())
	}
	switch known := featuresOf(fn.Version); {
	case fn.Features&^known == 0:
	case known == 0:
		c.Failf("an entry of version %d cannot have features", fn.Version)
	default:
		c.Seek(at)
		c.Failf("unsupported features %#x; the known ones are %#x in version %d", fn.Features, known, fn.Version)
	}
}

func (fn *Function) readRanges(c *cursor.Cursor, pointerSize int) {
	ranges := uint32(1)
	if fn.Features&HasRanges != 0 {
		ranges = readSmall(c)
		if ranges == 0 {
			c.Failf("a function has no ranges")
		}
	}
	for ; ranges > 0 && c.Err() == nil; ranges-- {
		r := Range{Base: readAddress(c, pointerSize)}
		count := readSmall(c)
		if fn.Features&OmitsBlocks != 0 {
			r.Omitted, count = count, 0
		}
		var end uint32
		for i := uint32(0); i < count && c.Err() == nil; i++ {
			b := fn.readBlock(c, i, end)
			end = b.Offset + b.Size
			r.Blocks = append(r.Blocks, b)
		}
		fn.Ranges = append(fn.Ranges, r)
	}
}

// readBlock reads the block at a position of its range. The block before it ends at lastEnd.
func (fn *Function) readBlock(c *cursor.Cursor, position, lastEnd uint32) Block {
	b := Block{ID: position}
	if fn.Version >= 2 {
		b.ID = readSmall(c)
	}
	b.Offset = readSmall(c)
	if fn.Version >= 1 {
		b.Offset += lastEnd
	}
	// The ends of the calls, and then that of the block, each count from the one before.
	if fn.Features&HasCallEnds != 0 {
		for n := readSmall(c); n > 0 && c.Err() == nil; n-- {
			b.Size += readSmall(c)
			b.CallEnds = append(b.CallEnds, b.Size)
		}
	}
	b.Size += readSmall(c)
	flags := c.ULEB()
	if flags&^allBlockFlags != 0 {
		c.Failf("block %d has unknown flags %#x", b.ID, flags)
	}
	b.Flags = BlockFlags(flags)
	if fn.Features&HasHashes != 0 {
		b.Hash = c.U64()
	}
	return b
}

// HasBlockProfile reports whether a profile of each block follows the entry's last range.
func (f Features) HasBlockProfile() bool { return f&(HasFrequencies|HasProbabilities) != 0 }

// readProfile reads what follows the last range, and covers the blocks of all.
func (fn *Function) readProfile(c *cursor.Cursor) {
	if fn.Features&HasEntryCount != 0 {
		fn.EntryCount = c.ULEB()
	}
	if !fn.Features.HasBlockProfile() {
		return
	}
	optional := func(feature Features) uint64 {
		if fn.Features&feature == 0 {
			return 0
		}
		return c.ULEB()
	}
	for _, r := range fn.Ranges {
		for i := 0; i < len(r.Blocks) && c.Err() == nil; i++ {
			b := &r.Blocks[i]
			b.Frequency = optional(HasFrequencies)
			b.PostLinkCount = optional(HasPostLinkCounts)
			for n := optional(HasProbabilities); n > 0 && c.Err() == nil; n-- {
				b.Successors = append(b.Successors, Successor{readSmall(c), readSmall(c), optional(HasPostLinkCounts)})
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
