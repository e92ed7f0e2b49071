package attach

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
)

// weighByTransfers sets the counts from records of branches and calls. Whoever
// wrote them may have cut the code into other blocks, so a record that lies
// within one of ours only shows that the block ran, and an edge that was no
// edge to them gets what flows into it.
func (w *weigher) weighByTransfers(heat *program.Heat) {
	f := heat.Graph
	n := len(f.Blocks)
	w.flows = append(w.flows[:0], make([]uint64, 3*n)...)
	inflow, outflow, returned := w.flows[:n], w.flows[n:2*n], w.flows[2*n:]
	var site program.Call // the latest call site, with the sum over its targets
	var from, to program.BlockID
	for _, t := range w.transfers {
		// Most transfers come in the order of their blocks, and follow an edge.
		from = f.BlockNear(t.From, from, from+1)
		if from == program.Outside {
			to = f.BlockAt(t.To)
		} else {
			to = f.BlockNear(t.To, f.Blocks[from].Next.To, f.Blocks[from].Taken.To)
		}
		enters := to != program.Outside && f.Blocks[to].Start == t.To
		if from == program.Outside {
			if enters && isReturnPoint(f, to) {
				returned[to-1] += t.Count
			} else if enters {
				inflow[to] += t.Count
			} else if to != program.Outside {
				f.Blocks[to].Count = max(f.Blocks[to].Count, t.Count)
			}
			continue
		}
		b := &f.Blocks[from]
		isJump := b.JumpSize > 0 && t.From == b.Body().End
		switch {
		case t.From >= b.Code().End && b.JumpSize > 0:
			// Padding behind a branch, which the branch's own record covers.
		case isJump && b.Exit == program.Branch && isTaken(f, b, t.To):
			b.Taken.Count += t.Count
		case t.To != b.Next.Target && (isJump || enters && b.Exit == program.Goto) && countThreaded(f, b, t):
		case isJump:
			b.Next.Count += t.Count
		case b.Last == isa.IndirectJump && enters && to != 0:
			f.Indirect = append(f.Indirect, program.IndirectEdge{From: from, To: to, Count: t.Count})
		case b.Exit == program.Goto && b.JumpSize == 0 && enters && to == b.Next.To:
			b.Next.Count += t.Count
		default:
			if site.From != t.From {
				site = program.Call{From: t.From}
			}
			site.Count += t.Count
			b.Count = max(b.Count, site.Count)
			if enters {
				inflow[to] += t.Count
			}
		}
	}
	for id, count := range returned {
		f.Blocks[id].Next.Count = max(f.Blocks[id].Next.Count, count)
	}
	balance(f, inflow, outflow)
	if isBlind(f) {
		f.Weighted = false
		heat.Bytes = f.Blocks[0].Count * min(f.Size(), bytesPerBlindCall)
	} else {
		estimateUnrecorded(f)
	}
}

// bytesPerBlindCall bounds how much of a function is taken to run in a call, if its counts are of no use.
const bytesPerBlindCall = 1 << 12

// isBlind reports whether much of a split function's flow vanishes at its branches. llvm-bolt's
// instrumentation loses count when a cold fragment jumps back, and the compiler's layout is then the better one.
func isBlind(f *program.Graph) bool {
	const leastLoss, share = 32, 10
	var recorded, lost, unrecorded uint64
	for id := range f.Blocks {
		if b := &f.Blocks[id]; b.Exit == program.Branch && b.Last == isa.Branch {
			out := b.Taken.Count + b.Next.Count
			recorded += out
			lost += b.Count - min(b.Count, out)
			if out == 0 {
				unrecorded += b.Count
			}
		}
	}
	return len(f.Fragments) > 1 && lost >= leastLoss && (lost > recorded/share || unrecorded > f.Blocks[0].Count/share)
}

