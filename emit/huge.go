package emit

import (
	"debug/elf"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/output"
)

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
	pl.HugePages = addr.OutRange{Start: code.Start, End: addr.AlignUp(hotEnd, pl.p.HugePage)}
	if code.End >= pl.HugePages.End {
		return
	}
	// The system's pages may be smaller than the file's, which would leave a gap too.
	traps := make([]byte, addr.AlignUp(code.End, pl.p.Arch.PageSize())-code.End)
	pl.p.Arch.FillTraps(traps)
	img.Extend(traps)
	if rest := uint64(pl.HugePages.End - code.End); rest > 0 {
		// Some loaders refuse zero-filled memory that is not writable, and Valgrind a segment with no bytes in the file.
		const stored = 8
		img.Load(&output.Section{Name: ".data.gobolt", Type: elf.SHT_PROGBITS, Flags: elf.SHF_WRITE, Align: 1, Data: make([]byte, stored)})
		img.Load(&output.Section{Name: ".bss.gobolt", Type: elf.SHT_NOBITS, Flags: elf.SHF_WRITE, Align: 1, Size: rest - stored})
	}
}
