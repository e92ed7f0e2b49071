package unwind

import (
	"cmp"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/cursor"
)

// InEffect returns the FDEs of the .eh_frame at an address by their starts, without those that cover
// nothing or that unwinders never find. llvm-bolt keeps the old entries of code that it overwrote. Where
// entries overlap, the search table in header decides, and without one the first in the file does.
// It reuses the memory of fdes.
func InEffect(fdes []FDE, at addr.In, header Section) []FDE {
	fdes = slices.DeleteFunc(fdes, func(f FDE) bool { return f.Start == 0 || f.End <= f.Start })
	slices.SortFunc(fdes, func(a, b FDE) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.Offset, b.Offset)) })
	var listed map[addr.In]addr.In
	var covered addr.In
	kept := fdes[:0]
	for i, f := range fdes {
		overlaps := f.Start < covered || i+1 < len(fdes) && fdes[i+1].Start < f.End
		covered = max(covered, f.End)
		if overlaps && listed == nil {
			listed = searchTable(header)
		}
		record, isListed := listed[f.Start]
		switch last := len(kept) - 1; {
		case overlaps && len(listed) > 0 && !isListed:
		case last < 0 || kept[last].Start != f.Start:
			kept = append(kept, f)
		case record == at+addr.In(f.Offset):
			kept[last] = f
		}
	}
	return kept
}

// searchTable returns the address of the FDE that .eh_frame_hdr gives for each start. It is empty if there is none to read.
func searchTable(header Section) map[addr.In]addr.In {
	table := map[addr.In]addr.In{}
	c, bases := header.cursor(), header.bases()
	bases.Data = header.Addr
	version, frameEncoding, countEncoding, encoding := c.U8(), cursor.Encoding(c.U8()), cursor.Encoding(c.U8()), cursor.Encoding(c.U8())
	if version != 1 || encoding != cursor.DataRel|cursor.SData4 {
		return table
	}
	c.Pointer(frameEncoding, bases)
	for count := c.Pointer(countEncoding, bases); count > 0 && c.Err() == nil; count-- {
		start := c.Pointer(encoding, bases)
		table[start] = c.Pointer(encoding, bases)
	}
	if c.Err() != nil {
		clear(table)
	}
	return table
}

// FramesOf returns the address of the .eh_frame that a search table belongs to, or 0 if it lists no entry or cannot be read.
func FramesOf(header Section) addr.In {
	c, bases := header.cursor(), header.bases()
	version, frameEncoding, countEncoding, _ := c.U8(), cursor.Encoding(c.U8()), cursor.Encoding(c.U8()), c.U8()
	frames, count := c.Pointer(frameEncoding, bases), c.Pointer(countEncoding, bases)
	if version != 1 || count == 0 || c.Err() != nil {
		return 0
	}
	return frames
}
