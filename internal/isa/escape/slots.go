package escape

import (
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
)

// Slots describe the functions that the loader puts in the GOT, by the address of their slot.
type Slots map[addr.In]Slot

// Slot is a function that is called through the GOT.
type Slot struct {
	// Definition is where the file itself has it, or 0.
	Definition addr.In
	bytes      byteUse
}

// byteUse is what a function of the C library does with the bytes that its first two arguments point to.
type byteUse uint8

const (
	noBytes     byteUse = iota
	writesFirst         // and reads from the second
	readsFirst          // and from the second
)

// ReadSlots finds a file's slots.
func ReadSlots(f *input.File, arch isa.Arch) (Slots, error) {
	slots := Slots{}
	err := f.EachDynamicReloc(func(r *input.Reloc, symbols *input.SymbolTable) {
		switch class := arch.Reloc(r.Type()).Class; {
		case class == isa.Resolver: // nearly all that a static program chooses by processor are string functions
			slots[r.At] = Slot{bytes: writesFirst}
		case class == isa.Import && r.Symbol() != 0:
			symbol := &symbols.All[r.Symbol()]
			slot := Slot{bytes: byteUseOf(symbols.Name(symbol))}
			if symbols.InCode(r.Symbol()) && !symbol.IsIndirect() {
				slot.Definition = symbol.Value
			}
			slots[r.At] = slot
		}
	})
	if err != nil {
		return nil, err
	}
	return slots, nil
}

func byteUseOf(name string) byteUse {
	switch strings.TrimSuffix(strings.TrimPrefix(name, "__"), "_chk") {
	case "memcpy", "memmove", "mempcpy", "memset", "mprotect", "pkey_mprotect":
		return writesFirst
	case "memcmp", "bcmp", "bcopy", "memchr", "memmem", "mremap", "write", "pwrite", "pwrite64", "fwrite", "crc32", "adler32":
		return readsFirst
	}
	return noBytes
}
