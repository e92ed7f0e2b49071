package emit

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
)

// Where branches have a short range, one that may be out of reach goes to a veneer at the end
// of its fragment, so that the way which falls through stays short. A call that may be out of reach
// is made long where it stands. Both are decided by bounds, before anything has an address.

// spreadOf is the most room that the fragments can take.
func spreadOf(p *program.Plan) int64 {
	if p.Arch.Traits().BranchRange == nil || p.Far != program.Near || len(p.Space) > 0 {
		return isa.Far
	}
	var size uint64
	for _, outFrag := range p.OutputFragments {
		size += outFrag.Align + cacheLine
		for _, frag := range outFrag.Fragments {
			size += frag.Room().Size()
		}
		if outFrag.Func != nil && outFrag.Graph == nil {
			return isa.Far
		}
		if f := outFrag.Graph; f != nil {
			size += longestSize(p, f, f.Layout[outFrag.Index])
		}
	}
	return int64(size)
}

func longestSize(p *program.Plan, f *program.Graph, order []program.BlockID) (size uint64) {
	if prefix := p.Prefix(f.Function); prefix != nil {
		size = prefix.Size()
	}
	for i, id := range order {
		b := &f.Blocks[id]
		size += uint64(b.BodySize)
		for _, e := range f.EditsOf(b) {
			size += uint64(len(e.Code.Bytes))
		}
		conditional, _, always := b.Jumps(successor(order, i))
		if conditional != nil {
			size += uint64(p.Arch.JumpSize(b.Cond, isa.Far))
		}
		if always != nil || b.Exit == program.Trap {
			size += uint64(p.Arch.JumpSize(isa.Always, isa.Far))
		}
	}
	return size
}

// successor returns the block that is placed behind another, or Outside.
func successor(order []program.BlockID, i int) program.BlockID {
	if i+1 < len(order) {
		return order[i+1]
	}
	return program.Outside
}

// extendReach returns a graph with the veneers and long calls that it needs.
func (a *Assembler) extendReach(p *program.Plan, f *program.Graph) *program.Graph {
	if p.Arch.Traits().BranchRange == nil {
		return f
	}
	f = f.Clone()
	outFragOf := make([]int, len(f.Blocks))
	for outFrag, order := range f.Layout {
		for _, id := range order {
			outFragOf[id] = outFrag
		}
	}
	for outFrag, order := range f.Layout {
		veneers := map[program.Edge]program.BlockID{}
		for i, id := range order {
			lengthenCalls(p, f, id)
			b := f.Blocks[id] // a copy, as the list may grow
			conditional, _, _ := b.Jumps(successor(order, i))
			for e := range b.Edges {
				distance := isa.Far
				if e.To != program.Outside {
					distance = a.spread
				}
				leaves := e.To == program.Outside || outFragOf[e.To] != outFrag
				if e.To == program.Outside && isFar(p, e.Target) || e == conditional && leaves && p.Arch.JumpSize(b.Cond, distance) > p.Arch.JumpSize(b.Cond, 0) {
					e.To = veneerFor(p, f, outFrag, &b, *e, veneers)
				}
			}
			f.Blocks[id].Next, f.Blocks[id].Taken = b.Next, b.Taken
		}
	}
	return f
}

// veneerFor returns the block at the end of a fragment that goes on along an edge.
func veneerFor(p *program.Plan, f *program.Graph, outFrag int, from *program.Block, e program.Edge, veneers map[program.Edge]program.BlockID) program.BlockID {
	way := program.Edge{Target: e.Target, To: e.To}
	id, has := veneers[way]
	if !has {
		id = program.BlockID(len(f.Blocks))
		veneers[way] = id
		f.Layout[outFrag] = append(f.Layout[outFrag][:len(f.Layout[outFrag]):len(f.Layout[outFrag])], id)
		f.Blocks = append(f.Blocks, program.Block{Start: from.Body().End, Fragment: from.Fragment, Exit: program.Goto, Next: way, Added: true})
		if e.To == program.Outside && isFar(p, e.Target) {
			f.Blocks[id].Exit = program.Stop
			f.AddEdit(id, program.Edit{At: from.Body().End, Code: longTransfer(p, isa.Jump, e.Target)})
		}
	}
	f.Blocks[id].Next.Count += e.Count
	return id
}

func lengthenCalls(p *program.Plan, f *program.Graph, id program.BlockID) {
	if p.Far == program.Near {
		return
	}
	b := &f.Blocks[id]
	frag := f.Fragments[b.Fragment]
	for _, ref := range frag.RefsIn(b.Body()) {
		if ref.Use == program.Calls && isFar(p, ref.Target) {
			f.AddEdit(id, program.Edit{At: frag.PlaceOf(ref), Code: longTransfer(p, isa.Call, ref.Target), Replaces: uint8(ref.Field.Size())})
		}
	}
}

// isFar reports whether a function may be out of the reach of moved code.
func isFar(p *program.Plan, target addr.In) bool {
	frag := p.FragmentAt(target)
	return p.Far == program.AllFar || p.Far == program.OldFar && (frag == nil || !p.Moves.Has(frag.Func) || frag.KeepsAddress)
}

func longTransfer(p *program.Plan, flow isa.Flow, target addr.In) *isa.Snippet {
	var first isa.Inst
	p.Arch.Decode(p.File.BytesAt(target, p.Arch.TrapSize()), target, &first)
	return p.Arch.Traits().BranchRange.LongTransfer(flow, target, p.DemandsMarks && first.Flow != isa.LandingMark)
}

// meetsErratum reports whether a fragment must not start at an address.
func (u *codeFragment) meetsErratum(p *program.Plan, start addr.Out) bool {
	errata := p.Arch.Traits().Errata
	if errata == nil {
		return false
	}
	// Its fields do not matter, so they are left as they are.
	code, made := make([]byte, 0, u.Size()), u.made
	for s := range u.Spans {
		if s.Kind == addrmap.Copied {
			code = append(code, p.File.BytesAt(s.In, int(s.InSize))...)
		} else {
			code = append(code, made[:s.OutSize]...)
			made = made[s.OutSize:]
		}
	}
	return errata.MeetsErratum(code, start)
}
