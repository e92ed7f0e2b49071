package stale

import (
	"slices"

	"github.com/gobolt/gobolt/internal/profile/blockhash"
)

// side is one of the two versions of a function.
type side struct {
	blocks       blockhash.Function
	partner      []blockhash.Index
	predecessors [][]blockhash.Index
}

func newSide(blocks blockhash.Function) side {
	s := side{blocks, slices.Repeat([]blockhash.Index{blockhash.None}, len(blocks)), make([][]blockhash.Index, len(blocks))}
	for i, b := range blocks {
		for _, to := range b.Successors {
			if to != blockhash.None {
				s.predecessors[to] = append(s.predecessors[to], blockhash.Index(i))
			}
		}
	}
	return s
}

func (s *side) isUnpaired(i blockhash.Index) bool {
	return i >= 0 && int(i) < len(s.blocks) && s.partner[i] == blockhash.None
}

// unique returns the unpaired blocks among the candidates by key, with None for a key that several have.
func (s *side) unique(candidates []blockhash.Index, keyOf func(*blockhash.Block) blockhash.Key) map[blockhash.Key]blockhash.Index {
	found := map[blockhash.Key]blockhash.Index{}
	for _, i := range candidates {
		if !s.isUnpaired(i) {
			continue
		}
		k := keyOf(&s.blocks[i])
		if other, seen := found[k]; seen && other != i {
			i = blockhash.None
		}
		found[k] = i
	}
	return found
}

func (s *side) all() []blockhash.Index {
	all := make([]blockhash.Index, len(s.blocks))
	for i := range all {
		all[i] = blockhash.Index(i)
	}
	return all
}

// pairing says which blocks of two versions of a function are the same.
type pairing struct {
	old, now side
	// fresh are the old blocks whose neighbours are yet to be looked at.
	fresh []blockhash.Index
}

// pairBlocks starts from blocks whose hash is unique on both sides, and spreads to neighbours that
// are alike. That leaves fewer unpaired blocks, of which more are unique, so it is done again.
func pairBlocks(old, now blockhash.Function) *pairing {
	p := &pairing{old: newSide(old), now: newSide(now)}
	if old.SameAs(now) {
		p.old.partner = p.old.all()
		p.now.partner = p.now.all()
		return p
	}
	p.pair(0, 0)
	allOld, allNow := p.old.all(), p.now.all()
	for _, keyOf := range [...]func(*blockhash.Block) blockhash.Key{(*blockhash.Block).ExactKey, (*blockhash.Block).LooseKey, (*blockhash.Block).ExactKey, (*blockhash.Block).LooseKey} {
		p.pairUnique(allOld, allNow, keyOf)
		p.spread()
	}
	p.pairByPlace(allOld)
	return p
}

// pairByPlace pairs edited blocks, where each is the only unpaired successor of a paired one.
func (p *pairing) pairByPlace(work []blockhash.Index) {
	anyKey := func(*blockhash.Block) blockhash.Key { return 0 }
	for ; len(work) > 0; work = work[1:] {
		if j := p.old.partner[work[0]]; j != blockhash.None {
			p.pairUnique(p.old.blocks[work[0]].Successors[:], p.now.blocks[j].Successors[:], anyKey)
			work = append(work, p.fresh...)
			p.fresh = nil
		}
	}
}

func (p *pairing) pair(old, now blockhash.Index) {
	p.old.partner[old] = now
	p.now.partner[now] = old
	p.fresh = append(p.fresh, old)
}

func (p *pairing) pairUnique(old, now []blockhash.Index, keyOf func(*blockhash.Block) blockhash.Key) {
	if !slices.ContainsFunc(old, p.old.isUnpaired) || !slices.ContainsFunc(now, p.now.isUnpaired) {
		return
	}
	inOld, inNow := p.old.unique(old, keyOf), p.now.unique(now, keyOf)
	for _, i := range old {
		if p.old.isUnpaired(i) {
			k := keyOf(&p.old.blocks[i])
			if j, found := inNow[k]; found && j != blockhash.None && inOld[k] == i {
				p.pair(i, j)
			}
		}
	}
}

func (p *pairing) spread() {
	for ; len(p.fresh) > 0; p.fresh = p.fresh[1:] {
		i := p.fresh[0]
		j := p.old.partner[i]
		for _, keyOf := range [...]func(*blockhash.Block) blockhash.Key{(*blockhash.Block).ExactKey, (*blockhash.Block).LooseKey} {
			p.pairUnique(p.old.blocks[i].Successors[:], p.now.blocks[j].Successors[:], keyOf)
			p.pairUnique(p.old.predecessors[i], p.now.predecessors[j], keyOf)
		}
		p.pairUnique([]blockhash.Index{i + 1}, []blockhash.Index{j + 1}, (*blockhash.Block).LooseKey)
		p.pairUnique([]blockhash.Index{i - 1}, []blockhash.Index{j - 1}, (*blockhash.Block).LooseKey)
	}
}

// isAlike reports whether a new block is paired with one that has the same operations.
func (p *pairing) isAlike(now blockhash.Index) bool {
	old := p.now.partner[now]
	return old != blockhash.None && p.old.blocks[old].Loose == p.now.blocks[now].Loose
}

// isExact reports whether a new block is paired with one that has the same bytes.
func (p *pairing) isExact(now blockhash.Index) bool {
	old := p.now.partner[now]
	return old != blockhash.None && p.old.blocks[old].ExactKey() == p.now.blocks[now].ExactKey()
}

// isInverted reports whether a paired new block's branch is taken where the old one was not, if that can be told.
func (p *pairing) isInverted(now blockhash.Index) (inverted, known bool) {
	before, after := p.old.blocks[p.now.partner[now]].Successors, p.now.blocks[now].Successors
	if p.isExact(now) {
		return false, true
	}
	for slot, to := range after {
		if to != blockhash.None && p.isAlike(to) {
			if was := slices.Index(before[:], p.now.partner[to]); was >= 0 {
				return was != slot, true
			}
		}
	}
	return false, false
}
