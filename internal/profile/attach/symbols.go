package attach

import (
	"cmp"
	"crypto/sha256"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/program"
)

// maxPLTEntrySize is the most that a PLT entry takes.
const maxPLTEntrySize = 16

// Symbols returns all code that a profile may name, by address.
func Symbols(p *program.Program) []profile.Symbol {
	symbols := make([]profile.Symbol, 0, len(p.Fragments)+len(p.PLT))
	for i, name := range Names(p) {
		symbols = append(symbols, profile.Symbol{Range: p.Fragments[i].Room(), Name: name})
	}
	for at, name := range p.PLT {
		symbols = append(symbols, profile.Symbol{Range: addr.Range{Start: at, End: at + maxPLTEntrySize}, Name: name + pltSuffix})
	}
	slices.SortFunc(symbols, func(a, b profile.Symbol) int { return cmp.Compare(a.Start, b.Start) })
	return symbols
}

// CodeHash tells one build from another.
func CodeHash(f *input.File) (sum [sha256.Size]byte) {
	if f.Narrow != nil {
		return CodeHash(f.Narrow)
	}
	hash := sha256.New()
	for _, s := range f.LoadedSections() {
		if s.IsCode() {
			hash.Write(s.Data)
		}
	}
	hash.Sum(sum[:0])
	return sum
}
