package verify

import (
	"math"
	"slices"
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/isa"
)

// Two places are counterparts if control comes from both to the same
// instruction that does something. On the way it may pass what a rewrite adds
// or removes: jumps, padding and probes. Every instruction that does something
// is compared on its own, with all its ways out, so by induction the files do the same.

const (
	// spinning is where a loop of nothing but jumps leads.
	spinning addr.In = math.MaxUint64
	maxSteps         = 1 << 14
)

// oldLanding follows the input from a to an instruction that a rewrite must keep.
func (p *pair) oldLanding(a addr.In) addr.In {
	var inst isa.Inst
	for range maxSteps {
		s, moved := p.m.SpanAt(a)
		if moved && s.Kind == addrmap.Copied {
			return a
		}
		p.arch.Decode(p.oldBytes(a), a, &inst)
		switch {
		case inst.Flow == isa.Nop:
			a += addr.In(inst.Len)
		case inst.Flow == isa.Jump && moved:
			a = inst.Target
		default:
			return a
		}
	}
	return spinning
}

// newLanding follows the output from a to an instruction that stands for one of the input, and returns that.
func (p *pair) newLanding(a addr.Out) (addr.In, bool) {
	var inst isa.Inst
	for range maxSteps {
		f := p.m.FragmentAt(a)
		if f == nil {
			return addr.In(a), p.isIntact(addr.In(a))
		}
		s := f.Span(sort.Search(f.SpanCount(), func(i int) bool { return f.Span(i).Out > a }) - 1)
		if s.Kind == addrmap.Copied {
			return s.In + addr.In(a-s.Out), true
		}
		code := p.newBytes(a)
		p.arch.DecodeMade(code[:min(uint64(len(code)), uint64(s.OutRange().End-a))], addr.In(a), &inst)
		switch {
		case s.Depth != 0:
			return 0, false
		case inst.Flow == isa.Jump:
			a = inst.Target.Unmoved()
		case inst.Flow == isa.Invalid && s.Kind != addrmap.Added:
			return 0, false
		case inst.Flow == isa.Nop || inst.Flow == isa.LandingMark && f.EntryThunk:
			a += addr.Out(inst.Len)
		case a != s.Out || inst.Flow == isa.Breakpoint:
			return 0, false
		case s.Kind == addrmap.Remade:
			return s.In, true
		default:
			probe, ok := p.arch.ReadProbe(code, addr.In(a), p.oldBytes(s.In))
			if !ok {
				return 0, false
			}
			a += addr.Out(probe.Size)
		}
	}
	return spinning, true
}

// reaches reports whether control that goes to now does what it did at was.
func (p *pair) reaches(now addr.Out, was addr.In) bool {
	landing, ok := p.newLanding(now)
	if !ok || landing == was {
		return ok
	}
	landing, was = p.oldLanding(landing), p.oldLanding(was)
	return landing == was || p.isBoundTo(was, landing)
}

// isIntact reports whether the old address a may still be used.
func (p *pair) isIntact(a addr.In) bool {
	r, forwards := rangeAt(p.m.Forwarders, a)
	return !forwards && !p.m.IsVacated(a) || forwards && a == r.Start
}

// points reports whether now is the right value for what was a pointer to was.
func (p *pair) points(now addr.Out, was addr.In) bool {
	if allowed := p.textEndValues(was); allowed != nil {
		return slices.Contains(allowed, now)
	}
	if s := p.old.SectionAt(was); s == nil || !s.IsCode() {
		return now == p.dataAddress(was) && !p.isRetired(was)
	}
	want := p.m.Pointer(was)
	if now == was.Unmoved() && p.m.FragmentAt(now) == nil {
		// A function has one address, but a label may be used in either copy.
		return !p.m.IsVacated(was) && (want == now || !p.isFunction(was)) || p.isKeptGoEntry(was)
	}
	return (now == want || !p.m.Identities[was] && now == p.m.Entry(was)) && (p.reaches(now, was) || p.isHook(now, was))
}

// dataAddress returns where data is now. Only a few small sections move, to make room for headers.
func (p *pair) dataAddress(a addr.In) addr.Out {
	for _, move := range p.movedData {
		if move.Contains(a) {
			return move.to + addr.Out(a-move.Start)
		}
	}
	return a.Unmoved()
}

// namesCopy reports whether now is to the copy of a jump table as was is to the table.
func (p *pair) namesCopy(now addr.Out, was addr.In) bool {
	for _, t := range p.copies[int64(now)-int64(was)] {
		if was == t.Base || t.Contains(was) {
			return true
		}
	}
	return false
}
