package arm64

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// maxSteps bounds the instructions that the tracing of one value looks at.
const maxSteps, stepsPerSite = 1 << 18, 12

// holder is a register, or the word of the stack at an offset from one.
type holder struct {
	register register
	onStack  bool
	offset   int32
}

func inRegister(r register) holder { return holder{register: r} }

// state is a holder just before an instruction.
type state struct {
	at addr.In
	holder
}

// tracer follows a value backwards along all paths, through copies and spills.
type tracer struct {
	body isa.Body
	// strict leaves out paths that may never be taken: those from outside, and that
	// from a call, which may not return, to a place that jumps lead to as well.
	strict bool
	steps  int
}

// origins calls found for each instruction that makes the value, with 0 for the function's caller.
// It reports false if found does, or if the search is too long.
func (t *tracer) origins(start state, followSpills bool, found func(at addr.In, w word) bool) bool {
	seen, work := map[state]bool{}, []state{start}
	var before []addr.In
	for len(work) > 0 {
		s := work[len(work)-1]
		work = work[:len(work)-1]
		var entry bool
		before, entry = t.body.Predecessors(before[:0], s.at)
		if entry && !t.strict && !found(0, nop) {
			return false
		}
		for _, at := range before {
			w := wordAt(t.body.Bytes(at), 0)
			t.steps--
			if t.steps < 0 {
				return false
			}
			if t.strict && len(before) > 1 && w.writes() == callerSaved {
				continue
			}
			sources, n := w.sources(s.holder, followSpills)
			if n == 0 && !found(at, w) {
				return false
			}
			for _, h := range sources[:n] {
				if next := (state{at, h}); !seen[next] {
					seen[next] = true
					work = append(work, next)
				}
			}
		}
	}
	return true
}

// sources returns where the value was before an instruction, which is nowhere if that makes it.
func (w word) sources(h holder, followSpills bool) (from [2]holder, n int) {
	slots, count, loads := w.stackAccess()
	for i, r := range [...]register{w.rd(), w.r2()} {
		if i < count && !loads && slots[i] == h {
			return [2]holder{inRegister(r)}, 1
		} else if i < count && loads && followSpills && h == inRegister(r) {
			return [2]holder{slots[i]}, 1
		}
	}
	switch {
	case !w.writes().has(h.register):
		return [2]holder{h}, 1
	case h.onStack:
	case w.isMove() && w.bit(31):
		return [2]holder{inRegister(w.rm())}, 1
	case w.isSelect():
		return [2]holder{inRegister(w.rn()), inRegister(w.rm())}, 2
	}
	return from, 0
}

// stackAccess returns the words of the stack that a plain load or store of 64-bit registers names.
func (w word) stackAccess() (slots [2]holder, count int, loads bool) {
	var offset int64
	switch {
	case w.rn() != spOrZero && w.rn() != framePointer:
	case w&0xff800000 == 0xf9000000:
		offset = int64(w.low())
		count = 1
	case w&0xffa00c00 == 0xf8000000:
		offset = signed(w.bits(12, 9), 9)
		count = 1
	case w&0xff800000 == 0xa9000000:
		offset, count = 8*signed(w.bits(15, 7), 7), 2
	}
	return [2]holder{{w.rn(), true, int32(offset)}, {w.rn(), true, int32(offset + 8)}}, count, w.bit(22)
}

// constant returns the address that a holder has before an instruction, if all paths agree on it.
func (t *tracer) constant(at addr.In, h holder) (addr.In, bool) {
	return t.agreed(state{at, h}, func(at addr.In, w word) (addr.In, bool) {
		if !w.isAddLow() {
			return w.target(at), w.isADR()
		}
		page, known := t.agreed(state{at, inRegister(w.rn())}, func(at addr.In, w word) (addr.In, bool) { return w.target(at), w.isADRP() || w.isADR() })
		return page + w.low(), known
	})
}

func (t *tracer) agreed(start state, valueOf func(addr.In, word) (addr.In, bool)) (agreed addr.In, known bool) {
	all := t.origins(start, true, func(at addr.In, w word) bool {
		value, has := valueOf(at, w)
		agrees := has && (!known || value == agreed)
		agreed, known = value, true
		return agrees
	})
	return agreed, all && known
}

// TraceArithmetic implements isa.Reader.
func (a Arch) TraceArithmetic(body isa.Body, sites []addr.In) []isa.Source {
	return a.TraceIndirect(body, sites)
}

// TraceIndirect implements isa.Reader.
func (Arch) TraceIndirect(body isa.Body, sites []addr.In) []isa.Source {
	sources := make([]isa.Source, len(sites))
	t := tracer{body: body, steps: maxSteps + stepsPerSite*len(sites)}
	for i, site := range sites {
		kind := isa.Pointer
		whole := t.origins(state{site, inRegister(wordAt(body.Bytes(site), 0).rn())}, false, func(at addr.In, w word) bool {
			if t.endsCompactJump(at, w) {
				kind = isa.CompactTable
				return true
			}
			if w.isAddLow() {
				return t.origins(state{at, inRegister(w.rn())}, false, func(_ addr.In, w word) bool { return w.isADRP() })
			}
			return at == 0 || w.isADR() || w.writes() == callerSaved || w.isLoadStore() && w.bit(31)
		})
		if whole {
			sources[i].Kind = kind
		}
	}
	return sources
}

func (t *tracer) endsCompactJump(at addr.In, w word) bool {
	if w&0xff000000 != opAddX {
		return false
	}
	for range compactJumpSize/instSize - 1 {
		if before, _ := t.body.Predecessors(nil, at); len(before) != 1 || before[0] != at-instSize {
			return false
		}
		at -= instSize
	}
	_, is := readCompactJumpTable(t.body.Bytes(at), at)
	return is
}
