package lift

import (
	"cmp"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
)

// TraceJumps returns a function's indirect jumps, and where each gets its target.
func TraceJumps(p *program.Program, f *program.Function) ([]addr.In, []isa.Source) {
	b := newBody(p, f, nil)
	return b.jumps, p.Arch.TraceIndirect(b, b.jumps)
}

// newBody takes the edges that tables are known to give. Any indirect jump may lead to any other label.
func newBody(p *program.Program, f *program.Function, cases []flowEdge) *body {
	b := &body{p: p, edges: slices.Clone(cases), ways: map[addr.In]program.Way{}}
	var inst isa.Inst
	for _, part := range f.Parts {
		b.ways[part.Start] = part.Ways
		for _, label := range part.Labels {
			b.ways[label.At] = label.Ways
		}
		for at := part.Start; at < part.End; at += addr.In(inst.Len) {
			p.Arch.Decode(part.Bytes(at), at, &inst)
			next := at + addr.In(inst.Len)
			switch inst.Flow {
			case isa.IndirectJump:
				b.jumps = append(b.jumps, at)
			case isa.Jump, isa.Branch:
				b.edges = append(b.edges, flowEdge{at, inst.Target})
			}
			if !inst.Flow.Ends() && (inst.Flow != isa.Call || !p.NeverReturns(inst.Target)) {
				b.edges = append(b.edges, flowEdge{at, next})
			}
		}
	}
	for _, e := range cases {
		b.ways[e.to] &^= program.ByTable
	}
	b.entry = f.Entry()
	slices.SortFunc(b.edges, func(x, y flowEdge) int { return cmp.Or(cmp.Compare(x.to, y.to), cmp.Compare(x.from, y.from)) })
	return b
}

type flowEdge struct{ from, to addr.In }

// body implements isa.Body.
type body struct {
	p     *program.Program
	entry addr.In
	edges []flowEdge // by target
	jumps []addr.In
	ways  map[addr.In]program.Way
}

func (b *body) Bytes(at addr.In) []byte { return b.p.PartAt(at).Bytes(at) }

func (b *body) Predecessors(buf []addr.In, at addr.In) ([]addr.In, bool) {
	i, _ := slices.BinarySearchFunc(b.edges, at, func(e flowEdge, a addr.In) int { return cmp.Compare(e.to, a) })
	for ; i < len(b.edges) && b.edges[i].to == at; i++ {
		buf = append(buf, b.edges[i].from)
	}
	ways := b.ways[at]
	if at != b.entry && ways&(program.ByTable|program.ByPointer|program.ByAddress) != 0 {
		buf = append(buf, b.jumps...)
	}
	return buf, at == b.entry || ways&program.FromOutside != 0
}
