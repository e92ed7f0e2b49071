package program

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/reason"
)

// Draft is a program while it is lifted. Only it has the methods by which lifting and the tables
// state what they need. They ignore addresses outside code, and are not safe for concurrent use.
type Draft struct {
	*Program
	// Pointers are the fields outside code that name code.
	Pointers []Pointer
	// DataNames are the addresses in data that something holds, if the file has no relocations.
	DataNames []addr.In
	// Redefined are the fields that a table gives a new meaning. What a program does with their old values is no evidence.
	Redefined map[addr.In]bool
}

// Revise returns a draft that starts as a copy of the program, for treatments to be tightened in.
func (p *Program) Revise() *Draft {
	revised := *p
	revised.Fragments = make([]*InputFragment, len(p.Fragments))
	revised.Functions = make([]*Function, len(p.Functions))
	for i, f := range p.Functions {
		revised.Functions[i] = new(*f)
	}
	for i, frag := range p.Fragments {
		revised.Fragments[i] = new(*frag)
		revised.Fragments[i].Func = revised.Functions[frag.Func.Index]
	}
	for _, frag := range revised.Fragments {
		if frag.Entry != nil {
			frag.Entry = revised.Fragments[frag.Entry.Index]
		}
	}
	for _, f := range revised.Functions {
		f.Fragments = slices.Clone(f.Fragments)
		for i, frag := range f.Fragments {
			f.Fragments[i] = revised.Fragments[frag.Index]
		}
	}
	return &Draft{Program: &revised}
}

// NameData records that something holds the address of data, so that its section must stay in place.
func (p *Draft) NameData(a addr.In) {
	if s := p.File.SectionAt(a); s != nil {
		p.named[s.Index] = true
		if s.IsCode() {
			p.Pin(a, reason.NamedPadding)
		} else if p.KeepsAllOldCopies() {
			p.DataNames = append(p.DataNames, a)
		}
	}
}

// Enter records a way in which a place is named.
func (p *Draft) Enter(a addr.In, refKind RefKind) {
	if frag := p.FragmentAt(a); frag != nil {
		frag.Enter(a, refKind)
	}
}

// Enter records a way in which a place in the fragment is named.
func (frag *InputFragment) Enter(a addr.In, refKind RefKind) {
	if a == frag.Start {
		frag.RefKinds |= refKind
	} else if n := len(frag.Labels); n == 0 || frag.Labels[n-1] != (Label{a, refKind}) {
		frag.Labels = append(frag.Labels, Label{a, refKind})
	}
}

// AddPointer records a field in data that names target, to be rewritten if that is code and moves.
func (p *Draft) AddPointer(at, target addr.In, field isa.Field, refKind RefKind) {
	frag := p.FragmentAt(target)
	if frag == nil {
		p.NameData(target)
		return
	}
	frag.Enter(target, refKind)
	p.Pointers = append(p.Pointers, Pointer{at, target, field, refKind})
}

// Pin keeps the code at a in place. Padding belongs to both of its neighbours.
func (p *Draft) Pin(a addr.In, why reason.Reason) {
	frag := p.FragmentAt(a)
	if frag != nil {
		frag.Restrict(Pinned, why)
	}
	if next := p.index.Rank(a) + 1; (frag == nil || a >= frag.End) && next < len(p.Fragments) && p.Fragments[next].Section.Contains(a) {
		p.Fragments[next].Restrict(Pinned, why)
	}
}

// PinRange keeps all code in r in place.
func (p *Draft) PinRange(r addr.Range, why reason.Reason) {
	for _, frag := range p.FragmentsIn(r) {
		frag.Restrict(Pinned, why)
	}
}

// Freeze keeps every byte in r as it is.
func (p *Draft) Freeze(r addr.Range, why reason.Reason) {
	for _, frag := range p.FragmentsIn(r) {
		frag.Restrict(Pinned, why)
		frag.Frozen = true
	}
}

// KeepTogether keeps all distances within r.
func (p *Draft) KeepTogether(r addr.Range, why reason.Reason) {
	frags := p.FragmentsIn(r)
	for i, frag := range frags {
		frag.Restrict(Rigid, why)
		frag.Glued = frag.Glued || i+1 < len(frags)
	}
}

// Suspect returns a reason to leave target where it is, if the relocation's
// symbol shows that the address is not meant as that of the code there: the
// end of an array, a marker between functions, or an offset from another symbol.
// It is safe for concurrent use.
func (p *Program) Suspect(r *input.Reloc, target addr.In) (reason.Reason, bool) {
	symbols := &p.File.Symbols
	symbol := &symbols.All[r.Symbol()]
	frag := p.FragmentAt(target)
	switch {
	case r.Symbol() == 0 || !symbol.IsDefined() || symbol.IsSection():
		home := symbols.Home(r.Symbol())
		return reason.NamedAsData, frag != nil && home != nil && !home.IsCode()
	case !symbols.InCode(r.Symbol()):
		return reason.NamedAsData, frag != nil
	case p.FragmentAt(symbol.Value) != frag:
		return reason.NamedByOffset, !symbol.IsIndirect() || frag != nil
	}
	return reason.NamedAsData, frag != nil && !symbol.IsFunc() && target == frag.Start && !frag.Unexplained
}

// PinSuspect pins both the code at target and that which the relocation's symbol may mean.
func (p *Draft) PinSuspect(r *input.Reloc, target addr.In, why reason.Reason) {
	p.Pin(target, why)
	if symbol := &p.File.Symbols.All[r.Symbol()]; p.File.Symbols.InCode(r.Symbol()) && !symbol.IsSection() {
		p.Pin(symbol.Value, why)
		if frag := p.FragmentAt(symbol.Value - 1); frag != nil && !symbol.IsFunc() && frag.End == symbol.Value && frag.Section == p.File.Symbols.Home(r.Symbol()) {
			frag.Restrict(Pinned, why)
		}
	}
}
