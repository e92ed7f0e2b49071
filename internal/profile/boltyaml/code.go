package boltyaml

import (
	"cmp"
	"slices"
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
)

// code is a function as llvm-bolt sees it, which differs from package lift's view:
// a cold fragment is a function of its own, padding makes blocks, a trap ends one, and
// a jump directly behind a conditional one stays in that one's block.
type code struct {
	frag *program.InputFragment
	addr.Range
	insts []instruction
	// starts has the first instruction of each block.
	starts []position
	// unsized says that no symbol gives its size, so that llvm-bolt takes the padding behind it for code.
	unsized bool
}

// symbolSizes returns the size that the symbols give to the function at each address.
func symbolSizes(f *input.File) map[addr.In]uint64 {
	sizes := map[addr.In]uint64{}
	for i := range f.Names.All {
		if s := &f.Names.All[i]; s.IsFunc() {
			sizes[s.Value] = max(sizes[s.Value], s.Size)
		}
	}
	return sizes
}

// position is an index into code.insts.
type position int32

const nowhere position = -1

type instruction struct {
	at, target addr.In
	flow       isa.Flow
	// inert marks a jump to the function's end, which llvm-bolt takes for a nop.
	inert  bool
	leader bool // something leads here
}

// decode makes c the function from start to the end of its fragment, reusing c's buffers.
func (c *code) decode(arch isa.Arch, frag *program.InputFragment, start addr.In, size uint64) {
	c.unsized = size == 0 && !frag.Framed
	c.frag = frag
	c.Range = addr.Range{Start: start, End: frag.End}
	c.insts = c.insts[:0]
	var inst isa.Inst
	for at := start; at < c.End; at += addr.In(max(inst.Len, 1)) {
		arch.Decode(frag.Bytes(at), at, &inst)
		if inst.Flow == isa.FixedBranch {
			inst.Flow = isa.Branch
		}
		c.insts = append(c.insts, instruction{at: at, target: inst.Target, flow: inst.Flow})
	}
	// Our fragment takes in the padding behind it if something leads there, as a case that cannot happen does.
	for n := len(c.insts) - 1; size > 0 && uint64(c.insts[n].at-start) >= size && c.insts[n].isPadding(); n-- {
		c.End = c.insts[n].at
		c.insts = c.insts[:n]
	}
	for n := range c.insts {
		i := &c.insts[n]
		i.inert = i.isDirectJump() && i.target == c.End && c.End < frag.Limit
	}
	c.leadFromJumps()
	for _, label := range frag.Labels {
		if label.RefKinds&^(program.AsSite|program.AsData) != 0 {
			c.lead(label.At)
		}
	}
	c.cut()
}

// leadFromJumps marks the targets of jumps. One that skips a prefix, such as lock, makes that an instruction.
func (c *code) leadFromJumps() {
	var rests []instruction
	for _, jump := range c.insts {
		if !jump.isDirectJump() || !c.Contains(jump.target) {
			continue
		}
		if i := c.holding(jump.target); c.insts[i].at == jump.target {
			c.insts[i].leader = true
		} else if c.insts[i].flow == isa.Plain {
			rests = append(rests, instruction{at: jump.target, flow: isa.Plain, leader: true})
		}
	}
	if len(rests) > 0 {
		c.insts = append(c.insts, rests...)
		slices.SortFunc(c.insts, func(a, b instruction) int { return cmp.Compare(a.at, b.at) })
		c.insts = slices.Compact(c.insts)
	}
}

// lead says that a block starts at a. It takes effect at the next cut.
func (c *code) lead(a addr.In) {
	if i := c.find(a); i != nowhere {
		c.insts[i].leader = true
	}
}

func (c *code) cut() {
	c.starts = c.starts[:0]
	for i := range position(len(c.insts)) {
		if i == 0 || c.insts[i].leader || c.insts[i-1].endsBlock() && !c.isSecondJump(i) {
			c.starts = append(c.starts, i)
		}
	}
}

