package attach

import (
	"cmp"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
)

// A library calls its exported functions through its PLT or GOT, and a profile shows such a call
// as leaving the file. The instruction tells the callee. Should another file interpose, only the layout suffers.

// addOwnCall notes a transfer that seems to leave the file, if it comes back to one of its functions.
func (g *gatherer) addOwnCall(from Place, count uint64) {
	var inst isa.Inst
	g.p.Arch.Decode(from.Fragment.Bytes(from.At), from.At, &inst)
	if callee := g.p.Own.Of(&inst); callee != 0 {
		g.Calls = append(g.Calls, program.Call{From: from.At, To: callee, Count: count})
	}
}

// throughPLT leads the calls to PLT entries on to the file's own functions, in place.
func throughPLT(p *program.Program, calls []program.Call) []program.Call {
	for i := range calls {
		calls[i].To = cmp.Or(p.Own.ByEntry[calls[i].To], calls[i].To)
	}
	return calls
}

// callsThroughGOT returns the calls and jumps through the slots of the file's own functions that the blocks' counts imply.
func callsThroughGOT(p *program.Program, f *program.Graph) (calls []program.Call) {
	namesSlot := func(ref program.Ref) bool { return p.Own.BySlot[ref.Target] != 0 }
	var inst isa.Inst
	for id := range f.Blocks {
		b := &f.Blocks[id]
		frag := f.Fragments[b.Fragment]
		if b.Count == 0 || !slices.ContainsFunc(frag.RefsIn(b.Body()), namesSlot) {
			continue
		}
		for at := b.Start; at < b.Body().End; at += addr.In(inst.Len) {
			p.Arch.Decode(frag.Bytes(at), at, &inst)
			if callee := p.Own.Of(&inst); callee != 0 && inst.Flow != isa.Call {
				calls = append(calls, program.Call{From: at, To: callee, Count: b.Count})
			}
		}
	}
	return calls
}
