package emit

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
)

// spanList gathers the spans of one fragment after another.
type spanList struct {
	spans []addrmap.Span
	// blockAt is where the block at hand starts, until a span has claimed its first input byte.
	blockAt addr.Out
}

func (l *spanList) add(s addrmap.Span) {
	if s.InSize == 0 && s.OutSize == 0 {
		return
	}
	if s.InSize > 0 && l.blockAt != 0 {
		s.Lead, l.blockAt = uint16(s.Out-l.blockAt), 0
	}
	if n := len(l.spans) - 1; n >= 0 && s.Kind == addrmap.Copied && l.spans[n].Kind == addrmap.Copied && l.spans[n].InRange().End == s.In {
		l.spans[n].InSize, l.spans[n].OutSize = l.spans[n].InSize+s.InSize, l.spans[n].OutSize+s.OutSize
		return
	}
	l.spans = append(l.spans, s)
}

// addInsertion describes code in which the machine state of the input at state holds, but for the stack pointer.
func (l *spanList) addInsertion(at addr.Out, state addr.In, code *isa.Snippet) {
	var last isa.Step
	until := func(end int) {
		l.add(addrmap.Span{Kind: addrmap.Added, In: state, Out: at + addr.Out(last.Offset), OutSize: uint32(end) - uint32(last.Offset), Depth: last.Depth})
	}
	for _, step := range code.Steps {
		until(int(step.Offset))
		last = step
	}
	until(len(code.Bytes))
}

// settle gives the unit's blocks their final addresses, and describes the unit for the address map.
func (u *unit) settle(arch isa.Arch, l *spanList) addrmap.Fragment {
	if u.Func == nil {
		size := uint32(u.Size())
		whole := addrmap.Span{In: u.source().Start, Out: u.Start, InSize: size, OutSize: size}
		return addrmap.Fragment{OutRange: u.OutRange, Spans: []addrmap.Span{whole}, Owner: whole.In, Whole: true}
	}
	l.spans = l.spans[:0]
	u.blocks(arch, func(b placedBlock) {
		b.at += u.Start
		l.add(addrmap.Span{Kind: addrmap.Padding, In: b.Start, Out: b.at - addr.Out(b.padding), OutSize: uint32(b.padding)})
		l.blockAt = b.at
		// Behind the last instruction of a part, or a call that does not return, no rules hold.
		stateAtEnd := b.Body().End
		if b.JumpSize == 0 && b.BodySize > 0 && (b.Exit == program.Trap || stateAtEnd == u.Func.Parts[b.Part].End) {
			stateAtEnd--
		}
		u.bodyParts(b, func(at addr.Out, r addr.Range, e *program.Edit) {
			switch size := uint32(r.Size()); {
			case e == nil:
				l.add(addrmap.Span{Kind: addrmap.Copied, In: r.Start, Out: at, InSize: size, OutSize: size})
			case size > 0:
				l.add(addrmap.Span{Kind: addrmap.Remade, In: r.Start, Out: at, InSize: size, OutSize: uint32(len(e.Code.Bytes))})
			default:
				l.addInsertion(at, min(r.Start, stateAtEnd), e.Code)
			}
		})
		tail := addrmap.Span{Kind: addrmap.Remade, In: b.Body().End, Out: b.jumpsAt(), InSize: uint32(b.JumpSize) + b.PadSize}
		if b.JumpSize == 0 {
			l.add(tail)
			tail.Kind, tail.In, tail.InSize = addrmap.Added, stateAtEnd, 0
		}
		tail.OutSize = b.tailSize()
		l.add(tail)
	})
	return addrmap.Fragment{OutRange: u.OutRange, Spans: slices.Clone(l.spans), Owner: u.Func.Entry(), Piece: u.Index, Gate: u.Gate != program.NoGate}
}
