package stale

import (
	"slices"

	"github.com/gobolt/gobolt/internal/outline"
)

// key is what two blocks have in common if they are alike.
type key uint64

func exactKey(b *outline.Block) key { return 1<<32 | key(b.Exact)<<16 | key(b.Loose) }
func looseKey(b *outline.Block) key { return key(b.Loose) }

// side is one of the two versions of a function.
type side struct {
	blocks       outline.Function
	partner      []outline.Index
	predecessors [][]outline.Index
}

func newSide(blocks outline.Function) side {
	s := side{blocks, slices.Repeat([]outline.Index{outline.None}, len(blocks)), make([][]outline.Index, len(blocks))}
	for i, b := range blocks {
		for _, to := range b.Successors {
			if to != outline.None {
				s.predecessors[to] = append(s.predecessors[to], outline.Index(i))
			}
		}
	}
	return s
}

func (s *side) isSingle(i outline.Index) bool {
	return i >= 0 && int(i) < len(s.blocks) && s.partner[i] == outline.None
}

// unique returns the single blocks among the candidates by key, with None for a key that several have.
func (s *side) unique(candidates []outline.Index, keyOf func(*outline.Block) key) map[key]outline.Index {
	found := map[key]outline.Index{}
	for _, i := range candidates {
		if !s.isSingle(i) {
			continue
		}
		k := keyOf(&s.blocks[i])
		if other, seen := found[k]; seen && other != i {
			i = outline.None
		}
		found[k] = i
	}
	return found
}

func (s *side) all() []outline.Index {
	all := make([]outline.Index, len(s.blocks))
	for i := range all {
		all[i] = outline.Index(i)
	}
	return all
}

// pairing says which blocks of two versions of a function are the same.
type pairing struct {
	old, now side
	// fresh are the old blocks whose neighbours are yet to be looked at.
	fresh []outline.Index
}

// pairBlocks starts from blocks whose hash is unique on both sides, and spreads to neighbours that
// are alike. That leaves fewer single blocks, of which more are unique, so it is done again.
func pairBlocks(old, now outline.Function) *pairing {
	p := &pairing{old: newSide(old), now: newSide(now)}
	if old.SameAs(now) {
		p.old.partner, p.now.partner = p.old.all(), p.now.all()
		return p
	}
	p.pair(0, 0)
	allOld, allNow := p.old.all(), p.now.all()
	for _, keyOf := range [...]func(*outline.Block) key{exactKey, looseKey, exactKey, looseKey} {
		p.pairUnique(allOld, allNow, keyOf)
		p.spread()
	}
	p.pairByPlace(allOld)
	return p
}

// pairByPlace pairs edited blocks, where each is the only single successor of a paired one.
func (p *pairing) pairByPlace(work []outline.Index) {
	anyKey := func(*outline.Block) key { return 0 }
	for ; len(work) > 0; work = work[1:] {
		if j := p.old.partner[work[0]]; j != outline.None {
			p.pairUnique(p.old.blocks[work[0]].Successors[:], p.now.blocks[j].Successors[:], anyKey)
			work, p.fresh = append(work, p.fresh...), nil
		}
	}
}

func (p *pairing) pair(old, now outline.Index) {
	p.old.partner[old], p.now.partner[now], p.fresh = now, old, append(p.fresh, old)
}

func (p *pairing) pairUnique(old, now []outline.Index, keyOf func(*outline.Block) key) {
	if !slices.ContainsFunc(old, p.old.isSingle) || !slices.ContainsFunc(now, p.now.isSingle) {
		return
	}
	inOld, inNow := p.old.unique(old, keyOf), p.now.unique(now, keyOf)
	for _, i := range old {
		if p.old.isSingle(i) {
			k := keyOf(&p.old.blocks[i])
			if j, found := inNow[k]; found && j != outline.None && inOld[k] == i {
				p.pair(i, j)
			}
		}
	}
}

func (p *pairing) spread() {
	for ; len(p.fresh) > 0; p.fresh = p.fresh[1:] {
		i := p.fresh[0]
		j := p.old.partner[i]
		for _, keyOf := range [...]func(*outline.Block) key{exactKey, looseKey} {
			p.pairUnique(p.old.blocks[i].Successors[:], p.now.blocks[j].Successors[:], keyOf)
			p.pairUnique(p.old.predecessors[i], p.now.predecessors[j], keyOf)
		}
		p.pairUnique([]outline.Index{i + 1}, []outline.Index{j + 1}, looseKey)
		p.pairUnique([]outline.Index{i - 1}, []outline.Index{j - 1}, looseKey)
	}
}

// isAlike reports whether a new block is paired with one that has the same operations.
func (p *pairing) isAlike(now outline.Index) bool {
	old := p.now.partner[now]
	return old != outline.None && p.old.blocks[old].Loose == p.now.blocks[now].Loose
}

// isExact reports whether a new block is paired with one that has the same bytes.
func (p *pairing) isExact(now outline.Index) bool {
	old := p.now.partner[now]
	return old != outline.None && exactKey(&p.old.blocks[old]) == exactKey(&p.now.blocks[now])
}

// isInverted reports whether a paired new block's branch is taken where the old one was not, if that can be told.
func (p *pairing) isInverted(now outline.Index) (inverted, known bool) {
	before, after := p.old.blocks[p.now.partner[now]].Successors, p.now.blocks[now].Successors
	if p.isExact(now) {
		return false, true
	}
	for way, to := range after {
		if to != outline.None && p.isAlike(to) {
			if was := slices.Index(before[:], p.now.partner[to]); was >= 0 {
				return was != way, true
			}
		}
	}
	return false, false
}
