package inspect

import (
	"fmt"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/program"
)

// place is an address, with the function or the object that holds it, if one does.
type place struct {
	at     addr.In
	name   string
	offset uint64
	isCode bool
}

func (p place) String() string {
	switch {
	case p.name == "":
		return p.at.String()
	case p.offset == 0:
		return p.name
	}
	return fmt.Sprintf("%s+%#x", p.name, p.offset)
}

// namer finds what holds an address.
type namer struct {
	program *program.Program
	objects []*input.Symbol
	index   addr.Index
}

func newNamer(p *program.Program) *namer {
	n := &namer{program: p}
	symbols := &p.File.Symbols
	var starts []addr.In
	for i := range symbols.All {
		s := &symbols.All[i]
		home := symbols.Home(input.SymbolIndex(i))
		if s.Size > 0 && home != nil && home.Loaded() && !home.IsCode() {
			n.objects = append(n.objects, s)
			starts = append(starts, s.Value)
		}
	}
	n.index = addr.NewIndex(starts)
	return n
}

func (n *namer) place(a addr.In) place {
	if frag := n.program.FragmentAt(a); frag != nil {
		return place{a, frag.Name, uint64(a - frag.Start), true}
	}
	if rank := n.index.Rank(a); rank >= 0 {
		if s := n.objects[n.index.Item(rank)]; uint64(a-s.Value) < s.Size {
			return place{a, n.program.File.Symbols.Name(s), uint64(a - s.Value), false}
		}
	}
	return place{at: a}
}
