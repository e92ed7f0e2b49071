package verify

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/profile/memdump"
)

// added checks the shape of added code, which starts at span i, and returns its last span.
// Where an added jump leads is checked from the instructions that lead to it.
func (w *walker) added(f *addrmap.Fragment, i int, code []byte) int {
	s := f.Span(i)
	now := code[:s.OutSize]
	if s.Depth == 0 && (w.isJumpOrTraps(now) || f.EntryThunk && w.consistsOf(now, isa.LandingMark)) {
		return i
	}
	probe, ok := w.arch.ReadProbe(code, addr.In(s.Out), w.oldBytes(s.In))
	end := s.Out + addr.Out(probe.Size)
	var step isa.Step
	for steps := probe.Steps; ok; i++ {
		span := f.Span(i)
		ok = span.Kind == addrmap.Added && span.In == s.In && span.Out == s.Out+addr.Out(step.Offset) && span.Depth == step.Depth
		if len(steps) == 0 {
			ok = ok && span.OutRange().End == end
			break
		}
		step, steps = steps[0], steps[1:]
		if i+1 == f.SpanCount() {
			ok = false
		}
	}
	if !ok {
		w.differ(s.In, "the code added at %s is neither a jump nor a probe", s.Out)
		return i
	}
	w.probes++
	w.probeOperands(s, &probe)
	if probe.BorrowsRegisters && !w.isCompiledGoFunction(f.Owner) {
		w.differ(s.In, "the probe at %s changes registers that only Go's compiler leaves unused", s.Out)
	}
	if next, leads := w.newLanding(end); probe.ChangesFlags && leads && w.readsFlags(next) {
		w.differ(s.In, "the probe at %s changes flags that are in use", s.Out)
	}
	return i
}

func (w *walker) probeOperands(s addrmap.Span, probe *isa.Probe) {
	const counterSize = 8
	var branch isa.Inst
	switch {
	case probe.Routine == 0:
		// A kernel's counters lie in memory that it has spare.
		if probe.Counter%counterSize != 0 || !w.kernel && !w.counters.Contains(probe.Counter) {
			w.differ(s.In, "the probe at %s writes to %s, which is no counter", s.Out, probe.Counter)
		}
	case !w.isRoutine(probe.Routine):
		w.differ(s.In, "the probe at %s calls %s, which is none of the added routines", s.Out, probe.Routine)
	}
	inCounters := probe.TableSize > 0 && probe.TableSize%memdump.TableAlign == 0 &&
		w.counters.Contains(probe.Table) && w.counters.Contains(probe.Table+addr.In(probe.TableSize)-1)
	if probe.Table != 0 && (!w.kernel && !inCounters || probe.Table%memdump.TableAlign != 0) {
		w.differ(s.In, "the probe at %s writes to %s, which is no table of targets", s.Out, probe.Table)
	}
	if probe.Operand == 0 && probe.Thunk == "" {
		return
	}
	w.arch.Decode(w.oldBytes(s.In), s.In, &branch)
	if probe.Thunk == "" && probe.Operand != branch.Target {
		w.differ(s.In, "the probe at %s reads %s, and the branch %s", s.Out, probe.Operand, branch.Target)
	}
	if thunk := w.old.Symbols.Lookup(probe.Thunk); probe.Thunk != "" && (thunk == nil || thunk.Value != branch.Target) {
		w.differ(s.In, "the probe at %s is for %s, and the branch goes to %s", s.Out, probe.Thunk, branch.Target)
	}
}

func (p *pair) isRoutine(a addr.In) bool {
	fde := p.newFrames.at(a)
	return p.runtime.Contains(a) && (fde == nil || fde.Start == a)
}

// readsFlags reports whether the straight code at a reads the flags before it sets them.
func (p *pair) readsFlags(a addr.In) bool {
	const lookAhead = 32
	var inst isa.Inst
	code := p.oldBytes(a)
	for range lookAhead {
		p.arch.Decode(code, 0, &inst)
		if inst.Flow != isa.Plain && inst.Flow != isa.Nop && inst.Flow != isa.Branch {
			break
		}
		if effects := p.arch.Effects(code); effects != 0 {
			return inst.Flow == isa.Branch || effects == isa.ReadsFlags|isa.SetsFlags
		}
		code = code[inst.Len:]
	}
	return false
}

// isHook reports whether now is one of the added routines, such as the start-up code, and goes on to the counterpart of was.
func (p *pair) isHook(now addr.Out, was addr.In) bool {
	if !p.isRoutine(addr.In(now)) {
		return false
	}
	var inst isa.Inst
	for at := addr.In(now); p.runtime.Contains(at); at += addr.In(max(1, inst.Len)) {
		p.arch.DecodeMade(p.newBytes(at.Unmoved()), at, &inst)
		if inst.Flow == isa.Jump && !p.runtime.Contains(inst.Target) && p.reaches(inst.Target.Unmoved(), was) {
			return true
		}
	}
	return false
}
