package kernel

import (
	"errors"
	"fmt"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
	"github.com/gobolt/gobolt/internal/table"
)

const (
	alternativesName  = "alternatives"
	siteLength        = "length"
	replacementLength = "replacement_length"
)

// alternatives lists the code that boot replaces, according to the processor's features.
func alternatives() *tableKind {
	layout := func(size int, numbers ...entryNumber) entryLayout {
		return entryLayout{size: size, numbers: numbers, check: checkAlternative,
			fields: []entryField{{"site", 0, isa.Rel32, namesSite}, {"replacement", 4, isa.Rel32, namesData}}}
	}
	feature, length, replaced := entryNumber{"feature", 8, 2}, entryNumber{siteLength, 10, 1}, entryNumber{replacementLength, 11, 1}
	return &tableKind{name: alternativesName, where: tablePlace{".altinstructions", "__alt_instructions", "__alt_instructions_end"},
		need: needAlternative, layouts: []entryLayout{
			layout(12, feature, length, replaced),
			layout(13, feature, length, replaced, entryNumber{"padding", 12, 1}),
			layout(14, feature, entryNumber{"flags", 10, 2}, entryNumber{siteLength, 12, 1}, entryNumber{replacementLength, 13, 1}),
		}}
}

// paravirtSites lists the indirect calls that boot replaces, according to the hypervisor.
func paravirtSites() *tableKind {
	return &tableKind{name: "paravirt sites", where: ended("parainstructions"), layouts: []entryLayout{{size: 16, check: checkSiteLength,
		fields: []entryField{{"site", 0, isa.Abs64, namesSite}}, numbers: []entryNumber{{"type", 8, 1}, {siteLength, 9, 1}}}},
		need: func(in *table.Input, e entry) error { return needRewritten(in, e, 0) }}
}

func siteRange(e entry) addr.Range {
	return addr.Range{Start: e.site(), End: e.site() + addr.In(e.number(siteLength))}
}

func replacementRange(e entry) addr.Range {
	return addr.Range{Start: e.address(1), End: e.address(1) + addr.In(e.number(replacementLength))}
}

func checkSiteLength(f *input.File, e entry) error {
	if !liesInCode(f, e.site(), e.number(siteLength)) {
		return errors.New("has a site that reaches past the code")
	}
	return nil
}

func checkAlternative(f *input.File, e entry) error {
	switch r := replacementRange(e); {
	case r.Size() > e.number(siteLength):
		return errors.New("has a replacement that is longer than its site")
	case r.Size() > 0 && f.BytesAt(r.Start, int(r.Size())) == nil:
		return errors.New("has a replacement outside the file")
	}
	return checkSiteLength(f, e)
}

func needAlternative(in *table.Input, e entry) error {
	var traits program.BundleTraits
	switch r := replacementRange(e); {
	case r.Size() == 0:
	case !liesInCode(in.File, r.Start, r.Size()):
		return errors.New("its replacement is not in a section of code")
	default:
		in.PinRange(r, reason.KernelPatched)
		if hasJump(in.Program, r) {
			traits = program.BundleLeaves
		}
	}
	return needRewritten(in, e, traits)
}

// needRewritten makes a site one bundle, padding included, as the kernel writes over all of it.
func needRewritten(in *table.Input, e entry, traits program.BundleTraits) error {
	r := siteRange(e)
	if r.Size() == 0 {
		return needBranch(in, e)
	}
	if frag := in.FragmentAt(r.Start); r.End < frag.End && !frag.Unexplained && !in.Lifter.IsInstruction(r.End) {
		return fmt.Errorf("its site ends at %s, inside an instruction", in.Describe(r.End))
	}
	if hasJump(in.Program, r) {
		traits |= program.BundleLeaves
	}
	in.AddBundle(program.Bundle{Range: r, Traits: traits | program.BundleRewritten})
	return nil
}

// Stretches returns code that has no symbol but is known to start and end at instructions.
func (k *Kernel) Stretches() []addr.Range {
	var ranges []addr.Range
	for _, t := range k.entryTables {
		if t.name != alternativesName {
			continue
		}
		for _, e := range t.entries {
			if r := replacementRange(e); r.Size() > 0 {
				ranges = append(ranges, r)
			}
		}
	}
	return ranges
}
