package emit

import (
	"debug/elf"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/output"
)

// perf works with offsets in the file, and takes short cuts in turning addresses into them and
// back. Gaps before added code keep those right. A gap is a hole, which takes no room on most
// file systems, but a huge one is still not worth it.

func isSmallGap(from, to addr.Offset) bool {
	const alwaysSmall, shareOfFile = 256 << 10, 4
	return from <= to && to-from <= max(alwaysSmall, from/shareOfFile)
}

// behindZeroedData skips the offsets that .bss would have if it were in the file,
// as perf would give the samples of code there to variables.
func behindZeroedData(img *output.Image, room HeaderRoom, end addr.Offset) addr.Offset {
	behind := end
	for _, h := range img.Headers {
		if h.Type == elf.PT_LOAD && h.MemSize > h.FileSize {
			behind = max(behind, h.Offset+addr.Offset(room.lowered)+addr.Offset(h.MemSize))
		}
	}
	if isSmallGap(end, behind) {
		return behind
	}
	return end
}

// inStepWithOldCode returns an offset from start on that is as far from the segment's address as the
// old code's is from its own, if it can. To find source lines, perf takes that of .text for all code.
func inStepWithOldCode(img *output.Image, room HeaderRoom, segment *output.Segment, start addr.Offset) addr.Offset {
	i := slices.IndexFunc(img.Headers, func(h output.Header) bool { return h.Type == elf.PT_LOAD && h.Flags&elf.PF_X != 0 })
	// A file that is rewritten again and again would grow with its addresses.
	isRewrite := len(img.File.AddedSegments()) > 0
	if i < 0 || isRewrite || len(img.Holes) > 0 || !img.HasLines || segment.Flags&elf.PF_X == 0 {
		return start
	}
	old := img.Headers[i]
	inStep := old.Offset + addr.Offset(room.lowered) + addr.Offset(segment.Start-old.Addr.Unmoved())
	if isSmallGap(start, inStep) && uint64(inStep-start)%segment.Align == 0 {
		return inStep
	}
	return start
}
