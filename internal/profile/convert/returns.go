package convert

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/profile/trace"
	"github.com/gobolt/gobolt/internal/program"
)

// maxCallSize bounds a call instruction on every machine.
const maxCallSize = 15

// returnsToRuns replaces each return in a trace of file by a run from the call to where it led, as
// fdata has no returns. What comes from outside the file may be one too, and gives a run but stays.
func returnsToRuns(t *trace.Trace, arch isa.Arch, file *input.File, waysTo func(addr.In) program.RefKind) {
	var inst isa.Inst
	decode := func(at addr.In) isa.Flow {
		s := file.SectionAt(at)
		if at == trace.Outside || s == nil || !s.IsCode() {
			return isa.Invalid
		}
		arch.Decode(s.From(at), at, &inst)
		return inst.Flow
	}
	followsCall := func(at addr.In) bool {
		for size := addr.In(1); size <= maxCallSize; size++ {
			if flow := decode(at - size); (flow == isa.Call || flow == isa.IndirectCall) && addr.In(inst.Len) == size {
				return true
			}
		}
		return false
	}
	for b, taken := range t.Branches {
		if decode(b.From) == isa.Return {
			delete(t.Branches, b)
		} else if b.From != trace.Outside {
			continue
		}
		// A landing pad may follow a call that throws, and the unwinder's jump to it is no return.
		if followsCall(b.To) && waysTo(b.To)&program.ByUnwinder == 0 {
			t.Runs[trace.Run{Start: b.To - 1, Last: b.To}] += taken.Count
		}
	}
}
