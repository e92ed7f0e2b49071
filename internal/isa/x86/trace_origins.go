package x86

import (
	"cmp"
	"math"
	"slices"

	"golang.org/x/arch/x86/x86asm"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// This file finds the origins of a value: the instructions that made it, looking
// through copies and spills. "The value in this location before that instruction"
// is a vertex, with edges to the values that it may be a copy of. All vertices of
// a strongly connected component have the same origins, so Tarjan's algorithm
// answers every query with one visit to each vertex, however many sites ask.

const (
	maxTraceDepth     = 1 << 17
	maxTraceVertices  = 1 << 20
	minSiteVertices   = 256 // what a site may still visit once those are used up
	minSharedJumpList = 4
)

// step is an instruction in the lazily built flow graph.
type step struct {
	effect
	at       addr.In
	preds    []*step
	entry    bool
	expanded bool // preds and entry are set
	// Most steps are in one vertex only, which is then kept here and not in the tracer's map. firstNumber counts from 1.
	firstLoc    location
	firstNumber int32
}

// location is a 64-bit register, or the 8-byte stack slot at offset from it.
type location struct {
	offset int32
	reg    registerSet
	isSlot bool
	// acrossCalls also looks behind calls that may clobber the register, as
	// gcc keeps values in those that it knows the callee leaves alone.
	acrossCalls bool
}

// locationOf returns the location that a 64-bit operand names.
func locationOf(arg x86asm.Arg) (location, bool) {
	if mem, ok := arg.(x86asm.Mem); ok {
		// Locals lie below a frame pointer; above rbp is more likely a struct.
		onStack := mem.Base == x86asm.RSP || mem.Base == x86asm.RBP && mem.Disp < 0
		slot := location{reg: containingRegister(mem.Base), offset: int32(mem.Disp), isSlot: true}
		return slot, onStack && mem.Index == 0 && mem.Segment == 0
	}
	return location{reg: containingRegister(arg)}, isReg64(arg)
}

// origins is what may have made a value.
type origins struct {
	makers  []*step
	outside bool // passed in, left by a call, or in a stack slot that was lost sight of
	unknown bool // the trace was given up

	parts []*origins // more origins, until flatten merges them in
	mark  int
}

type vertex struct {
	before *step
	loc    location
}

type tracer struct {
	lookups []lookup // of every table that was recognized
	// skipsLoads takes any address that is loaded for a pointer, without looking for its table.
	skipsLoads bool

	body  isa.Body
	steps map[addr.In]*step
	buf   []addr.In

	// Every label may list every indirect jump as a predecessor. One
	// step without effect stands for that list, to keep the edges linear.
	jumpList []addr.In
	jumpHub  *step

	numbers     map[vertex]int
	solved      []*origins // by vertex number; nil while its component is open
	open        []int
	makers      []*step    // of the open components
	parts       []*origins // likewise
	outside     *origins
	unknown     *origins
	vertexLimit int
	lastMark    int

	sources map[*step]isa.Source
}

func newTracer(body isa.Body) *tracer {
	return &tracer{
		body:    body,
		steps:   map[addr.In]*step{},
		numbers: map[vertex]int{},
		outside: &origins{outside: true},
		unknown: &origins{unknown: true},
		sources: map[*step]isa.Source{},
	}
}

func (t *tracer) stepAt(at addr.In) *step {
	s := t.steps[at]
	if s == nil {
		s = &step{at: at, effect: effectOf(t.body.Bytes(at), at)}
		t.steps[at] = s
	}
	return s
}

func (t *tracer) expand(s *step) {
	s.expanded = true
	t.buf, s.entry = t.body.Predecessors(t.buf[:0], s.at)
	preds := t.buf
	if t.jumpHub != nil {
		if i := slices.Index(preds, t.jumpList[0]); i >= 0 && slices.Equal(preds[i:min(i+len(t.jumpList), len(preds))], t.jumpList) {
			preds = slices.Delete(preds, i, i+len(t.jumpList))
			s.preds = append(s.preds, t.jumpHub)
		}
	}
	var jumps []*step
	for _, at := range preds {
		if pred := t.stepAt(at); pred.flow == isa.IndirectJump {
			jumps = append(jumps, pred)
		} else {
			s.preds = append(s.preds, pred)
		}
	}
	if len(jumps) >= minSharedJumpList {
		t.jumpHub = &step{preds: jumps, expanded: true}
		t.jumpList = nil
		for _, jump := range jumps {
			t.jumpList = append(t.jumpList, jump.at)
		}
		jumps = []*step{t.jumpHub}
	}
	s.preds = append(s.preds, jumps...)
}

// originsOf returns what may have made the value that an operand has before s.
func (t *tracer) originsOf(s *step, operand x86asm.Arg, acrossCalls bool) *origins {
	loc, ok := locationOf(operand)
	if !ok {
		return t.unknown
	}
	loc.acrossCalls = acrossCalls
	t.visit(vertex{s, loc}, 0)
	found := t.parts[0]
	t.parts = t.parts[:0]
	t.flatten(found)
	return found
}

func (t *tracer) numberOf(v vertex) (number int, seen bool) {
	if s := v.before; s.firstNumber == 0 || s.firstLoc == v.loc {
		return int(s.firstNumber) - 1, s.firstNumber != 0
	}
	number, seen = t.numbers[v]
	return number, seen
}

func (t *tracer) setNumber(v vertex, number int) {
	if s := v.before; s.firstNumber == 0 {
		s.firstLoc, s.firstNumber = v.loc, int32(number)+1
	} else {
		t.numbers[v] = number
	}
}

// closed is what visit returns for a vertex that leads to no open component.
const closed = math.MaxInt

// visit adds the origins of v to those of the open component, and returns the
// lowest number of an open vertex that v leads to.
func (t *tracer) visit(v vertex, depth int) int {
	number, seen := t.numberOf(v)
	switch {
	case seen && t.solved[number] == nil:
		return number
	case seen:
		t.parts = append(t.parts, t.solved[number])
		return closed
	case depth > maxTraceDepth || len(t.solved) > t.vertexLimit:
		t.parts = append(t.parts, t.unknown)
		return closed
	}
	number = len(t.solved)
	t.setNumber(v, number)
	t.solved = append(t.solved, nil)
	firstOpen, firstMaker, firstPart := len(t.open), len(t.makers), len(t.parts)
	t.open = append(t.open, number)

	if !v.before.expanded {
		t.expand(v.before)
	}
	if v.before.entry {
		t.parts = append(t.parts, t.outside)
	}
	lowest := number
	for _, pred := range v.before.preds {
		from, count := t.undo(pred, v.loc)
		for _, loc := range from[:count] {
			loc.acrossCalls = v.loc.acrossCalls
			lowest = min(lowest, t.visit(vertex{pred, loc}, depth+1))
		}
	}
	if lowest < number {
		return lowest
	}

	found := joinOrigins(t.makers[firstMaker:], t.parts[firstPart:])
	for _, member := range t.open[firstOpen:] {
		t.solved[member] = found
	}
	t.open = t.open[:firstOpen]
	t.makers = t.makers[:firstMaker]
	t.parts = append(t.parts[:firstPart], found)
	return closed
}

func joinOrigins(makers []*step, parts []*origins) *origins {
	parts = slices.Compact(parts)
	if len(makers) == 0 && len(parts) == 1 {
		return parts[0]
	}
	return &origins{makers: slices.Clone(makers), parts: slices.Clone(parts)}
}

// undo returns the locations that may hold, before s, what loc holds after it,
// and records any other origin.
func (t *tracer) undo(s *step, loc location) (from [2]location, count int) {
	written := s.writes&loc.reg != 0
	switch {
	case s.unknown:
		t.parts = append(t.parts, t.unknown)
		return from, 0
	case loc.isSlot:
		stored, toSlot := locationOf(s.dst)
		distance := int64(loc.offset) - int64(stored.offset)
		overlaps := toSlot && s.storeSize > 0 && stored.reg == loc.reg && -8 < distance && distance < int64(s.storeSize)
		if written || s.anyStore || overlaps && (distance != 0 || s.storeSize != 8) {
			t.parts = append(t.parts, t.outside)
			return from, 0
		}
		written = overlaps
	case (s.flow == isa.Call || s.flow == isa.IndirectCall) && loc.reg&callerSaved != 0:
		t.parts = append(t.parts, t.outside)
		if !loc.acrossCalls || loc.reg == setRAX {
			return from, 0
		}
	}
	if !written {
		return [2]location{loc}, 1
	}
	if src, ok := locationOf(s.src); ok && (loc.isSlot || isReg64(s.dst)) {
		switch {
		case s.op == x86asm.MOV:
			return [2]location{src}, 1
		case isConditionalMove(s.op):
			return [2]location{src, loc}, 2
		}
	}
	if isConditionalMove(s.op) {
		from[0], count = loc, 1
	}
	t.makers = append(t.makers, s)
	return from, count
}

func (t *tracer) flatten(root *origins) {
	if len(root.parts) == 0 {
		return
	}
	t.lastMark++
	for pending := root.parts; len(pending) > 0; {
		part := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if part.mark != t.lastMark {
			part.mark = t.lastMark
			root.makers = append(root.makers, part.makers...)
			root.outside = root.outside || part.outside
			root.unknown = root.unknown || part.unknown
			pending = append(pending, part.parts...)
		}
	}
	root.parts = nil
	slices.SortFunc(root.makers, func(a, b *step) int { return cmp.Compare(a.at, b.at) })
	root.makers = slices.Compact(root.makers)
}
