package emit

import (
	"slices"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/elf/output"
	"github.com/gobolt/gobolt/internal/program"
)

// claimsText reports whether tools will look for the moved code in the section .text.
func claimsText(p *program.Plan, img *output.Image) bool {
	if p.MovesTogether {
		return !p.SomeStay(p.Moves)
	}
	return (!p.ReusesText || p.HotApart) && !refillsText(p) && img.HasLines && img.File.Section(".text") != nil
}

// vacateTextName renames the old code. Valgrind finds lines only in the section that is called .text.
func vacateTextName(img *output.Image) {
	old := img.Of(img.File.Section(".text"))
	old.Name = img.FreshName(input.OldTextSection)
	if relocs := img.Of(old.Input.Relocs); relocs != nil {
		relocs.Name = ".rela" + old.Name
	}
}

// refillsText reports whether moved code goes into a .text that an earlier rewrite claimed.
func refillsText(p *program.Plan) bool {
	return p.Refills && slices.Contains(p.File.AddedSections(), p.File.Section(".text"))
}
