package arm64

import (
	"debug/elf"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
)

// Reloc implements isa.Arch. An address that movz and movk build is known only in the form
// with four slices. Any other has a relocation that is unknown here, which pins what it names.
func (Arch) Reloc(t input.RelocType) isa.RelocKind {
	const plt32, gotPCRel32 = 314, 315 // debug/elf lacks them
	direct := func(f isa.Field) isa.RelocKind { return isa.RelocKind{Class: isa.Direct, Field: f} }
	switch t := elf.R_AARCH64(t); t {
	case elf.R_AARCH64_ABS64:
		return direct(isa.Abs64)
	case elf.R_AARCH64_ABS32:
		return direct(isa.Abs32)
	case elf.R_AARCH64_PREL64:
		return direct(isa.Rel64)
	case elf.R_AARCH64_PREL32, plt32:
		return direct(isa.Rel32)
	case elf.R_AARCH64_CALL26, elf.R_AARCH64_JUMP26:
		return direct(isa.Packed)
	case elf.R_AARCH64_CONDBR19, elf.R_AARCH64_TSTBR14, elf.R_AARCH64_ADR_PREL_LO21, elf.R_AARCH64_LD_PREL_LO19:
		return direct(isa.PackedShort)
	case elf.R_AARCH64_ADR_PREL_PG_HI21, elf.R_AARCH64_ADR_PREL_PG_HI21_NC:
		return direct(isa.Page)
	case elf.R_AARCH64_ADD_ABS_LO12_NC:
		return direct(isa.LowBits)
	case elf.R_AARCH64_MOVW_UABS_G0_NC, elf.R_AARCH64_MOVW_UABS_G1_NC, elf.R_AARCH64_MOVW_UABS_G2_NC, elf.R_AARCH64_MOVW_UABS_G3:
		return direct(isa.Slice)
	case elf.R_AARCH64_LDST8_ABS_LO12_NC, elf.R_AARCH64_LDST16_ABS_LO12_NC, elf.R_AARCH64_LDST32_ABS_LO12_NC,
		elf.R_AARCH64_LDST64_ABS_LO12_NC, elf.R_AARCH64_LDST128_ABS_LO12_NC:
		return direct(isa.AccessLowBits)

	case elf.R_AARCH64_ADR_GOT_PAGE:
		return isa.RelocKind{Class: isa.GOTSlot, Field: isa.Page}
	case elf.R_AARCH64_LD64_GOT_LO12_NC:
		return isa.RelocKind{Class: isa.GOTSlot, Field: isa.LowBits} // as it is once relaxed
	case elf.R_AARCH64_GOT_LD_PREL19:
		return isa.RelocKind{Class: isa.GOTSlot, Field: isa.PackedShort}
	case gotPCRel32:
		return isa.RelocKind{Class: isa.GOTSlot, Field: isa.Rel32}

	case elf.R_AARCH64_RELATIVE:
		return isa.RelocKind{Class: isa.LoadBase, Field: isa.Abs64}
	case elf.R_AARCH64_IRELATIVE:
		return isa.RelocKind{Class: isa.Resolver, Field: isa.Abs64}
	case elf.R_AARCH64_GLOB_DAT, elf.R_AARCH64_JUMP_SLOT:
		return isa.RelocKind{Class: isa.Import, Field: isa.Abs64}

	case elf.R_AARCH64_TLSGD_ADR_PAGE21, elf.R_AARCH64_TLSLD_ADR_PAGE21, elf.R_AARCH64_TLSGD_ADR_PREL21, elf.R_AARCH64_TLSLD_ADR_PREL21:
		return isa.RelocKind{Class: isa.TLSCall}
	case elf.R_AARCH64_NONE, elf.R_AARCH64_NULL, elf.R_AARCH64_COPY, elf.R_AARCH64_LD64_GOTPAGE_LO15, elf.R_AARCH64_LD64_GOTOFF_LO15:
		return isa.RelocKind{Class: isa.NoAddress}
	default:
		const firstTLS, lastTLS = 512, 573
		if firstTLS <= t && t <= lastTLS || elf.R_AARCH64_TLS_DTPMOD64 <= t && t <= elf.R_AARCH64_TLSDESC {
			return isa.RelocKind{Class: isa.NoAddress}
		}
	}
	return isa.RelocKind{}
}
