package input

import (
	"bytes"
	"cmp"
	"debug/elf"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
)

// Extent is bytes of the file, with their place in it.
type Extent struct {
	Offset addr.Offset
	Data   []byte
}

// End is the offset behind the last byte.
func (e Extent) End() addr.Offset { return e.Offset + addr.Offset(len(e.Data)) }

// Extras returns the bytes that neither a header, a section nor a loadable segment accounts
// for: those among the others that are not padding, in order, and those appended to them.
func (f *File) Extras() (gaps []Extent, appended Extent) {
	type span struct{ offset, size uint64 }
	h := &f.Header
	known := []span{{0, uint64(h.Ehsize)}, {h.Phoff, uint64(len(f.Segments)) * uint64(h.Phentsize)}, {h.Shoff, uint64(len(f.Sections)) * uint64(h.Shentsize)}}
	for _, s := range f.Segments {
		if s.Type == elf.PT_LOAD {
			known = append(known, span{uint64(s.Offset), s.FileSize})
		}
	}
	for _, s := range f.Sections {
		known = append(known, span{uint64(s.Offset), uint64(len(s.Data))})
	}
	slices.SortFunc(known, func(a, b span) int { return cmp.Compare(a.offset, b.offset) })
	var end uint64
	for _, s := range known {
		if s.size == 0 {
			continue
		}
		if s.offset > end {
			if gap := f.Data[end:s.offset]; !isPadding(gap) {
				gaps = append(gaps, Extent{addr.Offset(end), gap})
			}
		}
		end = max(end, s.offset+s.size)
	}
	end = min(end, uint64(len(f.Data)))
	return gaps, Extent{addr.Offset(end), f.Data[end:]}
}

// isPadding tells the zeros, or the traps of x86 or AArch64, with which linkers fill a page.
func isPadding(data []byte) bool {
	return !slices.ContainsFunc(bytes.Trim(data, "\x00"), func(b byte) bool { return b != 0xcc && b != 0xd4 })
}
