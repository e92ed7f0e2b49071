package emit

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/output"
)

// A file with holes is packed: the input's segments move up, and the added code goes before the
// data. Behind the data, it would have the offsets that perf gives to the variables in .bss.
// Other files get a gap for that reason, but Go's .bss alone may have 32 MiB.

// packing says where the input's own segments lie in the output, before the image grows downwards.
type packing struct {
	// stretches are what is copied from the draft, in order. The first starts the file.
	stretches []stretch
	// code is where there is room for the added segments of code, or 0 if they follow all stretches.
	code addr.Offset
}

// stretch is bytes of the draft, and their place in the output.
type stretch struct {
	from, to, size addr.Offset
	// hasZeroedData says that .bss follows it in memory.
	hasZeroedData bool
}

// pack splits the input's segments at the holes, and gives them and their sections new offsets.
func pack(img *output.Image, room HeaderRoom) packing {
	if len(img.Holes) == 0 {
		trimSegments(img)
		return packing{stretches: []stretch{{size: img.OriginalEnd}}}
	}
	img.SplitSegments()
	p := packing{stretches: neededStretches(img, min(room.extras.movableFrom(), img.OriginalEnd))}
	step, end := addr.Offset(img.SegmentAlign()), addr.Offset(0)
	for i := range p.stretches {
		s := &p.stretches[i]
		if s.hasZeroedData && i > 0 && p.code == 0 {
			p.code = end
			end = behindAddedCode(img, end+addr.Offset(room.lowered)) - addr.Offset(room.lowered)
		}
		s.to = end + (s.from-end)%step
		end = s.to + s.size
	}
	for _, s := range img.Sections {
		if s.Loaded() && !slices.Contains(room.shifted, s) {
			s.Offset = p.newOffset(s.Offset)
		}
	}
	for i := range img.Headers {
		img.Headers[i].Offset = p.newOffset(img.Headers[i].Offset)
	}
	img.OriginalEnd = end
	return p
}

// newOffset maps an offset of the input. One that no stretch holds goes to the end of the one before.
func (p packing) newOffset(old addr.Offset) addr.Offset {
	s := p.stretches[sort.Search(len(p.stretches), func(i int) bool { return p.stretches[i].from > old })-1]
	return s.to + min(old-s.from, s.size)
}

// neededStretches returns the draft up to an offset, and then what the program headers need of it.
func neededStretches(img *output.Image, fixed addr.Offset) []stretch {
	var needed []stretch
	for _, h := range img.Headers {
		isAdded := h.Section != nil || h.Offset >= img.OriginalEnd
		if isAdded || h.MemSize == 0 || h.FileSize == 0 && h.Type != elf.PT_LOAD {
			continue
		}
		hasZeroedData := h.Type == elf.PT_LOAD && h.MemSize > h.FileSize && !img.InHole(h.Addr+addr.In(h.MemSize)-1)
		needed = append(needed, stretch{from: h.Offset, size: addr.Offset(h.FileSize), hasZeroedData: hasZeroedData})
	}
	slices.SortFunc(needed, func(a, b stretch) int { return cmp.Compare(a.from, b.from) })
	stretches := []stretch{{size: fixed}}
	for _, next := range needed {
		last := &stretches[len(stretches)-1]
		// Segments that only touch can part.
		if next.from > 0 && next.from >= last.from+last.size {
			stretches = append(stretches, next)
			continue
		}
		last.size = max(last.size, next.from+next.size-last.from)
		last.hasZeroedData = last.hasZeroedData || next.hasZeroedData
	}
	return stretches
}

// behindAddedCode returns where the added segments of code end, if they lie from an offset on.
func behindAddedCode(img *output.Image, end addr.Offset) addr.Offset {
	for _, segment := range img.Added {
		if segment.Flags&elf.PF_X != 0 {
			end = firstOffsetFor(segment, end) + addr.Offset(segment.FileSize())
		}
	}
	return end
}
