package program

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
)

// Draft is a program while it is lifted. Only it has the methods by which lifting and the tables
// state what they need. They ignore addresses outside code, and are not safe for concurrent use.
type Draft struct {
	*Program
	// Pointers are the fields outside code that name code.
	Pointers []Pointer
	// DataNames are the addresses in data that something holds, if the file has no relocations.
	DataNames []addr.In
}

// Revise returns a draft that starts as a copy of the program, for treatments to be tightened in.
func (p *Program) Revise() *Draft {
	revised := *p
	revised.Parts = make([]*Part, len(p.Parts))
	revised.Functions = make([]*Function, len(p.Functions))
	for i, f := range p.Functions {
		revised.Functions[i] = new(*f)
	}
	for i, part := range p.Parts {
		revised.Parts[i] = new(*part)
		revised.Parts[i].Func = revised.Functions[part.Func.Index]
	}
	for _, f := range revised.Functions {
		f.Parts = slices.Clone(f.Parts)
		for i, part := range f.Parts {
			f.Parts[i] = revised.Parts[part.Index]
		}
	}
	return &Draft{Program: &revised}
}

// NameData records that something holds the address of data, so that its section must stay in place.
func (p *Draft) NameData(a addr.In) {
	if s := p.File.SectionAt(a); s != nil {
		if p.named[s.Index] = true; s.IsCode() {
			p.Pin(a, NamedPadding)
		} else if p.KeepsAllOldCopies() {
			p.DataNames = append(p.DataNames, a)
		}
	}
}

// Enter records a way in which a place is named.
func (p *Draft) Enter(a addr.In, way Way) {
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
func (p *Draft) AddPointer(at, target addr.In, field isa.Field, way Way) {
	part := p.PartAt(target)
	if part == nil {
		p.NameData(target)
		return
	}
	part.Enter(target, way)
	p.Pointers = append(p.Pointers, Pointer{at, target, field, way})
}

// Pin keeps the code at a in place. Padding belongs to both of its neighbours.
func (p *Draft) Pin(a addr.In, why Reason) {
	part := p.PartAt(a)
	if part != nil {
		part.Restrict(Pinned, why)
	}
	if next := p.index.Rank(a) + 1; (part == nil || a >= part.End) && next < len(p.Parts) && p.Parts[next].Section.Contains(a) {
		p.Parts[next].Restrict(Pinned, why)
	}
}

// PinRange keeps all code in r in place.
func (p *Draft) PinRange(r addr.Range, why Reason) {
	for _, part := range p.PartsIn(r) {
		part.Restrict(Pinned, why)
	}
}

// Freeze keeps every byte in r as it is.
func (p *Draft) Freeze(r addr.Range, why Reason) {
	for _, part := range p.PartsIn(r) {
		part.Restrict(Pinned, why)
		part.Frozen = true
	}
}

// KeepTogether keeps all distances within r.
func (p *Draft) KeepTogether(r addr.Range, why Reason) {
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
func (p *Program) Suspect(r *input.Reloc, target addr.In) (Reason, bool) {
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
func (p *Draft) PinSuspect(r *input.Reloc, target addr.In, why Reason) {
	p.Pin(target, why)
	if symbol := &p.File.Symbols.All[r.Symbol()]; p.File.Symbols.InCode(r.Symbol()) && !symbol.IsSection() {
		p.Pin(symbol.Value, why)
		if part := p.PartAt(symbol.Value - 1); part != nil && !symbol.IsFunc() && part.End == symbol.Value && part.Section == p.File.Symbols.Home(r.Symbol()) {
			part.Restrict(Pinned, why)
		}
	}
}
