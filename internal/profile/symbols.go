package profile

import (
	"maps"
	"math"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
)

// Symbol is a range of code. Its name is spelled as llvm-bolt does, without escapes:
// "main", "f/1" or "f/file.c/1" for a local symbol, "puts@PLT" for a PLT entry.
type Symbol struct {
	addr.Range
	Name string
}

// SymbolID numbers a profile's symbols, from NoSymbol up, until they change.
type SymbolID uint32

const (
	// NoSymbol holds Outside, and every address that lies in no other symbol.
	NoSymbol SymbolID = 0
	// NoSymbolName is its name.
	NoSymbolName = "[unknown]"

	// MaxOffset is the farthest that a record may lie from the start of its symbol.
	MaxOffset = math.MaxUint32

	// Placeholders start at an address that no machine can map, so they never meet real ones.
	firstPlaceholder addr.In = 1 << 63
	placeholderSize  addr.In = MaxOffset + 1
)

// symbolTable numbers the defined symbols first, and then the undefined ones.
type symbolTable struct {
	defined []Symbol
	index   addr.Index // of their starts

	undefined    []string // by placeholder
	placeholders map[string]addr.In
}

func placeholder(i int) addr.In { return firstPlaceholder + addr.In(i)*placeholderSize }

func (t *symbolTable) isPlaceholder(a addr.In) bool {
	return a >= firstPlaceholder && a < placeholder(len(t.undefined))
}

// Define gives the profile the symbols of its file. Where two overlap, the later start wins.
func (p *Profile) Define(symbols []Symbol) {
	starts := make([]addr.In, len(symbols))
	for i, s := range symbols {
		starts[i] = s.Start
	}
	p.symbols.defined = symbols
	p.symbols.index = addr.NewIndex(starts)
}

// Defined returns the symbols of the profile's file, which the caller must not change.
func (p *Profile) Defined() []Symbol { return p.symbols.defined }

// Declare returns the placeholder address of an undefined symbol, which it adds if it is new.
func (p *Profile) Declare(name string) addr.In {
	t := &p.symbols
	start, known := t.placeholders[name]
	if known || name == NoSymbolName {
		return start
	}
	if t.placeholders == nil {
		t.placeholders = map[string]addr.In{}
	}
	start = placeholder(len(t.undefined))
	t.undefined = append(t.undefined, name)
	t.placeholders[name] = start
	return start
}

// DeclareBytes is Declare without an allocation for a name that is known.
func (p *Profile) DeclareBytes(name []byte) addr.In {
	if start, known := p.symbols.placeholders[string(name)]; known {
		return start
	}
	return p.Declare(string(name))
}

// Undefined returns, in order, the declared names that no symbol of the file has.
func (p *Profile) Undefined() []string {
	lacking := maps.Clone(p.symbols.placeholders)
	for _, s := range p.symbols.defined {
		delete(lacking, s.Name)
	}
	return slices.Sorted(maps.Keys(lacking))
}

// SymbolCount is one more than the highest SymbolID.
func (p *Profile) SymbolCount() SymbolID {
	return SymbolID(1 + len(p.symbols.defined) + len(p.symbols.undefined))
}

// Symbol returns a symbol, whether defined or not.
func (p *Profile) Symbol(id SymbolID) Symbol {
	t := &p.symbols
	if id == NoSymbol {
		return Symbol{Name: NoSymbolName}
	}
	if int(id) <= len(t.defined) {
		return t.defined[id-1]
	}
	i := int(id) - 1 - len(t.defined)
	return Symbol{addr.Range{Start: placeholder(i), End: placeholder(i + 1)}, t.undefined[i]}
}

// Locate returns the symbol that holds an address, and the offset within it, which is 0 in NoSymbol.
func (p *Profile) Locate(a addr.In) (id SymbolID, offset addr.In) {
	t := &p.symbols
	if t.isPlaceholder(a) {
		return SymbolID(1+len(t.defined)) + SymbolID((a-firstPlaceholder)/placeholderSize), a % placeholderSize
	}
	rank := t.index.Rank(a)
	if a == Outside || rank < 0 {
		return NoSymbol, 0
	}
	i := t.index.Item(rank)
	s := &t.defined[i]
	if !s.Contains(a) || a-s.Start > MaxOffset {
		return NoSymbol, 0
	}
	return SymbolID(1 + i), a - s.Start
}

// DropUnknown removes the branches and samples that touch no symbol.
func (p *Profile) DropUnknown() {
	unknown := func(a addr.In) bool {
		id, _ := p.Locate(a)
		return id == NoSymbol
	}
	p.Branches = slices.DeleteFunc(p.Branches, func(b Branch) bool { return unknown(b.From) && unknown(b.To) })
	p.Samples = slices.DeleteFunc(p.Samples, func(s Sample) bool { return unknown(s.At) })
}

// DropUnusedSymbols removes the defined symbols that no record touches.
func (p *Profile) DropUnusedSymbols() {
	used := make([]bool, p.SymbolCount())
	use := func(places ...addr.In) {
		for _, a := range places {
			id, _ := p.Locate(a)
			used[id] = true
		}
	}
	for _, b := range p.Branches {
		use(b.From, b.To)
	}
	for _, s := range p.Samples {
		use(s.At)
	}
	for _, r := range p.Runs {
		use(r.Start, r.Last)
	}
	var kept []Symbol
	for i, s := range p.symbols.defined {
		if used[1+i] {
			kept = append(kept, s)
		}
	}
	p.Define(kept)
}
