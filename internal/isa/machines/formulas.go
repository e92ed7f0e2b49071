package machines

import (
	"debug/elf"
	"slices"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
)

// Formula is what a relocation in an unwind table does with the symbol's value plus the addend.
type Formula uint8

// The formulas.
const (
	UnknownFormula Formula = iota
	Stores
	StoresDistance // from the field
	Adds           // to the field
	Subtracts      // from the field
	// Adjusts marks one that changes no address, only a short distance in code that a linker may relax.
	Adjusts
)

// FormulaOf returns the formula of a relocation type, and the size of its field.
func FormulaOf(f *input.File, t input.RelocType) (Formula, int) {
	if size, known := AddressSize(f, t); known {
		return Stores, size
	}
	k, n := typesOf(f.Machine), int(t)
	switch {
	case n == 0 || slices.Contains(k.adjusting, n):
		return Adjusts, 0
	case n == k.distance32:
		return StoresDistance, 4
	case n == k.distance64:
		return StoresDistance, 8
	case n == k.add32:
		return Adds, 4
	case n == k.sub32:
		return Subtracts, 4
	}
	return UnknownFormula, 0
}

// relocTypes has 0 for a type that a machine lacks.
type relocTypes struct {
	loadBase, distance32, distance64, add32, sub32 int
	adjusting                                      []int
}

func typesOf(m elf.Machine) relocTypes {
	usual := func(loadBase, distance32, distance64 int) relocTypes {
		return relocTypes{loadBase: loadBase, distance32: distance32, distance64: distance64}
	}
	switch m {
	case elf.EM_X86_64:
		return usual(int(elf.R_X86_64_RELATIVE), int(elf.R_X86_64_PC32), int(elf.R_X86_64_PC64))
	case elf.EM_386:
		return usual(int(elf.R_386_RELATIVE), int(elf.R_386_PC32), 0)
	case elf.EM_AARCH64:
		return usual(int(elf.R_AARCH64_RELATIVE), int(elf.R_AARCH64_PREL32), int(elf.R_AARCH64_PREL64))
	case elf.EM_ARM:
		return usual(int(elf.R_ARM_RELATIVE), int(elf.R_ARM_REL32), 0)
	case elf.EM_PPC:
		return usual(int(elf.R_PPC_RELATIVE), int(elf.R_PPC_REL32), 0)
	case elf.EM_PPC64:
		return usual(int(elf.R_PPC64_RELATIVE), int(elf.R_PPC64_REL32), int(elf.R_PPC64_REL64))
	case elf.EM_S390:
		return usual(int(elf.R_390_RELATIVE), int(elf.R_390_PC32), int(elf.R_390_PC64))
	case elf.EM_MIPS:
		return usual(0, int(elf.R_MIPS_PC32), 0)
	case elf.EM_SPARC, elf.EM_SPARC32PLUS, elf.EM_SPARCV9:
		return usual(int(elf.R_SPARC_RELATIVE), int(elf.R_SPARC_DISP32), int(elf.R_SPARC_DISP64))
	case elf.EM_RISCV:
		const setULEB, subULEB = 60, 61 // debug/elf lacks them
		return relocTypes{int(elf.R_RISCV_RELATIVE), int(elf.R_RISCV_32_PCREL), 0, int(elf.R_RISCV_ADD32), int(elf.R_RISCV_SUB32), []int{
			int(elf.R_RISCV_SET6), int(elf.R_RISCV_SUB6), int(elf.R_RISCV_SET8), int(elf.R_RISCV_SUB8),
			int(elf.R_RISCV_SET16), int(elf.R_RISCV_SUB16), setULEB, subULEB}}
	case elf.EM_LOONGARCH:
		return relocTypes{int(elf.R_LARCH_RELATIVE), int(elf.R_LARCH_32_PCREL), int(elf.R_LARCH_64_PCREL), int(elf.R_LARCH_ADD32), int(elf.R_LARCH_SUB32), []int{
			int(elf.R_LARCH_ADD6), int(elf.R_LARCH_SUB6), int(elf.R_LARCH_ADD8), int(elf.R_LARCH_SUB8), int(elf.R_LARCH_ADD16), int(elf.R_LARCH_SUB16)}}
	}
	return relocTypes{}
}

// ForRelocs is For where only Reloc will be called, and takes any machine.
func ForRelocs(f *input.File) isa.Arch {
	if arch, err := For(f); err == nil {
		return arch
	}
	return foreign{file: f}
}

// foreign knows the relocations that fill a pointer, and nothing else.
type foreign struct {
	isa.Arch
	file *input.File
}

func (m foreign) Reloc(t input.RelocType) isa.RelocKind {
	if _, known := AddressSize(m.file, t); known {
		return isa.RelocKind{Class: isa.Direct}
	}
	if t != 0 && int(t) == typesOf(m.file.Machine).loadBase {
		return isa.RelocKind{Class: isa.LoadBase}
	}
	return isa.RelocKind{}
}
