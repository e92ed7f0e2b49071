package passes

import (
	"cmp"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
)

// Sizer returns the size of a function's first fragment.
type Sizer func(*program.Graph) uint64

// KeepWithinRoom moves blocks to a second fragment until the first fits where the
// function is, and reports whether it does. Blocks that the compiler had split
// off go first. Of the others, only those go that no stack trace can name.
func KeepWithinRoom(p *program.Program, f *program.Graph, size Sizer) bool {
	const rounds = 4
	room := f.Fragments[0].Room().Size()
	evict(f, func(c chain) bool { return f.Blocks[c[0]].Fragment > 0 && c.count(f) == 0 })
	for round := 0; ; round++ {
		now := size(f)
		if now <= room || round == rounds || f.Fragments[0].Unsplit {
			return now <= room
		}
		candidates := slices.DeleteFunc(chainsOf(f)[1:], func(c chain) bool { return f.Blocks[c[0]].Fragment == 0 && c.showsInTraces(p, f) })
		slices.SortStableFunc(candidates, func(a, b chain) int {
			return cmp.Or(cmp.Compare(a.count(f), b.count(f)), cmp.Compare(b.size(f), a.size(f)))
		})
		chosen := map[program.BlockID]bool{}
		for excess := int64(now - room); excess > 0 && len(candidates) > 0; candidates = candidates[1:] {
			chosen[candidates[0][0]] = true
			excess -= max(1, int64(candidates[0].size(f))-2*farJumpCost)
		}
		evict(f, func(c chain) bool { return chosen[c[0]] })
	}
}

// evict moves some chains, but not the entry's, from the first fragment to the end of the second.
func evict(f *program.Graph, chosen func(chain) bool) {
	var kept, evicted []chain
	for i, c := range chainsOf(f) {
		if i > 0 && chosen(c) {
			evicted = append(evicted, c)
		} else {
			kept = append(kept, c)
		}
	}
	if len(evicted) > 0 {
		f.Layout = [][]program.BlockID{join(kept), append(slices.Concat(f.Layout[1:]...), join(evicted)...)}
	}
}

// showsInTraces reports whether the chain has a call or a trap.
func (c chain) showsInTraces(p *program.Program, f *program.Graph) bool {
	var inst isa.Inst
	for _, id := range c {
		b := &f.Blocks[id]
		for at := b.Start; at < b.Body().End; at += addr.In(inst.Len) {
			p.Arch.Decode(f.Fragments[b.Fragment].Bytes(at), at, &inst)
			if inst.Flow == isa.Call || inst.Flow == isa.IndirectCall || inst.Flow >= isa.Trap {
				return true
			}
		}
	}
	return false
}
