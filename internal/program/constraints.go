package program

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elffile"
	"github.com/gobolt/gobolt/internal/isa"
)

// Treatment is how much may be done to a function.
type Treatment uint8

// The treatments, from the most freedom to the least.
const (
	Free   Treatment = iota // its blocks may be reordered and split
	Rigid                   // it moves as a whole
	Pinned                  // it stays
)

func (t Treatment) String() string { return [...]string{"free", "rigid", "pinned"}[t] }

// Reason is why a function is not free, as users read it.
type Reason string

// Verdict is a treatment with its reason.
type Verdict struct {
	Treatment Treatment
	Reason    Reason
}

// Restrict tightens the treatment. Among equal ones, the first reason stands.
func (v *Verdict) Restrict(t Treatment, why Reason) {
	if t > v.Treatment {
		*v = Verdict{t, why}
	}
}

// The methods below are how lifting and the tables state what they need. They
// ignore addresses outside code, and are not safe for concurrent use.

// Enter records a way in which a place is named.
func (p *Program) Enter(a addr.In, way Way) {
	if part := p.PartAt(a); part != nil {
		part.Enter(a, way)
	}
}

// Enter records a way in which a place in the part is named.
func (part *Part) Enter(a addr.In, way Way) {
	if a == part.Start {
		part.Ways |= way
	} else if n := len(part.Labels); n == 0 || part.Labels[n-1] != (Label{a, way}) {
		part.Labels = append(part.Labels, Label{a, way})
	}
}

// AddPointer records a field in data that names target, to be rewritten if that is code and moves.
func (p *Program) AddPointer(at, target addr.In, field isa.Field, way Way) {
	part := p.PartAt(target)
	if part == nil {
		p.NameData(target)
		return
	}
	part.Enter(target, way)
	p.Pointers = append(p.Pointers, Pointer{at, target, field, way})
}

// Pin keeps the code at a in place. Padding belongs to both of its neighbours.
func (p *Program) Pin(a addr.In, why Reason) {
	part := p.PartAt(a)
	if part != nil {
		part.Restrict(Pinned, why)
	}
	if next := p.index.Rank(a) + 1; (part == nil || a >= part.End) && next < len(p.Parts) && p.Parts[next].Section.Contains(a) {
		p.Parts[next].Restrict(Pinned, why)
	}
}

// PinRange keeps all code in r in place.
func (p *Program) PinRange(r addr.Range, why Reason) {
	for _, part := range p.PartsIn(r) {
		part.Restrict(Pinned, why)
	}
}

// Freeze keeps every byte in r as it is.
func (p *Program) Freeze(r addr.Range, why Reason) {
	for _, part := range p.PartsIn(r) {
		part.Restrict(Pinned, why)
		part.Frozen = true
	}
}

// KeepTogether keeps all distances within r.
func (p *Program) KeepTogether(r addr.Range, why Reason) {
	parts := p.PartsIn(r)
	for i, part := range parts {
		part.Restrict(Rigid, why)
		part.Glued = part.Glued || i+1 < len(parts)
	}
}

// Reasons that both lifting and the tables give.
const (
	NamedAsData   Reason = "its address is also that of data, or of a boundary"
	NamedPadding  Reason = "something names the padding beside it"
	NamedByOffset Reason = "it is named by its distance from another function"
)

// Suspect returns a reason to leave target where it is, if the relocation's
// symbol shows that the address is not meant as that of the code there: the
// end of an array, a marker between functions, or an offset from another symbol.
// It is safe for concurrent use.
func (p *Program) Suspect(r *elffile.Reloc, target addr.In) (Reason, bool) {
	symbols := &p.File.Symbols
	symbol := &symbols.All[r.Symbol()]
	part := p.PartAt(target)
	switch {
	case r.Symbol() == 0 || !symbol.IsDefined() || symbol.IsSection():
		home := symbols.Home(r.Symbol())
		return NamedAsData, part != nil && home != nil && !home.IsCode()
	case !symbols.InCode(r.Symbol()):
		return NamedAsData, part != nil
	case p.PartAt(symbol.Value) != part:
		return NamedByOffset, !symbol.IsIndirect() || part != nil
	}
	return NamedAsData, part != nil && !symbol.IsFunc() && target == part.Start && !part.Unexplained
}

// PinSuspect pins both the code at target and that which the relocation's symbol may mean.
func (p *Program) PinSuspect(r *elffile.Reloc, target addr.In, why Reason) {
	p.Pin(target, why)
	if symbol := &p.File.Symbols.All[r.Symbol()]; p.File.Symbols.InCode(r.Symbol()) && !symbol.IsSection() {
		p.Pin(symbol.Value, why)
		if part := p.PartAt(symbol.Value - 1); part != nil && !symbol.IsFunc() && part.End == symbol.Value && part.Section == p.File.Symbols.Home(r.Symbol()) {
			part.Restrict(Pinned, why)
		}
	}
}
