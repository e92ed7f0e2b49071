package inspect

import (
	"cmp"
	"debug/elf"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/format/llvmmap"
	"github.com/gobolt/gobolt/internal/isa/machines"
)

// spot is a place in any file. Its section is 0 in a linked one, where addresses are unique.
type spot struct {
	section input.SectionIndex
	at      addr.In
}

func (s spot) compare(o spot) int {
	return cmp.Or(cmp.Compare(s.section, o.section), cmp.Compare(s.at, o.at))
}

type symbol struct {
	spot
	name   string
	size   uint64
	home   *input.Section
	isFunc bool
}

// symbols names places without decoding anything, so it serves every file.
type symbols struct {
	file *input.File
	all  []symbol // by spot, and then functions first
}

func newSymbols(f *input.File) *symbols {
	t := &symbols{file: f}
	table := &f.Symbols
	if len(table.All) == 0 {
		table = f.Guides // the dynamic symbols, and those that a Go program's table lends
	}
	for i := range table.All {
		s := &table.All[i]
		home := table.Home(input.SymbolIndex(i))
		name := table.Name(s)
		isMarker := !s.IsFunc() && (strings.HasPrefix(name, "$") || strings.HasPrefix(name, ".L"))
		hasPlace := s.IsDefined() && !s.IsThreadLocal() && (s.IsFunc() || home != nil)
		if name == "" || isMarker || s.IsSection() || !hasPlace {
			continue
		}
		at := s.Value
		if s.IsFunc() {
			at = machines.CodeAddress(f, at)
		}
		t.all = append(t.all, symbol{t.spot(home, at), name, s.Size, home, s.IsFunc()})
	}
	rank := func(s symbol) int {
		if s.isFunc {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(t.all, func(a, b symbol) int { return cmp.Or(a.compare(b.spot), rank(a)-rank(b)) })
	return t
}

func (t *symbols) spot(s *input.Section, at addr.In) spot {
	if t.file.Type != elf.ET_REL || s == nil {
		return spot{at: at}
	}
	return spot{s.Index, at}
}

// functions returns the function symbols, aliases included.
func (t *symbols) functions() []symbol {
	return slices.DeleteFunc(slices.Clone(t.all), func(s symbol) bool { return !s.isFunc })
}

// locate names an address, which in an object file counts from the start of s.
func (t *symbols) locate(s *input.Section, at addr.In) location {
	l := location{Address: address(at)}
	want := t.spot(s, at)
	if want.section != 0 {
		l.Section = s.Name
	}
	behind := sort.Search(len(t.all), func(i int) bool { return t.all[i].compare(want) > 0 })
	if behind == 0 {
		return l
	}
	first, _ := slices.BinarySearchFunc(t.all, t.all[behind-1].spot, symbol.compare)
	switch holder := t.all[first]; {
	case holder.section != want.section:
	case holder.at == at || holder.isFunc && holder.at == machines.CodeAddress(t.file, at):
		l.Name = holder.name
	case uint64(at-holder.at) < holder.size:
		l.Name = fmt.Sprintf("%s+%#x", holder.name, uint64(at-holder.at))
	}
	return l
}

func (t *symbols) locateSymbol(s symbol) location {
	l := t.locate(s.home, s.at)
	l.Name = s.name
	return l
}

// resolve names what a field of a map leads to.
func (t *symbols) resolve(r *llvmmap.Resolver, field llvmmap.Address) (location, error) {
	target, err := r.Resolve(field)
	l := t.locate(target.Section, target.At)
	if table := &t.file.Symbols; target.Symbol != 0 {
		// Of several names for a place, the relocation's is the one that was meant.
		if s := &table.All[target.Symbol]; s.Value == target.At && (s.IsFunc() || !s.IsDefined()) {
			l.Name = table.Name(s)
		}
	}
	return l, err
}
