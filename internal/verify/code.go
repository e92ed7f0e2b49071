package verify

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/parallel"
)

// walker compares code on one thread.
type walker struct {
	*pair
	instructions, transfers, operands, probes, maybeData, deadEnds int
	ownOperands                                                    []operand
	names                                                          []addr.In
}

// walk runs job for 0 to n-1, and sums up what the walkers found.
func (p *pair) walk(n int, instructions string, job func(w *walker, i int)) error {
	walkers, err := parallel.Gather(p.pool, n, walker{pair: p}, job)
	for _, w := range walkers {
		p.checked(instructions, w.instructions)
		p.checked("branches and fall-throughs", w.transfers)
		p.checked("address operands", w.operands)
		p.checked("probes", w.probes)
		p.unchecked("operands in bytes that may be data", w.maybeData)
		p.unchecked("places that control is taken not to pass, as behind a call to abort", w.deadEnds)
		p.dataNames = append(p.dataNames, w.names...)
		p.addressOperands = append(p.addressOperands, w.ownOperands...)
	}
	slices.Sort(p.dataNames)
	p.dataNames = slices.Compact(p.dataNames)
	return err
}

// checkCode compares the code that moved.
func checkCode(p *pair) error {
	p.sortClaims()
	return p.walk(len(p.m.Fragments), "moved instructions", func(w *walker, i int) { w.fragment(&p.m.Fragments[i]) })
}

func (w *walker) fragment(f *addrmap.Fragment) {
	code := w.newBytes(f.Start)
	if uint64(len(code)) < f.Size() {
		w.differ(f.Owner, "the output has no code at %s", f.Start)
		return
	}
	for i := 0; i < f.SpanCount(); i++ {
		s := f.Span(i)
		was, now := w.oldBytes(s.In), code[s.Out-f.Start:][:s.OutSize]
		if uint64(len(was)) < uint64(s.InSize) {
			w.differ(s.In, "the map names code that the input lacks")
			return
		}
		switch s.Kind {
		case addrmap.Copied:
			if last := w.copied(s.InRange(), s.Out, f.Whole); !last.Ends() {
				w.fallThrough(f, i, last)
			}
		case addrmap.Remade:
			w.remade(f, i, was[:s.InSize], now)
		case addrmap.Added:
			i = w.added(f, i, code[s.Out-f.Start:f.Size()])
		case addrmap.Padding:
			if !w.consistsOf(now, isa.Nop) {
				w.differ(s.In, "the padding at %s holds an instruction", s.Out)
			}
		}
	}
	if f.EntryThunk {
		w.transfer(f.Owner, f.Start, f.Owner, "entry thunk")
	}
}

func (p *pair) consistsOf(code []byte, flows ...isa.Flow) bool {
	var inst isa.Inst
	for ; len(code) > 0; code = code[inst.Len:] {
		p.arch.Decode(code, 0, &inst)
		if !slices.Contains(flows, inst.Flow) {
			return false
		}
	}
	return true
}

func (w *walker) transfer(at addr.In, now addr.Out, was addr.In, what string) {
	w.transfers++
	if !w.reaches(now, was) {
		w.differ(at, "the %s led to %s, and now leads to %s, which is not its counterpart", what, was, now)
	}
}

// fallThrough checks where control goes from the end of a span, whose last instruction has that flow.
func (w *walker) fallThrough(f *addrmap.Fragment, i int, last isa.Flow) {
	s := f.Span(i)
	was, now := s.InRange().End, s.OutRange().End
	if w.reaches(now, was) {
		w.transfers++
		return
	}
	mayStop := last == isa.Call || last == isa.IndirectCall || last == isa.Breakpoint || last == isa.Invalid
	if (mayStop || w.isPastTheEnd(was)) && !w.jumpsOn(f, i, was) {
		w.deadEnds++
		return
	}
	w.transfer(was-1, now, was, "fall-through")
}

// jumpsOn reports whether a jump was added behind a span, to lead to what followed it.
func (w *walker) jumpsOn(f *addrmap.Fragment, i int, end addr.In) bool {
	var inst isa.Inst
	for i++; i < f.SpanCount(); i++ {
		s := f.Span(i)
		if s.OutSize == 0 && s.InRange().Start == end {
			end = s.InRange().End
			continue
		}
		w.arch.Decode(w.newBytes(s.Out), addr.In(s.Out), &inst)
		return s.Kind == addrmap.Added && inst.Flow == isa.Jump && s.In <= end && end-s.In <= addr.In(1+f.Span(i-1).InSize)
	}
	return false
}

