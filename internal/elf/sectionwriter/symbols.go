package sectionwriter

import (
	"debug/elf"
	"encoding/binary"

	"github.com/gobolt/gobolt/internal/elf/input"
)

// Symbols is a symbol table that is being built, with its names.
type Symbols struct {
	table, names []byte
	locals       uint32
}

// NewSymbols returns a table that has the null symbol, and room for count more.
func NewSymbols(count int) *Symbols {
	return &Symbols{table: make([]byte, input.SymbolSize, (1+count)*input.SymbolSize), names: []byte{0}, locals: 1}
}

// Add appends a symbol, and returns its index. All local symbols must come first.
func (s *Symbols) Add(name string, symbol elf.Sym64) uint32 {
	index := uint32(len(s.table) / input.SymbolSize)
	if elf.ST_BIND(symbol.Info) == elf.STB_LOCAL {
		s.locals = index + 1
	}
	var nameOffset uint32
	if name != "" {
		nameOffset = uint32(len(s.names))
		s.names = append(append(s.names, name...), 0)
	}
	s.table = binary.LittleEndian.AppendUint32(s.table, nameOffset)
	s.table = append(s.table, symbol.Info, symbol.Other)
	s.table = binary.LittleEndian.AppendUint16(s.table, symbol.Shndx)
	s.table = binary.LittleEndian.AppendUint64(s.table, symbol.Value)
	s.table = binary.LittleEndian.AppendUint64(s.table, symbol.Size)
	return index
}
