package emit

import (
	"slices"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/elf/output"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
)

// claimsText reports whether tools will look for the moved code in the section .text.
func claimsText(p *program.Plan, img *output.Image) bool {
	if p.MovesTogether {
		return !p.SomeStay(p.Moves)
	}
	return (!p.ReusesText || p.HotApart) && !refillsText(p) && img.HasLines && img.File.Section(".text") != nil
}

// claimText makes the sections of moved code, which were the last to be loaded, into one
// that is called .text. Valgrind finds lines only in the section of that name.
func claimText(img *output.Image, arch isa.Arch, moved []*output.Section) {
	text := moved[0]
	for _, s := range moved[1:] {
		gap := make([]byte, s.Addr-text.Range().End)
		arch.FillTraps(gap)
		text.Data = slices.Concat(text.Data, gap, s.Data)
		text.Size = uint64(len(text.Data))
		segment := img.Added[len(img.Added)-1]
		isMerged := func(other *output.Section) bool { return other == s }
		img.Sections, segment.Sections = slices.DeleteFunc(img.Sections, isMerged), slices.DeleteFunc(segment.Sections, isMerged)
	}
	old := img.Of(img.File.Section(".text"))
	old.Name, text.Name = img.FreshName(input.OldTextSection), ".text"
	if relocs := img.Of(old.Input.Relocs); relocs != nil {
		relocs.Name = ".rela" + old.Name
	}
}

// refillsText reports whether moved code goes into a .text that an earlier rewrite claimed.
func refillsText(p *program.Plan) bool {
	return p.Refills && slices.Contains(p.File.AddedSections(), p.File.Section(".text"))
}