// isPastTheEnd reports whether nothing but padding lies between a and the end of its function.
// Compilers let code that cannot be reached end like that.
func (p *pair) isPastTheEnd(a addr.In) bool {
	var inst isa.Inst
	for !p.isFunction(a) {
		if p.oldFrames.at(a) == nil && p.oldFrames.at(a-1) != nil {
			return true
		}
		p.arch.Decode(p.oldBytes(a), a, &inst)
		if inst.Flow != isa.Nop {
			return inst.Flow == isa.Breakpoint || inst.Flow == isa.Invalid || !p.m.Moved(a)
		}
		a += addr.In(inst.Len)
	}
	return true
}

// remade compares a jump, call or padding with its new form.
func (w *walker) remade(f *addrmap.Fragment, i int, was, now []byte) {
	s := f.Span(i)
	var old, first isa.Inst
	w.arch.Decode(was, s.In, &old)
	w.arch.DecodeMade(now, addr.In(s.Out), &first)
	w.instructions++
	if first.TakesAddress && w.paging != nil {
		w.widened(s, was, now, first.Target.Unmoved())
		w.fallThrough(f, i, isa.Plain)
		return
	}
	if old.Flow == isa.Invalid || !w.consistsOf(was[old.Len:], isa.Nop, isa.Breakpoint) {
		w.differ(s.In, "instructions are missing from the output")
		return
	}
	switch next := s.In + addr.In(old.Len); {
	case old.Flow == isa.Call && first.Flow == isa.IndirectCall && int(first.Len) == len(now):
		w.callThroughSlot(s, &old, &first, now)
		w.fallThrough(f, i, isa.Call)
	case old.Flow == isa.Call && first.Flow == isa.Call && int(first.Len) == len(now):
		w.transfer(s.In, first.Target.Unmoved(), old.Target, "call")
		w.fallThrough(f, i, isa.Call)
	case old.Flow == isa.IndirectCall && first.Flow == isa.Call && int(first.Len) == len(now):
		w.boundCall(s.In, &old, &first)
		w.fallThrough(f, i, isa.Call)
	case old.Flow == isa.IndirectJump && first.Flow == isa.Jump && int(first.Len) == len(now):
		w.transfer(s.In, first.Target.Unmoved(), s.In, "jump")
	case old.Flow == isa.Branch && first.Flow == isa.Branch && w.isJumpOrTraps(now[first.Len:]):
		taken, other := first.Target.Unmoved(), s.Out+addr.Out(first.Len)
		if first.Cond == w.arch.Invert(old.Cond) {
			taken, other = other, taken
		} else if first.Cond != old.Cond {
			w.differ(s.In, "the branch at %s has another condition", s.Out)
		}
		w.transfer(s.In, taken, old.Target, "branch")
		_, leads := w.newLanding(other)
		fallsIntoTraps := !leads && other != first.Target.Unmoved() && w.consistsOf(now[first.Len:], isa.Breakpoint)
		if fallsIntoTraps && w.isPastTheEnd(next) {
			w.deadEnds++
		} else {
			w.transfer(s.In, other, next, "fall-through")
		}
	case old.Flow != isa.Jump && old.Flow != isa.Nop && old.Flow != isa.Breakpoint:
		w.changed(s.In, s.Out)
	case w.consistsOf(now, isa.Breakpoint): // gone; what leads here is checked where it starts
	case w.isJumpOrTraps(now) || old.Flow == isa.Nop && w.consistsOf(now, isa.Nop):
		w.transfer(s.In, s.Out, s.In, "jump")
	default:
		w.changed(s.In, s.Out)
	}
}

func (p *pair) isJumpOrTraps(code []byte) bool {
	var inst isa.Inst
	p.arch.DecodeMade(code, 0, &inst)
	return inst.Flow == isa.Jump && int(inst.Len) == len(code) || p.consistsOf(code, isa.Breakpoint)
}

// callThroughSlot checks a call that does the work of the PLT entry that it went to.
func (w *walker) callThroughSlot(s addrmap.Span, old, call *isa.Inst, now []byte) {
	pltEntry := w.oldBytes(old.Target)
	want := w.arch.BypassPLT(w.oldBytes(s.In), pltEntry, old.Target)
	w.transfers++
	if want == nil || call.Field == isa.NoField || call.Target != w.arch.PLTSlot(pltEntry, old.Target) ||
		len(want.Bytes) != len(now) || !slices.Equal(want.Bytes[:call.FieldOffset], now[:call.FieldOffset]) {
		w.changed(s.In, s.Out)
	}
}

func (p *pair) changed(was addr.In, now addr.Out) {
	p.differ(was, "%q became %q at %s", p.format(p.oldBytes(was), was), p.format(p.newBytes(now), addr.In(now)), now)
}

func (p *pair) format(code []byte, at addr.In) string {
	if len(code) == 0 {
		return "nothing"
	}
	return p.arch.Format(code, at)
}
