package stock

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
)

// kaslrList has the load addresses of the fields that the decompressor changes when it moves the kernel.
type kaslrList struct {
	wide, narrow []addr.In // addresses, of 64 and of 32 bits
	// inverse are distances to per-CPU data at address 0. Linux 6.15 dropped this part.
	inverse    []addr.In
	hasInverse bool
}

// inverseWitness is a variable that left the kernel along with the inverse part of the list.
const inverseWitness = "fixed_percpu_data"

// parseList reads the parts of a list, each a zero and then the low halves of addresses. It returns nil for no bytes.
func parseList(data []byte) (*kaslrList, error) {
	if len(data) == 0 {
		return nil, nil
	}
	damaged := fmt.Errorf("the %d bytes behind the kernel's ELF file are no KASLR list of a known layout; the file is truncated or damaged", len(data))
	if len(data)%4 != 0 {
		return nil, damaged
	}
	var parts [][]addr.In
	for word := range slices.Chunk(data, 4) {
		switch at := addr.In(isa.Abs32S.Get(word)); {
		case at == 0 && len(parts) < 3:
			parts = append(parts, nil)
		case at < kernelMap || len(parts) == 0:
			return nil, damaged
		default:
			parts[len(parts)-1] = append(parts[len(parts)-1], at)
		}
	}
	if len(parts) < 2 || len(parts[0]) == 0 || len(parts[len(parts)-1]) == 0 {
		return nil, damaged
	}
	list := &kaslrList{wide: parts[0], narrow: parts[len(parts)-1], hasInverse: len(parts) == 3}
	if list.hasInverse {
		list.inverse = parts[1]
	}
	return list, nil
}

func (l *kaslrList) appendTo(data []byte) []byte {
	parts := [][]addr.In{l.wide, l.narrow}
	if l.hasInverse {
		parts = [][]addr.In{l.wide, l.inverse, l.narrow}
	}
	for _, part := range parts {
		slices.Sort(part)
		data = binary.LittleEndian.AppendUint32(data, 0)
		for _, at := range part {
			data = binary.LittleEndian.AppendUint32(data, uint32(at))
		}
	}
	return data
}

// listOf makes the list from a kernel's relocations.
func listOf(f *input.File) (*kaslrList, error) {
	list := &kaslrList{hasInverse: f.Symbols.Lookup(inverseWitness) != nil}
	perCPU, bss := perCPUSection(f), f.Section(".bss")
	for _, s := range f.LoadedSections() {
		if s.Type == elf.SHT_NOTE {
			continue // read before the kernel is moved
		}
		relocs, err := f.StaticRelocs(s)
		if err != nil {
			return nil, err
		}
		var load addr.In
		if s == perCPU {
			load = perCPULoad(f)
		}
		for _, r := range relocs {
			symbol := &f.Symbols.All[r.Symbol()]
			var part *[]addr.In
			switch kind, moves := elf.R_X86_64(r.Type()), symbol.Value >= kernelMap; {
			case kind == elf.R_X86_64_NONE || !symbol.IsDefined():
			case kind == elf.R_X86_64_64 && moves:
				part = &list.wide
			case (kind == elf.R_X86_64_32 || kind == elf.R_X86_64_32S) && moves:
				part = &list.narrow
			case (kind == elf.R_X86_64_PC32 || kind == elf.R_X86_64_PLT32) && !moves && perCPU != nil && f.Symbols.Home(r.Symbol()) == perCPU:
				part = &list.inverse
			}
			if part == nil {
				continue
			}
			if bss != nil && r.At+load >= bss.Start {
				return nil, fmt.Errorf("section %q holds an address at %v, behind .bss, where the decompressor relocates none", s.Name, r.At)
			}
			*part = append(*part, r.At+load)
		}
	}
	return list, nil
}
