package user

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/table"
)

// unloadedSections are those for tools only that no other table takes care of. The program
// cannot depend on them, so they pin nothing. One that describes code is dropped, as
// what it means by an address is unknown: it may come with a length, or with offsets.
type unloadedSections struct{ stale []*input.Section }

func (t *unloadedSections) Read(in *table.Input) error {
	for _, s := range in.File.Sections {
		if s.Loaded() || len(s.Data) == 0 || s.IsStaticRelocs() || in.IsClaimed(s) {
			continue
		}
		relocs, err := in.File.StaticRelocs(s)
		in.Claim(s)
		// Relocations that outlived their symbols no longer say what they name.
		if err != nil || isKnownToDescribeCode(in.File, s) || relocatesCode(in.File, relocs) || relocs == nil && listsFunctions(in, s) {
			t.stale = append(t.stale, s)
		}
	}
	return nil
}

func (t *unloadedSections) Write(out *table.Output) error {
	if len(out.Map.Fragments) == 0 {
		return nil
	}
	warned := map[string]bool{}
	for _, s := range t.stale {
		out.Drop(s)
		if !warned[s.Name] {
			warned[s.Name] = true
			out.Warn(fmt.Sprintf("dropped the section %q, which describes the old layout of the code", s.Name))
		}
	}
	return nil
}

// isKnownToDescribeCode tells such a section by its header, since it may have no relocations.
func isKnownToDescribeCode(f *input.File, s *input.Section) bool {
	const jumpTableSizes, callGraph elf.SectionType = 0x6fff4c0d, 0x6fff4c0f // LLVM's
	if linked := f.SectionByIndex(s.Link); s.Flags&elf.SHF_LINK_ORDER != 0 && linked != nil && linked.IsCode() {
		return true
	}
	switch s.Name {
	case ".pseudo_probe", ".stab", ".stabstr", ".note.bolt_bat", ".callgraph":
		return true
	}
	return strings.HasPrefix(s.Name, ".gnu.build.attributes") || s.Type == jumpTableSizes || s.Type == callGraph
}

func relocatesCode(f *input.File, relocs []input.Reloc) bool {
	for i := range relocs {
		if relocs[i].Type() != 0 && f.Symbols.InCode(relocs[i].Symbol()) {
			return true
		}
	}
	return false
}

// listsFunctions reports whether a section holds the addresses of more functions than it could by chance.
func listsFunctions(in *table.Input, s *input.Section) bool {
	const largestEntry = 32
	if s.Type != elf.SHT_PROGBITS && s.Type != elf.SHT_NOTE || s.Size() > largestEntry*uint64(len(in.Fragments)) {
		return false
	}
	named := map[addr.In]bool{}
	for rest := s.Data; len(rest) >= 8; rest = rest[1:] {
		word := addr.In(binary.LittleEndian.Uint64(rest))
		if frag := in.FragmentAt(word); frag != nil && frag.Start == word {
			named[word] = true
		}
	}
	return len(named) > 1 && uint64(len(named))*largestEntry >= s.Size()
}
