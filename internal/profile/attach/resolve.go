package attach

import (
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/program"
)

// Resolver finds the addresses of a profile in a program.
//
// A symbol that the program has at the same place keeps its address. Any other is looked
// up by name: it is undefined, or the profile is of a file with other symbols, such as a stripped copy.
type Resolver struct {
	profile *profile.Profile
	symbols []Place // where each starts
}

// Place is an address of a profile, found in a program.
type Place struct {
	// Fragment is the one that the record's symbol lies in, or nil. A bad offset may put At beyond it.
	Fragment *program.InputFragment
	// At is the address in the program, or profile.Outside if Fragment is nil.
	At addr.In
	// InPLT says that it is in a PLT entry, and Outside that the profile knows of no symbol there.
	InPLT, Outside bool
}

// NewResolver looks up the profile's symbols, which must not change afterwards.
func NewResolver(p *program.Program, prof *profile.Profile) *Resolver {
	r := &Resolver{prof, make([]Place, prof.SymbolCount())}
	r.symbols[profile.NoSymbol].Outside = true
	var ids []profile.SymbolID
	var names []string
	for id := profile.NoSymbol + 1; id < prof.SymbolCount(); id++ {
		s := prof.Symbol(id)
		if frag := p.FragmentAt(s.Start); frag != nil && isSymbolOf(frag, s) {
			r.symbols[id] = Place{Fragment: frag, At: s.Start}
		} else if IsPLTEntry(s.Name) {
			r.symbols[id].InPLT = true
		} else {
			ids = append(ids, id)
			names = append(names, s.Name)
		}
	}
	for i, start := range Addresses(p, names) {
		if frag := p.FragmentAt(start); frag != nil && start != profile.Outside {
			r.symbols[ids[i]] = Place{Fragment: frag, At: start}
		} else if s := prof.Symbol(ids[i]); isNamelessAt(p, s.Range) {
			r.symbols[ids[i]] = Place{Fragment: p.FragmentAt(s.Start), At: s.Start}
		}
	}
	return r
}

// isNamelessAt tells a function that has a name only where its debug file is installed.
func isNamelessAt(p *program.Program, r addr.Range) bool {
	frag := p.FragmentAt(r.Start)
	return frag != nil && frag.Room() == r && frag.Name == AddressName(r.Start)
}

func isSymbolOf(frag *program.InputFragment, s profile.Symbol) bool {
	qualifier, sameName := strings.CutPrefix(s.Name, frag.Name)
	return s.Range == frag.Room() && sameName && (qualifier == "" || qualifier[0] == '/')
}

// Resolve finds one address.
func (r *Resolver) Resolve(a addr.In) Place {
	id, offset := r.profile.Locate(a)
	place := r.symbols[id]
	if place.Fragment != nil {
		place.At += offset
	}
	return place
}

// InFragment reports whether the place lies within the code of its symbol's fragment.
func (pl Place) InFragment() bool { return pl.Fragment != nil && pl.Fragment.Contains(pl.At) }
