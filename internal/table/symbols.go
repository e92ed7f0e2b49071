package table

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/elf/output"
)

type symbolPlace struct {
	home *output.Section
	at   addr.Out
}

// MoveSymbol gives a symbol of the input that names no instruction a new place. The caller changes the references to it.
func (out *Output) MoveSymbol(s *input.Symbol, home *output.Section, to addr.Out) {
	if out.symbols == nil {
		out.symbols = map[*input.Symbol]symbolPlace{}
	}
	out.symbols[s] = symbolPlace{home, to}
}

// MovedSymbol returns what MoveSymbol recorded.
func (out *Output) MovedSymbol(s *input.Symbol) (home *output.Section, to addr.Out, moved bool) {
	place, moved := out.symbols[s]
	return place.home, place.at, moved
}
