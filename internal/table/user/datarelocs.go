package user

import (
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
	"github.com/gobolt/gobolt/internal/table"
)

// readDataRelocs finds what the static relocations of data say about code.
// Ordinary data holds pointers, which are rewritten. What any other section
// means by an address is unknown: it may come with a length, or name an
// instruction to patch. So that code is pinned.
func readDataRelocs(in *table.Input) error {
	if in.NoRelocs {
		searchDataForPointers(in)
		return nil
	}
	var loaded []*input.Section
	for _, s := range in.File.Sections {
		if s.Relocs == nil || !s.Loaded() || s.IsCode() || in.IsClaimed(s) {
			continue
		}
		relocs := in.Relocs(s)
		loaded = append(loaded, s)
		ordinary := isOrdinaryData(s)
		for i := range relocs {
			readDataReloc(in, s, &relocs[i], ordinary)
		}
	}
	in.Lifter.FindOffsets(loaded)
	return nil
}

func readDataReloc(in *table.Input, s *input.Section, r *input.Reloc, ordinary bool) {
	symbol, inCode := &in.File.Symbols.All[r.Symbol()], in.File.Symbols.InCode(r.Symbol())
	kind, target := in.Arch.Reloc(r.Type()), symbol.Value+addr.In(r.Addend)
	switch {
	case kind.Class == isa.NoAddress || kind.Class == isa.GOTSlot:
	case inCode && !ordinary:
		pinNamed(in, target, unknownSection(s))
		in.PinSuspect(r, target, unknownSection(s))
	case inCode && kind.Class != isa.Direct:
		in.PinSuspect(r, target, reason.UnknownRelocationType)
	case kind.Class == isa.Direct && !kind.Field.Relative() && symbol.IsDefined():
		if why, suspect := in.Suspect(r, target); suspect {
			in.PinSuspect(r, target, why)
		}
		// Other bytes mean that the loader fills the field, or that it names a PLT entry.
		if field := in.File.BytesAt(r.At, kind.Field.Size()); field != nil && addr.In(kind.Field.Get(field)) == target {
			in.AddPointer(r.At, target, kind.Field, program.ByPointer)
		}
	}
}

// addDataPointer records a pointer that was found by other means than a static relocation.
func addDataPointer(in *table.Input, at, target addr.In, field isa.Field) {
	in.AddPointer(at, target, field, refKindOfPointer(in, at))
	pinIfUnknownHolder(in, at, target)
}

func pinIfUnknownHolder(in *table.Input, at, target addr.In) {
	if in.FragmentAt(target) == nil {
		return
	}
	if s := in.File.SectionAt(at); s != nil && !isOrdinaryData(s) && !in.IsClaimed(s) {
		pinNamed(in, target, unknownSection(s))
	}
}

// pinNamed pins the code that starts at a, and that which ends there.
func pinNamed(in *table.Input, a addr.In, why reason.Reason) {
	in.Pin(a, why)
	if before := in.FragmentAt(a - 1); before != nil && before.End == a {
		before.Restrict(program.Pinned, why)
	}
}

func unknownSection(s *input.Section) reason.Reason {
	return reason.NamedBySection(s.Name)
}

// isOrdinaryData tells the sections in which compilers, linkers and the C library put plain variables.
func isOrdinaryData(s *input.Section) bool {
	prefixes := []string{".data", ".rodata", ".ldata", ".lrodata", ".tdata", ".got", ".init_array", ".fini_array", ".preinit_array",
		".ctors", ".dtors", ".tm_clone_table", "__libc_"}
	return s.Loaded() && slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s.LinkedName(), prefix) })
}
