package emit

import (
	"slices"
	"sync"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
)

// Assembler turns a function's blocks into code that lacks only an address.
// That takes far less memory than the blocks, which may then be dropped. It is
// safe for concurrent use on different functions.
type Assembler struct {
	p *program.Program
	// spread is the most that two fragments lie apart.
	spread  int64
	scratch sync.Pool

	// outFrags are by the index of the function.
	outFrags [][]code
}

// code is one output fragment of a function, at the address 0 until it is placed.
type code struct {
	addrmap.Fragment
	// made are the bytes of the spans that are not copied, in order.
	made  []byte
	jumps []farJump
	links []link
	// lines is how many cache lines a call touches, by where in a line the code starts; nil if it never ran.
	lines *[cacheLine]float32
	// lineCounts is how often each of its cache lines runs; nil unless it may be padded.
	lineCounts []lineCount
	// padded says that it has padding which is right only if the code starts a cache line.
	padded bool
}

// farJump is a jump that leaves its fragment.
type farJump struct {
	target addr.In // or, unless it goes to another function, an offset in outFrag
	offset uint32
	// outFrag is one of the function's fragments, or otherFunction.
	outFrag int32
	cond    isa.Cond
	size    uint8
}

const otherFunction = -1

// link is a field of an edit.
type link struct {
	value  addr.In // the input address, or the counter's number in its function
	offset uint32
	field  isa.Field
	to     isa.Anchor
	inEdit uint8 // the offset that its bytes are right for
}

// NewAssembler returns an assembler for the functions of a program.
func NewAssembler(p *program.Program) *Assembler {
	newAssembly := func() any { return &assembly{hasExceptionTables: !p.NoExceptionTables} }
	return &Assembler{p: p, spread: isa.Far, outFrags: make([][]code, len(p.Functions)), scratch: sync.Pool{New: newAssembly}}
}

// Assemble assembles all fragments of a function, whose blocks must not change any more.
func (a *Assembler) Assemble(plan *program.Plan, f *program.Graph) {
	as := a.scratch.Get().(*assembly)
	defer a.release(as)
	f = a.extendReach(plan, f)
	as.arch = a.p.Arch
	as.spread = a.spread
	as.f = f
	as.outFrags = make([]code, len(f.Layout))
	as.mayGrow = a.p.MayGrow
	as.resetSlots()
	for i := range as.outFrags {
		as.outFrags[i].End = as.relax(i)
	}
	hot, pads := &as.outFrags[0], mayPad(a.p, f)
	if pads && as.alignBlocks() {
		hot.End = as.relax(0)
		hot.padded = true
	} else {
		hot.lines = as.linesByPhase()
	}
	if pads {
		hot.lineCounts = as.lineCounts()
	}
	for i := range as.outFrags {
		as.write(i)
	}
	a.outFrags[f.Index] = as.outFrags
}

// release puts the buffers back, without their hold on the graph.
func (a *Assembler) release(as *assembly) {
	as.f = nil
	a.scratch.Put(as)
}

// prepare notes how far the plan's code may spread, and returns the graphs that are not assembled yet.
func (a *Assembler) prepare(plan *program.Plan) (graphs []*program.Graph) {
	a.spread = spreadOf(plan)
	for _, outFrag := range plan.OutputFragments {
		if outFrag.Graph != nil && outFrag.Index == 0 && a.outFrags[outFrag.Func.Index] == nil {
			graphs = append(graphs, outFrag.Graph)
		}
	}
	return graphs
}

// assembleAll assembles the graphs, and drops each from the list, so that the code of the next can take its memory.
func (a *Assembler) assembleAll(pool parallel.Pool, plan *program.Plan, graphs []*program.Graph) error {
	return parallel.EachWith(pool, len(graphs), func(_ *struct{}, i int) error {
		a.Assemble(plan, graphs[i])
		graphs[i] = nil
		return nil
	})
}

// EntrySize is the size that a function's first fragment has in its present layout.
func (a *Assembler) EntrySize(f *program.Graph) uint64 {
	as := a.scratch.Get().(*assembly)
	defer a.release(as)
	as.arch, as.spread, as.f = a.p.Arch, a.spread, f
	as.resetSlots()
	return uint64(as.relax(0))
}

// assembly is the work on one function. Its buffers serve the next too.
type assembly struct {
	arch    isa.Arch
	spread  int64
	mayGrow bool
	// hasExceptionTables says that no landing pad may start a fragment, as the offset 0 stands for none there.
	hasExceptionTables bool
	f                  *program.Graph
	slots              []slot // by block
	near               []nearJump
	paddings           []padding
	outFrags           []code

	spanList
	made  []byte
	jumps []farJump
	links []link
}

