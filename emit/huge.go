package emit

import (
	"debug/elf"
	"io"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/output"
)

// Linux can map a file's code with huge pages of the page cache, which takes no copy and is shared between
// processes. For that, a whole huge page must lie in one segment, aligned both in memory and in the file.

// leastFileInHugePages is the size of the smallest input for which a gap of one huge page is little.
const leastFileInHugePages = 10

// startHugePages aligns the segment that the fragments are about to be loaded into, if they are to lie on huge pages.
func (pl *Placement) startHugePages(img *output.Image, fragments []*codeFragment) {
	pl.AlignedInFile = pl.paysToAlignInFile(fragments)
	if pl.AlignedInFile {
		img.SkipTo(pl.p.FileHugePage)
	}
	if pl.p.HugePage != 0 {
		img.SkipTo(pl.p.HugePage)
	}
}

func (pl *Placement) paysToAlignInFile(fragments []*codeFragment) bool {
	var hot, all uint64
	for _, u := range fragments {
		all += u.Size()
		if !u.Cold {
			hot += u.Size()
		}
	}
	page := pl.p.FileHugePage
	switch {
	case page == 0 || hot == 0 || uint64(len(pl.p.File.Data)) < leastFileInHugePages*page:
		return false
	case pl.p.HugePage != 0:
		return true
	}
	// Unasked, nothing is loaded only to fill a page, and no gap may put a branch out of reach.
	return pl.p.MayPad && hot >= page/2 && all >= page
}

// finishHugePages completes the segment that was last loaded, which holds the fragments.
func (pl *Placement) finishHugePages(img *output.Image, fragments []*codeFragment) {
	if pl.AlignedInFile {
		code := img.Added[len(img.Added)-1]
		code.Align = max(code.Align, pl.p.FileHugePage)
		code.Huge = true
	}
	if pl.p.HugePage != 0 {
		pl.reserveHugePages(img, fragments)
	}
}

// reserveHugePages sees to it that the file owns all of the huge pages that hold hot
// code, since the kernel lets other mappings into the gaps between a program's segments.
// The fragments are those in the sections that were last loaded.
func (pl *Placement) reserveHugePages(img *output.Image, fragments []*codeFragment) {
	var hotEnd addr.Out
	for _, u := range fragments {
		if !u.Cold {
			hotEnd = max(hotEnd, u.End)
		}
	}
	if hotEnd == 0 {
		return
	}
	code := img.Added[len(img.Added)-1]
	pl.HotCode = addr.OutRange{Start: code.Start, End: hotEnd}
	pl.HugePages = addr.OutRange{Start: code.Start, End: addr.AlignUp(hotEnd, pl.p.HugePage)}
	if code.End >= pl.HugePages.End {
		return
	}
	// The system's pages may be smaller than the file's, which would leave a gap too.
	end := addr.AlignUp(code.End, pl.p.Arch.PageSize())
	if pl.AlignedInFile {
		end = pl.HugePages.End
	}
	traps := make([]byte, end-code.End)
	pl.p.Arch.FillTraps(traps)
	img.Extend(traps)
	if rest := uint64(pl.HugePages.End - code.End); rest > 0 {
		// Some loaders refuse zero-filled memory that is not writable, and Valgrind a segment with no bytes in the file.
		const stored = 8
		img.Load(&output.Section{Name: ".data.gobolt", Type: elf.SHT_PROGBITS, Flags: elf.SHF_WRITE, Align: 1, Data: make([]byte, stored)})
		img.Load(&output.Section{Name: ".bss.gobolt", Type: elf.SHT_NOBITS, Flags: elf.SHF_WRITE, Align: 1, Size: rest - stored})
	}
}

// writeHugePages writes a segment one whole huge page at a time. Only then does the page cache hold it in such pages.
func writeHugePages(segment *output.Segment, out io.WriterAt) error {
	buffer := make([]byte, segment.Align)
	for done := uint64(0); done < segment.FileSize(); done += segment.Align {
		page, start := buffer[:min(segment.Align, segment.FileSize()-done)], segment.Start+addr.Out(done)
		clear(page)
		for _, s := range segment.Sections {
			if from := max(s.Addr, start); from < s.Range().End && uint64(from-start) < uint64(len(page)) {
				copy(page[from-start:], s.Data[from-s.Addr:])
			}
		}
		if _, err := out.WriteAt(page, int64(segment.Offset())+int64(done)); err != nil {
			return err
		}
	}
	return nil
}
