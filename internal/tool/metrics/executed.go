package metrics

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
)

// Executed is how often each kind of instruction runs in the functions whose blocks have counts.
type Executed struct {
	Instructions uint64
	// A conditional branch that leaves its function counts as forward.
	Forward, Backward    Branches
	Jumps, IndirectJumps uint64
	// Calls includes the indirect ones, and those to PLT entries.
	Calls, IndirectCalls, PLTCalls uint64
}

// Branches is how often conditional jumps run, and how often they are taken.
type Branches struct{ Executed, Taken uint64 }

// TakenBranches is how often a direct jump is taken.
func (e *Executed) TakenBranches() uint64 { return e.Forward.Taken + e.Backward.Taken + e.Jumps }

func (e *Executed) add(other Executed) {
	e.Instructions += other.Instructions
	e.Forward.add(other.Forward)
	e.Backward.add(other.Backward)
	e.Jumps += other.Jumps
	e.IndirectJumps += other.IndirectJumps
	e.Calls += other.Calls
	e.IndirectCalls += other.IndirectCalls
	e.PLTCalls += other.PLTCalls
}

func (b *Branches) add(other Branches) {
	b.Executed += other.Executed
	b.Taken += other.Taken
}

// counter counts one function after another, reusing its buffers.
type counter struct {
	inst   isa.Inst
	placed []bool
}

// inInput counts a function that no pass has changed yet.
func (c *counter) inInput(p *program.Program, f *program.Graph, _ Executed) (e Executed) {
	for id := range f.Blocks {
		b := &f.Blocks[id]
		e.addBody(p, program.OwnCallees{}, f, b, &c.inst)
		if b.Exit == program.Branch {
			e.addBranch(b, &b.Taken, b.Taken.To != program.Outside && int(b.Taken.To) <= id)
		} else if b.JumpSize > 0 {
			e.addJump(&b.Next)
		}
	}
	return e
}

// inLayout counts a function with the jumps that its new layout needs. Unless calls are bound, its bodies count as they did in the input.
func (c *counter) inLayout(p *program.Program, f *program.Graph, inInput Executed) (e Executed) {
	binds := len(p.Bound.BySlot) > 0
	if !binds {
		e = inInput.withoutDirectJumps()
	}
	c.placed = append(c.placed[:0], make([]bool, len(f.Blocks))...)
	placed := c.placed
	for _, outFrag := range f.Layout {
		for i, id := range outFrag {
			b, next := &f.Blocks[id], program.Outside
			if i+1 < len(outFrag) {
				next = outFrag[i+1]
			}
			placed[id] = true
			if binds {
				e.addBody(p, p.Bound, f, b, &c.inst)
			}
			e.applyEdits(p, f, b, &c.inst)
			conditional, _, always := b.Jumps(next)
			if conditional != nil {
				e.addBranch(b, conditional, conditional.To != program.Outside && placed[conditional.To])
			}
			if always != nil {
				e.addJump(always)
			}
		}
	}
	return e
}

func (e Executed) withoutDirectJumps() Executed {
	e.Instructions -= e.Forward.Executed + e.Backward.Executed + e.Jumps
	e.Forward, e.Backward, e.Jumps = Branches{}, Branches{}, 0
	return e
}

func (e *Executed) addBranch(b *program.Block, taken *program.Edge, backward bool) {
	runs, direction := b.Taken.Count+b.Next.Count, &e.Forward
	if backward {
		direction = &e.Backward
	}
	direction.add(Branches{runs, taken.Count})
	e.Instructions += runs
}

func (e *Executed) addJump(edge *program.Edge) {
	e.Jumps += edge.Count
	e.Instructions += edge.Count
}

func (e *Executed) addBody(p *program.Program, bound program.OwnCallees, f *program.Graph, b *program.Block, inst *isa.Inst) {
	if b.Count == 0 || b.BodySize == 0 {
		return
	}
	code := f.Fragments[b.Fragment].Bytes(b.Start)
	for at := b.Start; at < b.Body().End; at += addr.In(inst.Len) {
		p.Arch.Decode(code[at-b.Start:], at, inst)
		if inst.Flow == isa.Invalid {
			return
		}
		e.Instructions += b.Count
		if bound.Of(inst) != 0 {
			if inst.Flow == isa.IndirectJump {
				e.Jumps += b.Count
			} else {
				e.Calls += b.Count
			}
			continue
		}
		switch inst.Flow {
		case isa.IndirectJump:
			e.IndirectJumps += b.Count
		case isa.IndirectCall:
			e.Calls += b.Count
			e.IndirectCalls += b.Count
		case isa.Call:
			e.Calls += b.Count
			if _, toPLT := p.PLT[inst.Target]; toPLT {
				e.PLTCalls += b.Count
			}
		}
	}
}

// applyEdits counts the calls to PLT entries that a block has lost. They are replaced only by calls through the GOT.
func (e *Executed) applyEdits(p *program.Program, f *program.Graph, b *program.Block, inst *isa.Inst) {
	for _, edit := range f.EditsOf(b) {
		if edit.Replaces == 0 {
			continue
		}
		p.Arch.Decode(f.Fragments[b.Fragment].Bytes(edit.At), edit.At, inst)
		if _, toPLT := p.PLT[inst.Target]; toPLT && inst.Flow == isa.Call && p.Bound.Of(inst) == 0 {
			e.PLTCalls -= b.Count
			e.IndirectCalls += b.Count
		}
	}
}
