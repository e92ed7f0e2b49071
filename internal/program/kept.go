package program

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// Kept returns the functions that move, but whose old copy must stay: those that something
// may still name, and those that code which stays reaches by a short jump or by falling.
func (p *Program) Kept(moves func(*Function) bool) map[*Function]bool {
	kept := map[*Function]bool{}
	var work []*InputFragment
	keep := func(frag *InputFragment) {
		if moves(frag.Func) && !kept[frag.Func] {
			kept[frag.Func] = true
			work = append(work, frag.Func.Fragments...)
		}
	}
	for _, frag := range p.Fragments {
		if !moves(frag.Func) {
			work = append(work, frag)
		} else if frag.KeepsBody || frag.KeepsAddress {
			keep(frag)
		}
	}
	for len(work) > 0 {
		frag := work[len(work)-1]
		work = work[:len(work)-1]
		p.Leans(frag, keep)
	}
	return kept
}

// Leans calls on for each fragment that must be where it is for as long as the given one is.
func (p *Program) Leans(frag *InputFragment, on func(*InputFragment)) {
	for _, ref := range frag.Refs {
		if ref.Field.Short() {
			if to := p.FragmentAt(ref.Target); to != nil {
				on(to)
			}
		}
	}
	if next := p.After(frag); next != nil && (frag.Falls || frag.Glued) {
		on(next)
	}
	if frag.Index > 0 && p.Fragments[frag.Index-1].Glued {
		on(p.Fragments[frag.Index-1])
	}
}

// EntryJump returns the whole instructions that a jump of some size would take at a fragment's entry, behind any landing mark.
func (p *Program) EntryJump(frag *InputFragment, size int) addr.Range {
	var inst isa.Inst
	start := frag.Start
	p.Arch.Decode(frag.Bytes(start), start, &inst)
	if inst.Flow == isa.LandingMark {
		start += addr.In(inst.Len)
	}
	end := start
	for ; end < min(start+addr.In(size), frag.End); end += addr.In(inst.Len) {
		p.Arch.Decode(frag.Bytes(end), end, &inst)
	}
	return addr.Range{Start: start, End: max(end, start+addr.In(size))}
}
