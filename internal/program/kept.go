package program

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// Kept returns the functions that move, but whose old copy must stay: those that something
// may still name, and those that code which stays reaches by a short jump or by falling.
func (p *Program) Kept(moves func(*Function) bool) map[*Function]bool {
	kept := map[*Function]bool{}
	var work []*Part
	keep := func(part *Part) {
		if moves(part.Func) && !kept[part.Func] {
			kept[part.Func] = true
			work = append(work, part.Func.Parts...)
		}
	}
	for _, part := range p.Parts {
		if !moves(part.Func) {
			work = append(work, part)
		} else if part.KeepsBody || part.KeepsAddress {
			keep(part)
		}
	}
	for len(work) > 0 {
		part := work[len(work)-1]
		work = work[:len(work)-1]
		p.Leans(part, keep)
	}
	return kept
}

// Leans calls on for each part that must be where it is for as long as the given one is.
func (p *Program) Leans(part *Part, on func(*Part)) {
	for _, ref := range part.Refs {
		if ref.Field.Short() {
			if to := p.PartAt(ref.Target); to != nil {
				on(to)
			}
		}
	}
	if next := p.After(part); next != nil && (part.Falls || part.Glued) {
		on(next)
	}
	if part.Index > 0 && p.Parts[part.Index-1].Glued {
		on(p.Parts[part.Index-1])
	}
}

// EntryJump returns the whole instructions that a jump of some size would take at a part's entry, behind any landing mark.
func (p *Program) EntryJump(part *Part, size int) addr.Range {
	var inst isa.Inst
	start := part.Start
	p.Arch.Decode(part.Bytes(start), start, &inst)
	if inst.Flow == isa.LandingMark {
		start += addr.In(inst.Len)
	}
	end := start
	for ; end < min(start+addr.In(size), part.End); end += addr.In(inst.Len) {
		p.Arch.Decode(part.Bytes(end), end, &inst)
	}
	return addr.Range{Start: start, End: max(end, start+addr.In(size))}
}
