package user

import (
	"fmt"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
	"github.com/gobolt/gobolt/internal/table"
)

// readDynamicRelocs finds the pointers that the loader sets. Only addends
// change: no relocation moves, since lazy PLT entries find theirs by index.
func readDynamicRelocs(in *table.Input) error {
	for _, s := range in.File.DynamicRelocSections() {
		in.Claim(s)
		relocs, err := in.File.DynamicRelocs(s)
		if err != nil {
			return err
		}
		for i := range relocs {
			r := &relocs[i]
			if s.AddendsInPlace() && in.Arch.Reloc(r.Type()).Class == isa.UnknownReloc {
				return fmt.Errorf("section %q: the REL relocation at %s has the unknown type %d, so its addend cannot be read; link with -z rela", s.Name, r.At, r.Type())
			}
			if s.AddendsInPlace() && in.Arch.Reloc(r.Type()).Class != isa.NoAddress && r.Symbol() == 0 && in.File.SectionAt(r.At) == nil {
				return undescribedWord(s, r.At)
			}
			readDynamicReloc(in, in.File.SymbolsOf(s), r, s.AddendPlace(i, r))
		}
	}
	for _, s := range in.File.LoadedSections() {
		if s.Type != input.TypeRELR {
			continue
		}
		places, err := in.File.PackedRelocs(s)
		if err != nil {
			return err
		}
		for _, at := range places {
			in.Pin(at, reason.TextRelocation)
			word, ok := in.File.WordAt(at)
			if !ok {
				return undescribedWord(s, at)
			}
			if !in.IsInClaimedRange(at) {
				addDataPointer(in, at, addr.In(word), isa.Abs64)
			}
		}
	}
	return nil
}

func undescribedWord(relocs *input.Section, at addr.In) error {
	return fmt.Errorf("section %q relocates a pointer at %s, which no section header describes; use the file as the linker wrote it", relocs.Name, at)
}

func readDynamicReloc(in *table.Input, symbols *input.SymbolTable, r *input.Reloc, addendAt addr.In) {
	if r.Type() == 0 || in.IsInClaimedRange(r.At) {
		return
	}
	in.Pin(r.At, reason.TextRelocation)
	switch class := in.Arch.Reloc(r.Type()).Class; {
	case class == isa.LoadBase || class == isa.Resolver:
		target := addr.In(r.Addend)
		if addendAt != r.At {
			in.AddPointer(addendAt, target, isa.Abs64, refKindOfPointer(in, r.At))
		}
		if word, stored := in.File.WordAt(r.At); stored && addr.In(word) == target {
			addDataPointer(in, r.At, target, isa.Abs64)
		} else {
			pinIfUnknownHolder(in, r.At, target)
		}
	case r.Symbol() == 0 && class != isa.NoAddress:
		// Such as a signed pointer. Its addend may be an address.
		in.Pin(addr.In(r.Addend), reason.UnknownRelocationType)
	case r.Symbol() != 0 && symbols.InCode(r.Symbol()):
		value := symbols.All[r.Symbol()].Value
		in.Enter(value, program.ByPointer)
		pinIfUnknownHolder(in, r.At, value)
		if r.Addend != 0 || class == isa.UnknownReloc {
			in.Pin(value, reason.NamedByOffset)
			in.Pin(value+addr.In(r.Addend), reason.NamedByOffset)
		}
	}
}
