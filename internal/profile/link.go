package profile

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
)

// Link moves the records of each undefined symbol to the file's symbol of that name, if
// there is one. It returns the sorted starts of all symbols that have records.
func (p *Profile) Link() (starts []addr.In) {
	resolved := map[string]addr.In{}
	for _, s := range p.symbols.defined {
		if _, declared := p.symbols.placeholders[s.Name]; declared {
			resolved[s.Name] = s.Start
		}
	}
	p.relocate(func(s Symbol) addr.In {
		if start, found := resolved[s.Name]; found && p.symbols.isPlaceholder(s.Start) {
			s.Start = start
		}
		starts = append(starts, s.Start)
		return s.Start
	})
	slices.Sort(starts)
	return starts
}

// Unlink forgets the file's addresses, so that every record is known only by name and offset.
// Placeholders then ascend with the names, and so Compact sorts by name.
func (p *Profile) Unlink() {
	names := make([]string, 0, p.SymbolCount())
	p.relocate(func(s Symbol) addr.In {
		names = append(names, s.Name)
		return s.Start
	})
	slices.Sort(names)
	byName := Profile{symbols: symbolTable{placeholders: make(map[string]addr.In, len(names))}}
	for _, name := range names {
		byName.Declare(name)
	}
	p.relocate(func(s Symbol) addr.In { return byName.Declare(s.Name) })
	p.symbols = byName.symbols
}

// relocate moves the branches and samples of each symbol to a new start, and the ends that lie
// in no symbol to Outside. It calls newStart once for each symbol that has records.
func (p *Profile) relocate(newStart func(Symbol) addr.In) {
	starts := make([]addr.In, p.SymbolCount())
	asked := make([]bool, len(starts))
	move := func(a *addr.In) {
		id, offset := p.Locate(*a)
		if id != NoSymbol && !asked[id] {
			asked[id] = true
			starts[id] = newStart(p.Symbol(id))
		}
		*a = starts[id] + offset
	}
	for _, branches := range [...][]Branch{p.Branches, p.Stacked} {
		for i := range branches {
			move(&branches[i].From)
			move(&branches[i].To)
		}
	}
	for i := range p.Samples {
		move(&p.Samples[i].At)
	}
}
