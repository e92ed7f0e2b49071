package emit

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/isa"
)

// spanList gathers the spans of one fragment after another.
type spanList struct {
	spans []addrmap.Span
	// blockAt is where the block at hand starts, and inLead says that no span has had any of its input yet.
	blockAt addr.Out
	inLead  bool
}

func (l *spanList) add(s addrmap.Span) {
	if s.InSize == 0 && s.OutSize == 0 {
		return
	}
	if s.InSize > 0 && l.inLead {
		s.Lead = uint8(s.Out - l.blockAt)
		l.inLead = false
	}
	if n := len(l.spans) - 1; n >= 0 && s.Kind == addrmap.Copied && l.spans[n].Kind == addrmap.Copied && l.spans[n].InRange().End == s.In {
		l.spans[n].InSize, l.spans[n].OutSize = l.spans[n].InSize+s.InSize, l.spans[n].OutSize+s.OutSize
		return
	}
	// Copying s as a whole would stall the processor, which has just stored it field by field.
	l.spans = append(l.spans, addrmap.Span{})
	to := &l.spans[len(l.spans)-1]
	to.In, to.Out, to.InSize, to.OutSize = s.In, s.Out, s.InSize, s.OutSize
	to.Kind, to.Lead, to.Depth = s.Kind, s.Lead, s.Depth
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
