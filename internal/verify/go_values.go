package verify

import (
	"math"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/format/pclntab"
	"github.com/gobolt/gobolt/internal/isa"
)

// checkGoValues compares what the tables say of each instruction. A signal may stop the program at any of them.
func (p *pair) checkGoValues() error {
	const what = "stretches with one value in Go's tables"
	_, err := p.compareGo(len(p.m.Fragments), what, func(c *goComparison, i int) {
		f := &p.m.Fragments[i]
		for s := range f.Spans {
			if s.OutSize > 0 && !c.span(f, s) {
				return
			}
		}
	})
	if err != nil {
		return err
	}
	gone := merged(slices.Clone(p.m.Vacated))
	_, err = p.compareGo(p.golang.was.Len(), what, func(c *goComparison, i int) {
		if e := p.golang.was.entryAt(i); e.record.IsGo() {
			for r := range without(e.Range, gone) {
				c.copiedSpan(addrmap.Span{In: r.Start, Out: r.Start.Unmoved(), InSize: uint32(r.Size()), OutSize: uint32(r.Size())})
			}
		}
	})
	return err
}

// span reports whether all is well with a span of moved code.
func (c *goComparison) span(f *addrmap.Fragment, s addrmap.Span) bool {
	if s.Kind == addrmap.Copied {
		return c.copiedSpan(s) && c.returnAddress(s)
	}
	home := s.In
	if !s.Kind.HasInput() {
		home = f.Owner
	}
	if !c.was.load(c.golang.was, home) || !c.was.record.IsGo() {
		c.differ(s.In, "is no Go code, but was made anew at %s", s.Out)
		return false
	}
	s.In = min(s.In, c.was.codeEnd()-1)
	switch {
	case !c.values(s):
		return false
	case s.Kind == addrmap.Remade:
		return c.returnAddress(s)
	case s.Kind == addrmap.Padding || c.isJumpOrTraps(c.newBytes(s.Out)[:min(len(c.newBytes(s.Out)), int(s.OutSize))]):
		return c.passage(s)
	}
	return c.probe(s)
}

// copiedSpan goes from function to function, as a span may hold several, and the padding between them.
func (c *goComparison) copiedSpan(s addrmap.Span) bool {
	g := c.golang
	for at, end := s.In, s.InRange().End; at < end; at = addr.AlignUp(c.was.End, uint64(g.was.Quantum)) {
		if !c.was.load(g.was, at) || !c.was.record.IsGo() && !strings.HasPrefix(g.was.NameOf(c.was.record), fipsMarkPrefix) {
			c.differ(at, "is no Go code, but has moved")
			return false
		}
		stop := max(at, min(end, c.was.End, c.was.codeEnd()))
		if !c.values(addrmap.Span{In: at, Out: s.Out + addr.Out(at-s.In), InSize: uint32(stop - at), OutSize: uint32(stop - at)}) {
			return false
		}
	}
	return true
}

// values compares a span that lies in the input's function at hand.
func (c *goComparison) values(s addrmap.Span) bool {
	g := c.golang
	start, end := addr.In(s.Out), addr.In(s.OutRange().End)
	// The span's start comes last, and so stays loaded.
	for at := end; at > start; at = c.now.Start {
		if !c.now.load(g.now, at-1) || c.now.recordAt != g.records[c.was.index] {
			c.differ(s.In, "the Go table has another function, or none, for its new place %s", at-1)
			return false
		}
	}
	for slot := range max(c.was.slots, c.now.slots) {
		for at := start; at < end; {
			from := s.Origin(at.Unmoved())
			was, had := c.was.runAt(slot, from)
			now, has := c.now.runAt(slot, at)
			switch {
			case !had:
				was.End, now.End = math.MaxUint64, end
			case !has:
				c.differ(from, "the Go table has no %s for its new place %s", slotName(slot), at)
				return false
			case slot == pclntab.UnsafePoint && now.value == pclntab.Unsafe:
			case slot == pclntab.UnsafePoint && now.value == pclntab.Safe && was.value < pclntab.Unsafe && from == was.Start &&
				(s.Kind != addrmap.Copied || min(now.End, end)-at <= addr.In(g.was.Quantum)):
				// To stop at the start of a run is to restart it.
			case was.value != now.value:
				c.differ(from, "its %s in the Go table was %d, and is %d at %s", slotName(slot), was.value, now.value, at)
				return false
			case slot == pclntab.UnsafePoint && now.value < pclntab.Unsafe && (s.Kind != addrmap.Copied || was.Start < s.In || from-was.Start != at-now.Start):
				c.differ(from, "preemption at %s would resume at %s, which is not the counterpart of %s", at, now.Start, was.Start)
				return false
			}
			c.count++
			size := now.End - at
			if s.Kind == addrmap.Copied {
				size = min(size, was.End-from)
			}
			at += min(size, end-at)
		}
	}
	return true
}

