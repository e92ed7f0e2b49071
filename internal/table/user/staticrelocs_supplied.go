package user

import (
	"fmt"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/table"
)

// suppliedIn returns the ranges of a section whose relocations tables supply.
func suppliedIn(all []table.Relocated, section addr.OutRange) (inside []table.Relocated) {
	for _, r := range all {
		if section.Contains(r.Start) {
			inside = append(inside, r)
		}
	}
	return inside
}

// writeSupplied gives each field a relocation against the section that its bytes name.
func (rw *relocWriter) writeSupplied(fields table.Fields) {
	for place, field := range fields {
		if rw.err != nil {
			return
		}
		target := addr.Out(field.Get(rw.target.Data[place-rw.target.Addr:]))
		if field.Relative() {
			target += place
		}
		rw.putDirect(place, field, target, target)
	}
}

// directType returns the plainest type of relocation that puts a symbol in a field.
func directType(arch isa.Arch, field isa.Field) (input.RelocType, error) {
	const lastType = 1 << 11
	for t := range input.RelocType(lastType) {
		if arch.Reloc(t) == (isa.RelocKind{Class: isa.Direct, Field: field}) {
			return t, nil
		}
	}
	return 0, fmt.Errorf("internal error: no type of relocation fills a field of %d bytes", field.Size())
}
