package user

import (
	"encoding/binary"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/elf/output"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
	"github.com/gobolt/gobolt/internal/table"
)

// dynamicSymbols is .dynsym, which is changed in place.
type dynamicSymbols struct{}

func (dynamicSymbols) Read(in *table.Input) error {
	symbols := &in.File.Dynsyms
	for i := range symbols.All {
		switch s := &symbols.All[i]; {
		case !s.IsDefined() || s.IsSection() || s.IsThreadLocal():
		case s.IsFunc() && symbols.InCode(input.SymbolIndex(i)):
			in.Enter(s.Value, program.ByExport)
		default:
			in.Enter(s.Value, program.ByExport)
			in.Pin(s.Value, reason.NamedAsData)
		}
	}
	return nil
}

func (dynamicSymbols) Write(out *table.Output) error {
	symbols := &out.File.Dynsyms
	if symbols.Section == nil || !symbols.Section.Loaded() {
		return nil
	}
	out.Numbered = append(out.Numbered, func() error {
		data := out.Of(symbols.Section).Data
		return parallel.EachWith(out.Pool, len(symbols.All), func(_ *struct{}, i int) error {
			s := moveSymbol(out, symbols, input.SymbolIndex(i), out.Map.Pointer)
			if s.home != nil && s.home.Dropped {
				// It must stay defined, which any section's index says.
				s.home = out.Of(symbols.Section)
			}
			s.encode(data[i*input.SymbolSize:])
			return nil
		})
	})
	return nil
}

// outSymbol is a symbol of the output.
type outSymbol struct {
	input.Symbol
	home *output.Section // nil keeps the section index
}

func (s *outSymbol) encode(b []byte) {
	index := s.Shndx
	if s.home != nil {
		index = uint16(s.home.Index)
	}
	binary.LittleEndian.PutUint32(b, s.NameOffset)
	b[4], b[5] = s.Info, s.Other
	binary.LittleEndian.PutUint16(b[6:], index)
	binary.LittleEndian.PutUint64(b[8:], uint64(s.Value))
	binary.LittleEndian.PutUint64(b[16:], s.Size)
}
