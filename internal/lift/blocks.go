package lift

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
)

// Builder makes control-flow graphs, reusing its buffers. The zero value is ready.
type Builder struct {
	p      *program.Program
	insts  []instruction
	leader bitmap
	blocks []program.Block
	inst   isa.Inst
}

// instruction is what block building needs of one.
type instruction struct {
	at, target addr.In
	cond       isa.Cond
	size       uint32
	flow       isa.Flow
}

func (i *instruction) end() addr.In { return i.at + addr.In(i.size) }

// paddingAlign is the least alignment that nops are taken to be padding for.
const paddingAlign = 8

// Graph returns the graph of a free function, with its blocks in the input's order.
//
// Calls and traps do not end a block, and control is taken to go on behind
// them: a wrong guess that it does not would break the program, while a
// needless jump in cold code costs nothing.
func (b *Builder) Graph(p *program.Program, function *program.Function) *program.Graph {
	f := b.build(p, function)
	f.Blocks = slices.Clone(f.Blocks)
	return f
}

// Sketch is Graph for a caller that is done with the graph before the builder's next use.
func (b *Builder) Sketch(p *program.Program, function *program.Function) *program.Graph {
	f := b.build(p, function)
	f.Blocks = slices.Grow(f.Blocks, len(f.Blocks)) // for those that get added
	b.blocks = f.Blocks
	return f
}

// build returns a graph whose blocks are in the builder's buffer.
func (b *Builder) build(p *program.Program, function *program.Function) *program.Graph {
	f := &program.Graph{Function: function}
	b.p, b.blocks = p, b.blocks[:0]
	for i, frag := range f.Fragments {
		b.decode(frag)
		b.cut(frag, uint32(i))
	}
	f.Blocks = b.blocks
	for id := range blockCount(f) {
		block := &f.Blocks[id]
		for e := range block.Edges {
			if next := id + 1; next < blockCount(f) && !f.Blocks[next].Added && f.Blocks[next].Start == e.Target {
				e.To = next
			} else {
				e.To = f.BlockAt(e.Target)
			}
		}
		if block.Exit == program.Branch && block.Next.Target == 0 {
			block.Next.To = blockCount(f)
			f.Blocks = append(f.Blocks, program.Block{Start: block.Body().End, Fragment: block.Fragment, Exit: program.Trap, Added: true})
		}
	}
	for _, frag := range f.Fragments {
		for _, a := range frag.Bundles {
			if a.Wider != nil {
				f.AddEdit(f.BlockAt(a.Start), program.Edit{At: a.Start, Code: a.Wider, Replaces: uint8(a.Size())})
			}
		}
		for _, ref := range frag.Refs {
			if at, size := frag.PlaceOf(ref), ref.Field.Size(); ref.Field.Short() && !ref.Use.Transfers() {
				f.AddEdit(f.BlockAt(at), program.Edit{At: at, Code: p.Arch.Traits().PagedAddressing.Widen(frag.Bytes(at)[:size], at), Replaces: uint8(size)})
			}
		}
	}
	order := make([]program.BlockID, len(f.Blocks))
	for i := range order {
		order[i] = program.BlockID(i)
	}
	f.Layout = [][]program.BlockID{order}
	return f
}

func blockCount(f *program.Graph) program.BlockID { return program.BlockID(len(f.Blocks)) }

// decode lists a fragment's instructions, and marks those that must start a block.
func (b *Builder) decode(frag *program.InputFragment) {
	const usualLength = 4
	b.insts = slices.Grow(b.insts[:0], int(frag.Size()/usualLength))
	b.leader = append(b.leader[:0], make(bitmap, frag.Size()/64+1)...)
	inst, bundles, arch, code := &b.inst, frag.Bundles, b.p.Arch, frag.Bytes(frag.Start)
	for at := frag.Start; at < frag.End; at += addr.In(inst.Len) {
		arch.Decode(code[at-frag.Start:], at, inst)
		if len(bundles) > 0 && at >= bundles[0].Start {
			if at+addr.In(inst.Len) >= bundles[0].End {
				b.addBundle(frag, &bundles[0], inst.Flow)
				bundles = bundles[1:]
			}
			continue
		}
		// Copying a whole instruction would stall the processor, which has just stored it field by field.
		b.insts = append(b.insts, instruction{})
		listed := &b.insts[len(b.insts)-1]
		listed.at, listed.target, listed.size = at, inst.Target, uint32(inst.Len)
		listed.cond, listed.flow = inst.Cond, inst.Flow
		if (inst.Flow == isa.Jump || inst.Flow == isa.Branch) && frag.Contains(inst.Target) {
			b.leader.set(inst.Target - frag.Start)
		}
	}
	for _, label := range frag.Labels {
		if label.At < frag.End && label.RefKinds != program.AsSite {
			b.leader.set(label.At - frag.Start)
		}
	}
}

// addBundle lists a bundle as one instruction, which ends its block only if control never goes on behind it.
func (b *Builder) addBundle(frag *program.InputFragment, a *program.Bundle, last isa.Flow) {
	whole := instruction{at: a.Start, size: uint32(a.Size()), flow: isa.Plain}
	if endsBlock(last) && last != isa.Branch && a.Traits&program.BundleRewritten == 0 {
		whole.flow = isa.Return
	}
	b.insts = append(b.insts, whole)
}