// blockCount is how many blocks llvm-bolt has for the function.
func (c *code) blockCount() uint32 {
	if c.unsized && c.End < c.frag.Limit && c.insts[len(c.insts)-1].endsBlock() {
		return uint32(len(c.starts)) + 1
	}
	return uint32(len(c.starts))
}

// isSecondJump reports whether an instruction is the jump that a conditional one falls into, in one block with it.
func (c *code) isSecondJump(i position) bool {
	if i == 0 || int(i) >= len(c.insts) {
		return false
	}
	before, inst := &c.insts[i-1], &c.insts[i]
	return !inst.leader && inst.flow == isa.Jump && c.Contains(inst.target) &&
		(before.flow == isa.Branch && c.Contains(before.target) || before.flow == isa.Trap || before.flow == isa.Halt)
}

func (i *instruction) isPadding() bool { return i.flow == isa.Nop || i.flow == isa.Trap }

func (i *instruction) isDirectJump() bool { return i.flow == isa.Jump || i.flow == isa.Branch }

func (i *instruction) endsBlock() bool { return (i.flow == isa.Branch || i.flow.Ends()) && !i.inert }

func (i *instruction) isIndirect() bool {
	return i.flow == isa.IndirectCall || i.flow == isa.IndirectJump
}

// mayCall reports whether llvm-bolt may list calls for an instruction.
func (c *code) mayCall(i *instruction) bool {
	return i.flow == isa.Call || i.isIndirect() || i.isDirectJump() && !c.Contains(i.target)
}

// find returns the instruction that starts at a.
func (c *code) find(a addr.In) position {
	i, found := slices.BinarySearchFunc(c.insts, a, func(i instruction, a addr.In) int { return cmp.Compare(i.at, a) })
	if !found {
		return nowhere
	}
	return position(i)
}

// holding returns the instruction that holds a, which lies in the function.
func (c *code) holding(a addr.In) position {
	return position(sort.Search(len(c.insts), func(i int) bool { return c.insts[i].at > a }) - 1)
}

// blockOf returns the block that holds an instruction.
func (c *code) blockOf(i position) blockNumber {
	return blockNumber(sort.Search(len(c.starts), func(n int) bool { return c.starts[n] > i }) - 1)
}

func (c *code) startsBlock(i position) bool { return i != nowhere && c.starts[c.blockOf(i)] == i }

// end returns the position behind a block.
func (c *code) end(n blockNumber) position {
	if int(n)+1 < len(c.starts) {
		return c.starts[n+1]
	}
	return position(len(c.insts))
}

// successors returns where a block leads without an indirect jump, the taken edge first.
func (c *code) successors(n blockNumber) []position {
	var all []position
	add := func(to position) {
		if to != nowhere && int(to) < len(c.insts) {
			all = append(all, to)
		}
	}
	end := c.end(n)
	if end-1 > c.starts[n] && c.isSecondJump(end-1) && c.insts[end-2].flow == isa.Branch {
		add(c.find(c.insts[end-2].target))
	}
	last := &c.insts[end-1]
	if last.isDirectJump() {
		add(c.find(last.target))
	}
	if !last.flow.Ends() || last.inert {
		add(end)
	}
	return all
}

// pastPadding returns the first instruction from i on that is no nop or is a leader.
func (c *code) pastPadding(i position) position {
	for int(i) < len(c.insts) && c.insts[i].flow == isa.Nop && !c.insts[i].leader {
		i++
	}
	return i
}

// entriesOf lists the places at which other code enters a fragment, in the order in which calls number them.
func entriesOf(frag *program.InputFragment) []addr.In {
	ways := program.FromOutside&^program.ByUnwinder | program.ByOwnJump
	if frag != frag.Func.Fragments[0] {
		ways |= program.ByTable | program.ByPointer
	}
	entries := []addr.In{frag.Start}
	for _, label := range frag.Labels {
		if label.RefKinds&ways != 0 && label.At < frag.End {
			entries = append(entries, label.At)
		}
	}
	return entries
}
