package lift

import (
	"cmp"
	"slices"
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
)

// traceJumps returns a function's indirect jumps, and where each gets its target.
func traceJumps(p *program.Program, f *program.Function) ([]addr.In, []isa.Source) {
	b := newBody(p, f, nil)
	return b.jumps, p.Arch.TraceIndirect(b, b.jumps)
}

// traceArithmetic is for a caller that need not tell a table of addresses from any other pointer.
func traceArithmetic(p *program.Program, f *program.Function) []isa.Source {
	b := newBody(p, f, nil)
	return p.Arch.TraceArithmetic(b, b.jumps)
}

// newBody takes the edges that tables are known to give. Any indirect jump may lead to any other label.
func newBody(p *program.Program, f *program.Function, cases []flowEdge) *body {
	b := &body{p: p, edges: slices.Clone(cases), refKinds: map[addr.In]program.RefKind{}}
	const usualLength = 4
	b.falls = make([]flowEdge, 0, f.Size()/usualLength)
	var inst isa.Inst
	for _, frag := range f.Fragments {
		b.refKinds[frag.Start] = frag.RefKinds
		for _, label := range frag.Labels {
			b.refKinds[label.At] = label.RefKinds
		}
		for at := frag.Start; at < frag.End; at += addr.In(inst.Len) {
			p.Arch.Decode(frag.Bytes(at), at, &inst)
			next := at + addr.In(inst.Len)
			switch inst.Flow {
			case isa.IndirectJump:
				b.jumps = append(b.jumps, at)
			case isa.Jump, isa.Branch:
				b.edges = append(b.edges, flowEdge{at, inst.Target})
			}
			if !inst.Flow.Ends() && (inst.Flow != isa.Call || !p.NeverReturns(inst.Target)) {
				b.falls = append(b.falls, flowEdge{at, next})
			}
		}
	}
	for _, e := range cases {
		b.refKinds[e.to] &^= program.ByTable
	}
	b.entry = f.Entry()
	byTarget := func(x, y flowEdge) int { return cmp.Compare(x.to, y.to) }
	slices.SortFunc(b.edges, byTarget)
	slices.SortFunc(b.falls, byTarget)
	return b
}

type flowEdge struct{ from, to addr.In }

// body implements isa.Body.
type body struct {
	p     *program.Program
	entry addr.In
	// Both are by target. Falls are kept apart, since they are many and mostly come in that order.
	edges, falls []flowEdge
	jumps        []addr.In
	refKinds     map[addr.In]program.RefKind
}

func (b *body) Bytes(at addr.In) []byte { return b.p.FragmentAt(at).Bytes(at) }

func (b *body) Predecessors(buf []addr.In, at addr.In) ([]addr.In, bool) {
	known := len(buf)
	for _, edges := range [...][]flowEdge{b.edges, b.falls} {
		i := sort.Search(len(edges), func(i int) bool { return edges[i].to >= at })
		for ; i < len(edges) && edges[i].to == at; i++ {
			buf = append(buf, edges[i].from)
		}
	}
	slices.Sort(buf[known:])
	refKinds := b.refKinds[at]
	if at != b.entry && refKinds&(program.ByTable|program.ByPointer|program.ByAddress) != 0 {
		buf = append(buf, b.jumps...)
	}
	return buf, at == b.entry || refKinds&program.FromOutside != 0
}
