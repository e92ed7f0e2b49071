// Package llvmmap reads the two sections in which LLVM describes the code it
// wrote: .llvm_func_map and SHT_LLVM_BB_ADDR_MAP.
package llvmmap

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/format/cursor"
)

// Address is a field of a map that names code.
type Address struct {
	// Field is where the field is, counted from the start of its section.
	Field uint64
	Size  int
	// Value is what the field holds. In an object file it means nothing until a Resolver has seen it.
	Value addr.In
}

// Extent is the bytes of an entry, counted from the start of its section.
type Extent struct{ Start, End uint64 }

func readAddress(c *cursor.Cursor, size int) Address {
	field := c.Offset()
	return Address{field, size, addr.In(c.Uint(size))}
}

func sections(f *input.File, match func(*input.Section) bool) []*input.Section {
	var found []*input.Section
	for _, s := range f.Sections {
		if s.Index != 0 && match(s) {
			found = append(found, s)
		}
	}
	return found
}
