package user

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
	"github.com/gobolt/gobolt/internal/table"
)

const patchableSection = "__patchable_function_entries"

// PatchableEntries is the list that -fpatchable-function-entry makes. Each
// entry names a run of nops, which starts at a function's entry, behind its
// landing mark, or before the function. Those before it become its prefix.
type PatchableEntries struct {
	sections []*input.Section
	entries  []program.Pointer
	// Prefixes are the nops that lie before functions, which must become fragments.
	Prefixes []addr.Range
}

// ReadPatchableEntries finds the entries, which are needed before there is a program.
func ReadPatchableEntries(f *input.File, arch isa.Arch) (*PatchableEntries, error) {
	t := &PatchableEntries{}
	for _, s := range f.LoadedSections() {
		if s.Name != patchableSection || s.Relocs == nil {
			continue
		}
		relocs, err := f.StaticRelocs(s)
		if err != nil {
			return nil, err
		}
		t.sections = append(t.sections, s)
		for _, r := range relocs {
			if kind := arch.Reloc(r.Type()); kind.Class == isa.Direct && f.Symbols.InCode(r.Symbol()) {
				target := f.Symbols.All[r.Symbol()].Value + addr.In(r.Addend)
				t.entries = append(t.entries, program.Pointer{At: r.At, Target: target, Field: kind.Field})
			}
		}
	}
	if len(t.entries) > 0 {
		t.findPrefixes(f, arch)
	}
	return t, nil
}

func (t *PatchableEntries) findPrefixes(f *input.File, arch isa.Arch) {
	var starts []addr.In
	for i := range f.Symbols.All {
		if s := &f.Symbols.All[i]; s.IsFunc() && f.Symbols.InCode(input.SymbolIndex(i)) {
			starts = append(starts, s.Value)
		}
	}
	slices.Sort(starts)
	for _, e := range t.entries {
		s := f.SectionAt(e.Target)
		next, isStart := slices.BinarySearch(starts, e.Target)
		if isStart || next == len(starts) || s == nil || !s.Contains(starts[next]) {
			continue
		}
		if r := (addr.Range{Start: e.Target, End: starts[next]}); nopsIn(arch, s, r) == r {
			t.Prefixes = append(t.Prefixes, r)
		}
	}
}

// nopsIn returns the nops that r starts with.
func nopsIn(arch isa.Arch, s *input.Section, r addr.Range) addr.Range {
	const maxBytes = 1 << 18 // compilers allow 65535 nops
	var inst isa.Inst
	at := r.Start
	for ; at < r.End && at-r.Start < maxBytes; at += addr.In(inst.Len) {
		arch.Decode(s.From(at)[:r.End-at], at, &inst)
		if inst.Flow != isa.Nop {
			break
		}
	}
	return addr.Range{Start: r.Start, End: at}
}

// Read implements table.Table.
func (t *PatchableEntries) Read(in *table.Input) error {
	for _, s := range t.sections {
		in.Claim(s)
	}
	for _, r := range t.Prefixes {
		if frag := in.FragmentAt(r.Start); frag != nil && frag.Range == r && in.After(frag) != nil {
			frag.IsPrefix, frag.Falls = true, false
		}
	}
	for _, e := range t.entries {
		frag := in.FragmentAt(e.Target)
		if frag == nil || e.Target >= frag.End || e.Field != isa.Abs64 {
			in.Pin(e.Target, unknownSection(t.sections[0]))
			continue
		}
		// Any other value is left to the loader, whose relocation is rewritten.
		if word, _ := in.File.WordAt(e.At); addr.In(word) == e.Target {
			in.AddPointer(e.At, e.Target, e.Field, program.AsSite)
		}
		keepNops(in, frag, e.Target)
	}
	return nil
}

// keepNops sees to it that nothing comes before or between the nops of a function that an entry names.
func keepNops(in *table.Input, frag *program.InputFragment, at addr.In) {
	if frag.IsPrefix {
		frag = in.After(frag)
		at = frag.Start
	}
	var first isa.Inst
	in.Arch.Decode(frag.Bytes(at), at, &first)
	if first.Flow == isa.LandingMark {
		at += addr.In(first.Len)
	}
	// Nops that a jump leads to are not among them.
	if nops := nopsIn(in.Arch, frag.Section, addr.Range{Start: at, End: min(frag.End, frag.FirstTarget)}); nops.Size() > 0 {
		in.AddBundle(program.Bundle{Range: nops, Traits: program.BundleFirst})
	} else if at != frag.Start && at >= frag.FirstTarget {
		in.Pin(frag.Start, reason.PatchableInner)
	}
}

// Write implements table.Table. The entries are pointers, which are already rewritten.
func (*PatchableEntries) Write(*table.Output) error { return nil }

// refKindOfPointer tells how a pointer that the loader stores at a place names its target.
func refKindOfPointer(in *table.Input, at addr.In) program.RefKind {
	if s := in.File.SectionAt(at); s != nil && s.Name == patchableSection && in.IsClaimed(s) {
		return program.AsSite
	}
	return program.ByPointer
}
