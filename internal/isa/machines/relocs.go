package machines

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
)

// Name is what messages call the machine of f.
func Name(f *input.File) string {
	switch f.Machine {
	case elf.EM_X86_64:
		return "x86-64"
	case elf.EM_AARCH64:
		return "AArch64"
	}
	return strings.TrimPrefix(f.Machine.String(), "EM_")
}

// AddressSize returns the size of the field that a type of relocation fills
// with the symbol's value plus the addend. No other type is known.
func AddressSize(f *input.File, t input.RelocType) (size int, known bool) {
	switch short, long := addressRelocs(f.Machine); {
	case slices.Contains(short, int(t)):
		return 4, true
	case slices.Contains(long, int(t)):
		return 8, true
	}
	return 0, false
}

func addressRelocs(m elf.Machine) (short, long []int) {
	switch m {
	case elf.EM_X86_64:
		return []int{int(elf.R_X86_64_32), int(elf.R_X86_64_32S)}, []int{int(elf.R_X86_64_64)}
	case elf.EM_386:
		return []int{int(elf.R_386_32)}, nil
	case elf.EM_AARCH64:
		return []int{int(elf.R_AARCH64_ABS32), int(elf.R_AARCH64_P32_ABS32)}, []int{int(elf.R_AARCH64_ABS64)}
	case elf.EM_ARM:
		return []int{int(elf.R_ARM_ABS32)}, nil
	case elf.EM_RISCV:
		return []int{int(elf.R_RISCV_32)}, []int{int(elf.R_RISCV_64)}
	case elf.EM_LOONGARCH:
		return []int{int(elf.R_LARCH_32)}, []int{int(elf.R_LARCH_64)}
	case elf.EM_PPC:
		return []int{int(elf.R_PPC_ADDR32), int(elf.R_PPC_UADDR32)}, nil
	case elf.EM_PPC64:
		return []int{int(elf.R_PPC64_ADDR32), int(elf.R_PPC64_UADDR32)}, []int{int(elf.R_PPC64_ADDR64), int(elf.R_PPC64_UADDR64)}
	case elf.EM_S390:
		return []int{int(elf.R_390_32)}, []int{int(elf.R_390_64)}
	case elf.EM_MIPS:
		return []int{int(elf.R_MIPS_32)}, []int{int(elf.R_MIPS_64)}
	case elf.EM_SPARC, elf.EM_SPARC32PLUS, elf.EM_SPARCV9:
		return []int{int(elf.R_SPARC_32), int(elf.R_SPARC_UA32)}, []int{int(elf.R_SPARC_64), int(elf.R_SPARC_UA64)}
	case elf.EM_BPF:
		const abs64, abs32, noDyld32 = 2, 3, 4 // debug/elf lacks them
		return []int{abs32, noDyld32}, []int{abs64}
	}
	return nil, nil
}

// ReadRelocs is File.ReadRelocs for an object file of any machine. Little-endian MIPS64
// has the symbol in the low half of r_info, and the bytes of the type in reverse.
func ReadRelocs(f *input.File, s *input.Section) ([]input.Reloc, error) {
	if len(f.Symbols.All) == 0 || s.Link != f.Symbols.Section.Index {
		return nil, fmt.Errorf("section %q has no symbol table; the file is damaged", s.Name)
	}
	if f.Machine != elf.EM_MIPS || f.Class != elf.ELFCLASS64 || f.Order != binary.LittleEndian || s.Type == input.TypeCREL {
		return f.ReadRelocs(s)
	}
	usual, stride := *s, input.RelocSize
	if s.Type == elf.SHT_REL {
		stride -= 8
	}
	usual.Data = slices.Clone(s.Data)
	for at := 8; at+8 <= len(usual.Data); at += stride {
		info := f.Order.Uint64(usual.Data[at:])
		f.Order.PutUint64(usual.Data[at:], info<<32|uint64(bits.ReverseBytes32(uint32(info>>32))))
	}
	return f.ReadRelocs(&usual)
}

// CodeAddress takes from the address of a function the bit that selects an instruction set.
func CodeAddress(f *input.File, a addr.In) addr.In {
	if f.Machine == elf.EM_ARM || f.Machine == elf.EM_MIPS {
		return a &^ 1
	}
	return a
}