// isTaken reports whether a record from a branch to target says that it was taken.
func isTaken(f *program.Graph, b *program.Block, target addr.In) bool {
	if b.Taken.To == program.Outside {
		return target == b.Taken.Target || target == 0
	}
	// llvm-bolt's instrumentation names only the start of another fragment.
	frag := f.Blocks[b.Taken.To].Fragment
	return target == b.Taken.Target || frag != b.Fragment && target == f.Fragments[frag].Start
}

// isReturnPoint tells a block that other functions reach only by returning from the call before it.
func isReturnPoint(f *program.Graph, id program.BlockID) bool {
	if id == 0 || f.Blocks[id].RefKinds&^(program.ByOwnJump|program.AsSite) != 0 {
		return false
	}
	before := &f.Blocks[id-1]
	return before.Exit == program.Goto && before.Next.To == id && (before.Last == isa.Call || before.Last == isa.IndirectCall)
}

// countThreaded takes a record from a rewritten file, whose jump skips blocks that only jump, and
// counts it on all the edges between. It reports whether the record is of that kind.
func countThreaded(f *program.Graph, b *program.Block, t program.Call) bool {
	const maxHops = 16
	for first := range b.Edges {
		var path [maxHops]*program.Edge
		for hops, e := 0, first; hops < maxHops; hops++ {
			path[hops] = e
			if e.Target == t.To {
				for _, passed := range path[:hops+1] {
					passed.Count += t.Count
				}
				return true
			}
			if e.To == program.Outside || f.Blocks[e.To].BodySize > 0 || f.Blocks[e.To].Exit != program.Goto {
				break
			}
			e = &f.Blocks[e.To].Next
		}
	}
	return false
}

// estimateUnrecorded deals with a branch that was reached often but has no record
// for either edge: the profile is blind there, as llvm-bolt's is in split
// functions. Its count is halved onwards, through all blocks that have none.
func estimateUnrecorded(f *program.Graph) {
	var work []program.BlockID
	for id := range f.Blocks {
		if b := &f.Blocks[id]; b.Exit == program.Branch && b.Count > 1 && b.Taken.Count+b.Next.Count == 0 {
			work = append(work, program.BlockID(id))
		}
	}
	for ; len(work) > 0; work = work[1:] {
		b := &f.Blocks[work[0]]
		for e := range b.Edges {
			e.Count = b.Count
			if b.Exit == program.Branch {
				e.Count = (b.Count + 1) / 2
			}
			if e.To != program.Outside && f.Blocks[e.To].Count == 0 {
				f.Blocks[e.To].Count = e.Count
				work = append(work, e.To)
			}
		}
	}
}

// balance makes each block's count the larger of what flows in and out. outflow starts as zeros.
func balance(f *program.Graph, inflow, outflow []uint64) {
	add := func(from, to program.BlockID, count uint64) {
		outflow[from] += count
		if to != program.Outside {
			inflow[to] += count
		}
	}
	for id := range f.Blocks {
		for e := range f.Blocks[id].Edges {
			add(program.BlockID(id), e.To, e.Count)
		}
	}
	for _, e := range f.Indirect {
		add(e.From, e.To, e.Count)
	}
	for id := range f.Blocks {
		b := &f.Blocks[id]
		// To llvm-bolt, a branch and a jump behind it are one block, with no edge between.
		if to := b.Next.To; b.Exit == program.Branch && b.Next.Count == 0 && to == program.BlockID(id+1) && f.Blocks[to].BodySize == 0 {
			b.Next.Count = outflow[to] - min(outflow[to], inflow[to])
			add(program.BlockID(id), to, b.Next.Count)
		}
		b.Count = max(b.Count, inflow[id], outflow[id])
		// Behind a call, no record may well mean that it never came back.
		mayStop := b.Last == isa.Call || b.Last == isa.IndirectCall || b.Last >= isa.Trap
		if b.Exit == program.Goto && b.Next.Count == 0 && !mayStop {
			b.Next.Count = b.Count
			add(program.BlockID(id), b.Next.To, b.Count)
		}
	}
	for id := range f.Blocks {
		f.Blocks[id].Count = max(f.Blocks[id].Count, inflow[id])
	}
}
