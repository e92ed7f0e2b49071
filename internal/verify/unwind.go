package verify

import (
	"bytes"
	"debug/elf"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/format/cursor"
	"github.com/gobolt/gobolt/internal/format/unwind"
	"github.com/gobolt/gobolt/internal/parallel"
)

// checkUnwinding compares the rules, landing pads and actions at each instruction.
func checkUnwinding(p *pair) error {
	switch {
	case p.kernel:
		return nil
	case p.oldFrames.err != nil:
		p.unchecked("unwind tables that cannot be read", 1)
		return nil
	case p.newFrames.err != nil:
		p.differ(0, "the unwind rules cannot be read: %v", p.newFrames.err)
		return nil
	}
	p.checkFrameIndex()
	p.checkStayingFrames()
	return parallel.EachWith(p.pool, len(p.m.Fragments), func(_ *struct{}, i int) error {
		c := ruleComparison{pair: p, was: ruleReader{frames: p.oldFrames}, now: ruleReader{frames: p.newFrames}}
		for s := range p.m.Fragments[i].Spans {
			if !c.span(s) {
				break
			}
		}
		p.checked("stretches with one unwind rule", c.rules)
		p.checked("call sites with a landing pad", c.pads)
		return nil
	})
}

func (p *pair) checkStayingFrames() {
	count := 0
	for i := range p.oldFrames.fdes {
		was := &p.oldFrames.fdes[i]
		if p.m.IsVacated(was.Start) {
			continue
		}
		count++
		if now := p.newFrames.at(was.Start); now == nil || now.Range != was.Range || now.LSDA != was.LSDA || !p.sameProgram(was, now) {
			p.differ(was.Start, "the unwind rules of code that stays have changed")
		}
	}
	p.checked("unwind entries that stay", count)
	for i := range p.newFrames.fdes {
		now := &p.newFrames.fdes[i]
		if f := p.m.FragmentAt(now.Start.Unmoved()); f == nil && !p.runtime.Contains(now.Start) && p.oldFrames.at(now.Start) == nil {
			p.differ(now.Start, "has unwind rules that the input lacks")
		}
	}
}

func (p *pair) sameProgram(was, now *unwind.FDE) bool {
	// Zeros at the end are padding, or else operands, which the padding of the other then supplies.
	return p.sameCIE(was.CIE, now.CIE) && was.CIE.CodeAlign == now.CIE.CodeAlign && was.CIE.DataAlign == now.CIE.DataAlign &&
		was.CIE.Initial().Equal(now.CIE.Initial()) && bytes.Equal(bytes.TrimRight(was.Program, "\x00"), bytes.TrimRight(now.Program, "\x00"))
}

func (p *pair) sameCIE(was, now *unwind.CIE) bool {
	return was.ReturnColumn == now.ReturnColumn && was.Signal == now.Signal && was.BKey == now.BKey && was.Tagged == now.Tagged &&
		(was.Personality == 0 && now.Personality == 0 ||
			was.PersonalityEncoding.Indirect() == now.PersonalityEncoding.Indirect() && p.points(now.Personality.Unmoved(), was.Personality))
}

// ruleComparison is the work on one fragment.
type ruleComparison struct {
	*pair
	was, now    ruleReader
	agreed      [2]*frame // the last pair of frames whose CIEs and actions were compared
	rules, pads int
}

// span reports whether the rules agree all along a span.
func (c *ruleComparison) span(s addrmap.Span) bool {
	for at, to := s.In, addr.In(s.Out); to < addr.In(s.OutRange().End); {
		was, now := c.was.ruleAt(at), c.now.ruleAt(to)
		was.state = c.withMovedSigner(was.state, s, at)
		if fault := c.compare(was, now, s.Depth); fault != "" {
			c.differ(at, "%s at %s", fault, to)
			return false
		}
		size := min(now.until, addr.In(s.OutRange().End)) - to
		if s.Kind == addrmap.Copied {
			size = min(size, was.until-at)
			at += size
		}
		to += size
	}
	return true
}

// compare says how two rules differ, or returns "".
func (c *ruleComparison) compare(was, now rule, depth uint16) string {
	switch {
	case was.frame == nil && now.frame == nil:
		return ""
	case was.frame == nil:
		return "had no unwind rule, and has one"
	case now.frame == nil:
		return "the unwind rule is missing"
	case was.err != nil && was.LSDA == now.LSDA && was.Size() == now.Size() && c.sameProgram(was.FDE, now.FDE):
		return ""
	case was.err != nil || now.err != nil:
		return "the unwind rules or the exception table cannot be read"
	}
	c.rules++
	if !was.state.Lowered(c.arch.StackPointer(), int64(depth)).Equal(now.state) {
		return "the unwind rule is another"
	}
	if frames := [2]*frame{was.frame, now.frame}; frames != c.agreed {
		c.agreed = frames
		if !c.sameCIE(was.CIE, now.CIE) || (was.lsda == nil) != (now.lsda == nil) {
			return "the personality routine or the kind of frame is another"
		}
		if was.lsda != nil {
			if _, agree := was.lsda.Actions.Merge(now.lsda.Actions); !agree {
				return "the types that are caught are others"
			}
		}
	}
	switch {
	case was.site == nil && now.site == nil:
	case was.site == nil || now.site == nil || was.site.Action != now.site.Action || (was.site.Pad == 0) != (now.site.Pad == 0):
		return "the action for an exception is another"
	case was.site.Pad != 0:
		c.pads++
		if !c.reaches(now.site.Pad.Unmoved(), was.site.Pad) {
			return "the landing pad is another"
		}
	}
	return ""
}

// checkFrameIndex checks the search table through which unwinders find the output's FDEs.
func (p *pair) checkFrameIndex() {
	t := p.newFrames
	segment := p.new.Segment(elf.PT_GNU_EH_FRAME)
	if segment == nil || t.section == nil {
		if p.old.Segment(elf.PT_GNU_EH_FRAME) != nil && p.oldFrames.section != nil {
			p.differ(0, "the output has no search table for its unwind rules")
		}
		return
	}
	c := cursor.New(".eh_frame_hdr", p.newBytes(segment.Addr.Unmoved()), p.new.Order)
	bases := cursor.Bases{Section: segment.Addr, Data: segment.Addr, PointerSize: p.new.PointerSize()}
	version, frameEncoding, countEncoding, encoding := c.U8(), cursor.Encoding(c.U8()), cursor.Encoding(c.U8()), cursor.Encoding(c.U8())
	if version != 1 || c.Pointer(frameEncoding, bases) != t.section.Start || c.Pointer(countEncoding, bases) != addr.In(len(t.fdes)) ||
		encoding != cursor.DataRel|cursor.SData4 || frameEncoding.Indirect() || countEncoding.Indirect() {
		p.differ(0, ".eh_frame_hdr does not describe .eh_frame")
		return
	}
	for i := range t.fdes {
		if fde := &t.fdes[i]; c.Pointer(encoding, bases) != fde.Start || c.Pointer(encoding, bases) != t.section.Start+addr.In(fde.Offset) {
			p.differ(p.origin(fde.Start.Unmoved()), ".eh_frame_hdr does not lead to the unwind rules at %s", fde.Start)
			return
		}
	}
}

// origin returns the function that the output's code at a came from.
func (p *pair) origin(a addr.Out) addr.In {
	if f := p.m.FragmentAt(a); f != nil {
		return f.Owner
	}
	return addr.In(a)
}
