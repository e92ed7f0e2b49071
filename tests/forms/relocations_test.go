package forms

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

func TestStaticRelocationsAgreeWithTheBytes(t *testing.T) {
	t.Parallel()
	check := func(t *testing.T, program harness.Program) {
		// Linkers leave some stale ones, which the output may inherit.
		_, stale := judgeRelocations(t, harness.ReadELF(t, program.Main()))
		for round := 1; round <= 2; round++ {
			program = gobolt.Shuffled(t, program, round)
			file := harness.ReadELF(t, program.Main())
			right, wrong := judgeRelocations(t, file)
			if len(wrong) > len(stale) {
				t.Errorf("rewrite %d has %d wrong relocations and the input %d: %q", round, len(wrong), len(stale), wrong[:min(len(wrong), 5)])
			}
			main := file.Symbol(t, "main")
			code := file.Sections[main.Section]
			if !slices.ContainsFunc(right, func(place uint64) bool { return place-code.Addr < code.Size }) {
				t.Errorf("rewrite %d has no relocations for its moved code", round)
			}
		}
	}
	harness.ForVariants(t, "broad.c", "gcc -O2 bfd|gold|lld pie|nopie", check)
	harness.ForVariants(t, "exceptions.cc", "clang -O2 bfd|lld pie|static", check)
}

// Without those of its code, a file's relocations do not show all that names a function.
func TestRelocationsOfDataAloneAreNotTrusted(t *testing.T) {
	t.Parallel()
	harness.ForVariants(t, "broad.c", "gcc -O2 bfd nopie", func(t *testing.T, program harness.Program) {
		want := program.Output(t)
		program = program.Derive(t, func(in, out string) { harness.Must(t, "objcopy", "--remove-relocations=.text", in, out) })
		moved := gobolt.Shuffled(t, program, 1)
		moved.Expect(t, want, "after a shuffle")
		if harness.ReadELF(t, moved.Main()).Symbol(t, "main").Value == harness.ReadELF(t, program.Main()).Symbol(t, "main").Value {
			t.Error("main has not moved")
		}
	})
}

// judgeRelocations computes each static relocation whose value needs no GOT,
// PLT or TLS layout. It returns the places that hold it, and describes the rest.
func judgeRelocations(t *testing.T, file harness.ELF) (right []uint64, wrong []string) {
	t.Helper()
	loaderFills := map[uint64]uint64{}
	for _, section := range file.Sections {
		if section.Type == elf.SHT_RELA && section.Flags&elf.SHF_ALLOC != 0 {
			for _, r := range harness.ReadRelocations(t, section) {
				if elf.R_X86_64(elf.R_TYPE64(r.Info)) == elf.R_X86_64_RELATIVE {
					loaderFills[r.Off] = uint64(r.Addend)
				}
			}
		}
	}
	for _, section := range file.Sections {
		if section.Type != elf.SHT_RELA || section.Flags&elf.SHF_ALLOC != 0 {
			continue
		}
		target := file.Sections[section.Info]
		if target.Flags&elf.SHF_ALLOC == 0 {
			continue
		}
		for _, r := range harness.ReadRelocations(t, section) {
			index, kind := elf.R_SYM64(r.Info), elf.R_X86_64(elf.R_TYPE64(r.Info))
			if index == 0 {
				continue
			}
			symbol := file.Symtab[index-1]
			if symbol.Section == elf.SHN_UNDEF || elf.ST_TYPE(symbol.Info) == elf.STT_GNU_IFUNC {
				continue
			}
			want, size := symbol.Value+uint64(r.Addend), uint64(4)
			switch kind {
			case elf.R_X86_64_64:
				size = 8
			case elf.R_X86_64_PC32, elf.R_X86_64_PLT32:
				want -= r.Off
			case elf.R_X86_64_32, elf.R_X86_64_32S:
			default:
				continue
			}
			holds := func() bool {
				if value, filled := loaderFills[r.Off]; filled {
					return value == want
				}
				return slices.Equal(file.At(t, r.Off, size), binary.LittleEndian.AppendUint64(nil, want)[:size])
			}
			if r.Off >= target.Addr && r.Off+size <= target.Addr+target.Size && holds() {
				right = append(right, r.Off)
			} else {
				wrong = append(wrong, fmt.Sprintf("%s: %v at %#x to %s%+d", section.Name, kind, r.Off, symbol.Name, r.Addend))
			}
		}
	}
	return right, wrong
}
