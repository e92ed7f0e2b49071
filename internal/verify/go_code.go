package verify

import (
	"bytes"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// What Go's tables tell about code takes the place of relocations and unwind rules when instructions are compared.

// isGoCode reports whether an address of the input lies in a Go function.
func (p *pair) isGoCode(a addr.In) bool { return p.golang != nil && p.golang.was.hasCode(a) }

// isCompiledGoFunction is isGoCode without Go's assembly.
func (p *pair) isCompiledGoFunction(a addr.In) bool {
	if p.golang == nil {
		return false
	}
	e, found := p.golang.was.find(a)
	return found && e.record.IsGo() && !e.record.IsAssembly()
}

// isCompiledGoInstruction reports whether an address lies in an instruction from Go's compiler, which puts nothing else in a function but literals.
func (p *pair) isCompiledGoInstruction(a addr.In) bool {
	if !p.isCompiledGoFunction(a) {
		return false
	}
	e, _ := p.golang.was.find(a)
	var inst isa.Inst
	for at := e.Start; at < a && p.paging != nil; at += addr.In(inst.Len) {
		code := p.oldBytes(at)
		p.arch.Decode(code, at, &inst)
		loads := inst.Flow == isa.Plain && inst.Field != isa.NoField && inst.Field != isa.Page && !inst.TakesAddress
		if loads && inst.Target <= a && a < inst.Target+addr.In(p.paging.LiteralSize(code)) {
			return false
		}
	}
	return true
}

// goHalf is half for Go's code, which completes each page in the next instruction.
func (w *walker) goHalf(s *stretch, at addr.In) (field isa.Field, target addr.In, is bool) {
	size := addr.In(w.arch.Traits().Align)
	page, field := at, isa.Page
	target, takesAddress := w.paging.Complete(w.oldBytes(page), page)
	if target == 0 {
		page, field = at-size, isa.LowBits
		target, takesAddress = w.paging.Complete(w.oldBytes(page), page)
	}
	// The offset of a load or store never changes.
	if target == 0 || field == isa.LowBits && !takesAddress || !w.isGoCode(at) {
		return 0, 0, false
	}
	isUnchanged := bytes.Equal(s.was[at-s.Start:][:size], s.now[at-s.Start:][:size])
	if isUnchanged && s.mayHoldData && !w.isCompiledGoFunction(at) && !w.isSure(s, at) {
		return 0, 0, false
	}
	if takesAddress && field == isa.Page {
		w.goJumpTable(at, target)
	}
	return field, target, true
}

// isKeptGoEntry tells the old entry of a Go function that jumps to the new one, for the sake of what cannot be rewritten.
func (p *pair) isKeptGoEntry(a addr.In) bool { return p.golang != nil && p.m.IsForwarder(a) }

// isRetired tells an address within the input's table of Go functions. Its start may be the end of something else.
func (p *pair) isRetired(a addr.In) bool {
	return p.golang != nil && p.golang.retired.Start < a && a < p.golang.retired.End
}

// isLostGoEntry tells a number in foreign code that may be the address of a Go function, and no longer leads to it.
func (p *pair) isLostGoEntry(at, number addr.In) bool {
	return p.golang != nil && !p.isPositionIndependent() && p.golang.was.isEntry(number) && !p.isGoCode(at) && !p.isIntact(number)
}
