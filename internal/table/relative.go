package table

import (
	"encoding/binary"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
)

// RelativeType is the machine's relocation type that adds the load address. Every machine has one.
func RelativeType(arch isa.Arch) input.RelocType {
	var t input.RelocType
	for arch.Reloc(t).Class != isa.LoadBase {
		t++
	}
	return t
}

// MakeRelative lets an entry of a loaded RELA section set its word to an address of the file, with no symbol to look up.
func (out *Output) MakeRelative(s *input.Section, index int, to addr.Out) {
	const infoOffset, addendOffset = 8, 16
	entry := out.Of(s).Data[index*input.RelocSize:]
	binary.LittleEndian.PutUint64(entry[infoOffset:], input.RelocInfo(0, RelativeType(out.Program.Arch)))
	binary.LittleEndian.PutUint64(entry[addendOffset:], uint64(to))
}