// returnAddress checks the place behind a span that ends in a call. The runtime finds the function and its frame by that, even if the call never returns.
func (c *goComparison) returnAddress(s addrmap.Span) bool {
	g := c.golang
	was, now := s.InRange().End, addr.In(s.OutRange().End)
	if was >= min(c.was.End, c.was.codeEnd()) {
		return true
	}
	inFunction := c.now.Contains(now) || g.now.areOneFunction(c.now.entry, now)
	if inFunction && c.agree(was, now, pclntab.FrameSize) || !c.endsInCall(s) {
		return true
	}
	c.differ(was, "the return address is now %s, for which the Go table has another function or frame size", now)
	return false
}

func (c *goComparison) endsInCall(s addrmap.Span) bool {
	var inst isa.Inst
	for code := c.new.BytesAt(addr.In(s.Out), int(s.OutSize)); len(code) > 0; code = code[min(int(inst.Len), len(code)):] {
		c.arch.Decode(code, 0, &inst)
	}
	return inst.Flow == isa.Call || inst.Flow == isa.IndirectCall
}

// passage checks an added jump or padding against the instruction that it leads to, rather than the one that the map names.
func (c *goComparison) passage(s addrmap.Span) bool {
	next, leads := c.newLanding(s.Out)
	if !leads || next == c.was.entry || !c.was.Contains(next) && !c.golang.was.areOneFunction(c.was.entry, next) {
		return true
	}
	if !c.agree(next, addr.In(s.Out), pclntab.FrameSize) {
		c.differ(next, "the code added at %s leads here, but has another frame size in the Go table", s.Out)
		return false
	}
	// The way to next may pass jumps of the input, at which the program could be stopped as well.
	before, _ := c.was.runAt(pclntab.UnsafePoint, next)
	now, _ := c.now.runAt(pclntab.UnsafePoint, addr.In(s.Out))
	if before.value != pclntab.Safe && now.value == pclntab.Safe && c.oldLanding(s.In) != c.oldLanding(next) && !c.changesNothing(s.In) {
		c.differ(next, "the code added at %s leads here, where preemption is unsafe, but allows it", s.Out)
		return false
	}
	return true
}

// changesNothing tells an instruction of the input behind which the program is in the state that it was in before.
func (c *goComparison) changesNothing(a addr.In) bool {
	var inst isa.Inst
	c.arch.Decode(c.oldBytes(a), a, &inst)
	return inst.Flow == isa.Branch || inst.Flow == isa.Jump || inst.Flow == isa.Nop
}

// probe checks what Go demands of any other added code.
func (c *goComparison) probe(s addrmap.Span) bool {
	if s.Depth != 0 {
		c.differ(s.In, "the probe at %s uses the goroutine's stack", s.Out)
		return false
	}
	var first isa.Inst
	c.arch.Decode(c.newBytes(s.Out), 0, &first)
	if uint32(first.Len) == s.OutSize {
		return true // it has no time to borrow a register
	}
	for at := addr.In(s.Out); at < addr.In(s.OutRange().End); {
		run, _ := c.now.runAt(pclntab.UnsafePoint, at)
		if run.value != pclntab.Unsafe {
			c.differ(s.In, "the probe at %s may be preempted", s.Out)
			return false
		}
		at = run.End
	}
	return true
}