// write makes a fragment's spans and bytes.
func (as *assembly) write(outFrag int) {
	as.spans, as.made, as.jumps, as.links = as.spans[:0], as.made[:0], as.jumps[:0], as.links[:0]
	order, b := as.f.Layout[outFrag], new(placedBlock)
	const usualSpansPerBlock = 3
	as.spans = slices.Grow(as.spans, usualSpansPerBlock*len(order))
	for i := range order {
		as.look(b, order, i)
		if b.padding > 0 {
			as.arch.FillNops(as.room(int(b.padding)))
			as.add(addrmap.Span{Kind: addrmap.Padding, In: b.Start, Out: b.at - addr.Out(b.padding), OutSize: uint32(b.padding)})
		}
		as.blockAt, as.inLead = b.at, true
		// Behind the last instruction of a fragment, or a call that does not return, no rules hold.
		stateAtEnd := b.Body().End
		if b.JumpSize == 0 && b.BodySize > 0 && (b.Exit == program.Trap || stateAtEnd == as.f.Fragments[b.Fragment].End) {
			stateAtEnd--
		}
		as.writeBody(b, stateAtEnd)
		as.writeTail(outFrag, b, stateAtEnd)
	}
	c := &as.outFrags[outFrag]
	if outFrag == 0 {
		as.leaveRoomForPatch(c)
	}
	c.Owner = as.f.Entry()
	c.Index = outFrag
	c.SetSpans(as.spans)
	c.made, c.jumps, c.links = slices.Clone(as.made), clone(as.jumps), clone(as.links)
}

// leaveRoomForPatch pads a short function whose address is held, so that a jump written over its entry spares the next one.
func (as *assembly) leaveRoomForPatch(c *code) {
	const longestJump = 16
	entry := as.f.Fragments[0]
	room := addr.Out(min(longestJump, entry.Room().Size()))
	if !as.mayGrow || !entry.IsHeld() || entry.KeepsAddress || c.End >= room {
		return
	}
	as.arch.FillNops(as.room(int(room - c.End)))
	as.add(addrmap.Span{Kind: addrmap.Padding, In: entry.Start, Out: c.End, OutSize: uint32(room - c.End)})
	c.End = room
}

// clone is slices.Clone, but keeps no hold on the buffer when it is empty.
func clone[T farJump | link](s []T) []T { return append([]T(nil), s...) }

// room returns that many more bytes to fill.
func (as *assembly) room(size int) []byte {
	as.made = append(as.made, make([]byte, size)...)
	return as.made[len(as.made)-size:]
}

func (as *assembly) writeBody(b *placedBlock, stateAtEnd addr.In) {
	at, from := b.at, b.Start
	copyUntil := func(end addr.In) {
		size := uint32(end - from)
		as.add(addrmap.Span{Kind: addrmap.Copied, In: from, Out: at, InSize: size, OutSize: size})
		at, from = at+addr.Out(size), end
	}
	for _, e := range as.f.EditsOf(b.Block) {
		copyUntil(e.At)
		if e.Replaces > 0 {
			as.add(addrmap.Span{Kind: addrmap.Remade, In: e.At, Out: at, InSize: uint32(e.Replaces), OutSize: uint32(len(e.Code.Bytes))})
		} else {
			as.addInsertion(at, min(e.At, stateAtEnd), e.Code)
		}
		as.made = append(as.made, e.Code.Bytes...)
		for _, l := range e.Code.Links {
			if l.To == isa.ToCounter || l.To == isa.ToCounterNumber {
				l.Input = addr.In(e.Counter)
			}
			as.links = append(as.links, link{l.Input, uint32(at) + uint32(l.Offset), l.Field, l.To, l.Offset})
		}
		at, from = at+addr.Out(len(e.Code.Bytes)), from+addr.In(e.Replaces)
	}
	copyUntil(b.Body().End)
}

func (as *assembly) writeTail(outFrag int, b *placedBlock, stateAtEnd addr.In) {
	jump := func(at addr.Out, size uint8, cond isa.Cond, e *program.Edge) {
		bytes := as.room(int(size))
		if e.To == program.Outside {
			as.jumps = append(as.jumps, farJump{e.Target, uint32(at), otherFunction, cond, size})
		} else if to := &as.slots[e.To]; int(to.outFrag) != outFrag || !as.arch.PutJump(bytes, cond, at, to.at) {
			as.jumps = append(as.jumps, farJump{addr.In(to.at), uint32(at), int32(to.outFrag), cond, size})
		}
	}
	if b.ifTaken != nil {
		jump(b.jumpsAt(), b.conditional, b.cond, b.ifTaken)
	}
	if b.otherwise != nil {
		jump(b.jumpsAt()+addr.Out(b.conditional), b.always, isa.Always, b.otherwise)
	} else if b.always > 0 {
		as.arch.FillTraps(as.room(int(b.always)))
	}
	tail := addrmap.Span{Kind: addrmap.Remade, In: b.Body().End, Out: b.jumpsAt(), InSize: uint32(b.JumpSize) + b.PadSize}
	if b.JumpSize == 0 {
		as.add(tail)
		tail.Kind, tail.In, tail.InSize = addrmap.Added, stateAtEnd, 0
	}
	tail.OutSize = b.tailSize()
	as.add(tail)
}
