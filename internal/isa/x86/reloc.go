package x86

import (
	"debug/elf"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
)

var relocKinds = [...]isa.RelocKind{
	elf.R_X86_64_64:    {Class: isa.Direct, Field: isa.Abs64},
	elf.R_X86_64_32:    {Class: isa.Direct, Field: isa.Abs32},
	elf.R_X86_64_32S:   {Class: isa.Direct, Field: isa.Abs32S},
	elf.R_X86_64_PC8:   {Class: isa.Direct, Field: isa.Rel8},
	elf.R_X86_64_PC32:  {Class: isa.Direct, Field: isa.Rel32},
	elf.R_X86_64_PLT32: {Class: isa.Direct, Field: isa.Rel32},
	elf.R_X86_64_PC64:  {Class: isa.Direct, Field: isa.Rel64},

	elf.R_X86_64_GOTPCREL:      {Class: isa.GOTSlot, Field: isa.Rel32},
	elf.R_X86_64_GOTPCRELX:     {Class: isa.GOTSlot, Field: isa.Rel32},
	elf.R_X86_64_REX_GOTPCRELX: {Class: isa.GOTSlot, Field: isa.Rel32},
	elf.R_X86_64_GOTOFF64:      {Class: isa.FromGOT, Field: isa.Abs64},
	elf.R_X86_64_PLTOFF64:      {Class: isa.FromGOT, Field: isa.Abs64},
	elf.R_X86_64_GOTPC32:       {Class: isa.ToGOT, Field: isa.Rel32},
	elf.R_X86_64_GOTPC64:       {Class: isa.ToGOT, Field: isa.Rel64},

	elf.R_X86_64_TLSGD: {Class: isa.TLSCall},
	elf.R_X86_64_TLSLD: {Class: isa.TLSCall},

	elf.R_X86_64_RELATIVE:  {Class: isa.LoadBase, Field: isa.Abs64},
	elf.R_X86_64_IRELATIVE: {Class: isa.Resolver, Field: isa.Abs64},
	elf.R_X86_64_GLOB_DAT:  {Class: isa.Import, Field: isa.Abs64},
	elf.R_X86_64_JMP_SLOT:  {Class: isa.Import, Field: isa.Abs64},

	// Those of these that are RIP-relative are re-aimed as the decoder finds them.
	elf.R_X86_64_NONE:            {Class: isa.NoAddress},
	elf.R_X86_64_COPY:            {Class: isa.NoAddress},
	elf.R_X86_64_GOT32:           {Class: isa.NoAddress},
	elf.R_X86_64_GOT64:           {Class: isa.NoAddress},
	elf.R_X86_64_GOTPLT64:        {Class: isa.NoAddress},
	elf.R_X86_64_SIZE32:          {Class: isa.NoAddress},
	elf.R_X86_64_SIZE64:          {Class: isa.NoAddress},
	elf.R_X86_64_DTPMOD64:        {Class: isa.NoAddress},
	elf.R_X86_64_DTPOFF32:        {Class: isa.NoAddress},
	elf.R_X86_64_DTPOFF64:        {Class: isa.NoAddress},
	elf.R_X86_64_TPOFF32:         {Class: isa.NoAddress},
	elf.R_X86_64_TPOFF64:         {Class: isa.NoAddress},
	elf.R_X86_64_GOTTPOFF:        {Class: isa.NoAddress},
	elf.R_X86_64_GOTPC32_TLSDESC: {Class: isa.NoAddress},
	elf.R_X86_64_TLSDESC_CALL:    {Class: isa.NoAddress},
	elf.R_X86_64_TLSDESC:         {Class: isa.NoAddress},
}

// Reloc implements isa.Arch.
func (Arch) Reloc(t input.RelocType) isa.RelocKind {
	if int(t) >= len(relocKinds) {
		return isa.RelocKind{}
	}
	return relocKinds[t]
}