// cut turns a fragment's instructions into blocks.
func (b *Builder) cut(frag *program.InputFragment, index uint32) {
	const usualBlock = 4 // instructions
	b.blocks = slices.Grow(b.blocks, len(b.insts)/usualBlock)
	labels := labelCursor{frag, frag.Labels}
	for insts := b.insts; len(insts) > 0; {
		b.blocks = append(b.blocks, program.Block{})
		block := &b.blocks[len(b.blocks)-1]
		block.Start, block.Fragment, block.Exit = insts[0].at, index, program.Goto
		block.RefKinds = labels.refKindsAt(block.Start)
		// n instructions make the block, of which the first kept are no padding.
		n, kept := 0, 0
		for n < len(insts) && (n == 0 || !b.leader.has(insts[n].at-frag.Start)) {
			inst := &insts[n]
			// Nops at an entry may be there to be patched.
			isEntry := block.Start == frag.Start || block.RefKinds&program.FromOutside != 0
			onlyMarksSoFar := n == kept && block.Last <= isa.LandingMark && block.Last != isa.Plain
			atEntry := isEntry && onlyMarksSoFar
			n++
			if inst.flow != isa.Nop || atEntry || labels.refKindsAt(inst.at)&program.AsSite != 0 || frag.IsStatement(inst.at) {
				kept, block.Last = n, inst.flow
			}
			if endsBlock(inst.flow) {
				break
			}
		}
		ended := endsBlock(block.Last)
		if ended {
			n, kept = b.takePadding(frag, insts, n, &labels)
		}
		end := insts[n-1].end()
		if end%paddingAlign != 0 && end != frag.End && (!ended || block.Last == isa.Branch) {
			if ended {
				n, end = kept, insts[kept-1].end()
			} else {
				kept, block.Last = n, insts[n-1].flow
			}
		}
		b.finish(frag, block, insts[:kept], end)
		// A pointer to a return address may be compared with it.
		block.Sticky = end < frag.End && labels.refKindsAt(end)&program.ByPointer != 0 && block.PadSize == 0 && block.JumpSize == 0 &&
			(block.Last == isa.IndirectCall || block.Last == isa.Call && !b.p.NeverReturns(insts[kept-1].target))
		if a := frag.BundleAt(end - 1); a != nil && a.Traits&program.BundleSticks != 0 && block.Exit == program.Goto && end < frag.End {
			block.Sticky = true
		}
		insts = insts[n:]
	}
}

func endsBlock(f isa.Flow) bool {
	return f == isa.Jump || f == isa.Branch || f == isa.Return || f == isa.IndirectJump
}

// takePadding extends a block of n instructions that ends in a jump or return over the padding behind it.
func (b *Builder) takePadding(frag *program.InputFragment, insts []instruction, n int, labels *labelCursor) (all, kept int) {
	last := insts[n-1].flow
	kept = n
	for ; n < len(insts) && !b.leader.has(insts[n].at-frag.Start) && labels.refKindsAt(insts[n].at) == 0; n++ {
		isTrap := insts[n].flow == isa.Breakpoint && last != isa.Branch
		if insts[n].flow != isa.Nop && !isTrap || frag.IsStatement(insts[n].at) {
			break
		}
		// A trap directly behind a return stops straight-line speculation.
		if isTrap && insts[n-1].flow == last && last != isa.Jump {
			kept++
		}
	}
	return n, kept
}

// finish gives a block its sizes and its exit. insts are its instructions without the padding.
func (b *Builder) finish(frag *program.InputFragment, block *program.Block, insts []instruction, end addr.In) {
	codeEnd := block.Start
	var last *instruction
	if len(insts) > 0 {
		last = &insts[len(insts)-1]
		codeEnd = last.end()
	}
	block.BodySize = uint32(codeEnd - block.Start)
	block.PadSize = uint32(end - codeEnd)
	block.Next.Target = end
	if end == frag.End {
		block.Next.Target = frag.FallsTo
	}
	switch block.Last {
	case isa.Return, isa.IndirectJump:
		block.Exit = program.Stop
	case isa.Jump, isa.Branch:
		block.JumpSize = uint8(last.size)
		block.BodySize -= last.size
		if block.Last == isa.Jump {
			block.Next.Target, block.KeepsJump = last.target, frag.IsStatement(last.at)
		} else {
			block.Exit, block.Cond, block.Taken.Target = program.Branch, last.cond, last.target
		}
	default:
		if end == frag.End && !frag.Falls {
			block.Exit = program.Trap
		}
	}
}

// labelCursor reads a fragment's labels at addresses that mostly ascend.
type labelCursor struct {
	frag *program.InputFragment
	rest []program.Label
}

func (c *labelCursor) refKindsAt(a addr.In) program.RefKind {
	if a == c.frag.Start {
		return c.frag.RefKinds
	}
	for passed := len(c.frag.Labels) - len(c.rest); passed > 0 && c.frag.Labels[passed-1].At >= a; passed-- {
		c.rest = c.frag.Labels[passed-1:]
	}
	for len(c.rest) > 0 && c.rest[0].At < a {
		c.rest = c.rest[1:]
	}
	if len(c.rest) > 0 && c.rest[0].At == a {
		return c.rest[0].RefKinds
	}
	return 0
}

// LastInstruction returns the place that a profile gives as the source of a block's edges.
func LastInstruction(p *program.Program, f *program.Graph, b *program.Block) addr.In {
	if b.JumpSize > 0 || b.BodySize == 0 {
		return b.Body().End
	}
	return b.Start + addr.In(isa.LastIn(p.Arch, f.Fragments[b.Fragment].Bytes(b.Start)[:b.BodySize]))
}
