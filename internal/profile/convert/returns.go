package convert

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/program"
)

// maxCallSize bounds a call instruction on every machine.
const maxCallSize = 15

// returnsToRuns replaces each return in a profile of file by a run from the call to where it led, as
// fdata has no returns. What comes from outside the file may be one too, and gives a run but stays.
func returnsToRuns(prof *profile.Profile, arch isa.Arch, file *input.File, refKindsAt func(addr.In) program.RefKind) {
	var inst isa.Inst
	decode := func(at addr.In) isa.Flow {
		s := file.SectionAt(at)
		if at == profile.Outside || s == nil || !s.IsCode() {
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
	kept := prof.Branches[:0]
	for _, b := range prof.Branches {
		isReturn := decode(b.From) == isa.Return
		if !isReturn {
			kept = append(kept, b)
		}
		mayBeReturn := isReturn || b.From == profile.Outside
		// A landing pad may follow a call that throws, and the unwinder's jump to it is no return.
		if mayBeReturn && followsCall(b.To) && refKindsAt(b.To)&program.ByUnwinder == 0 {
			prof.Runs = append(prof.Runs, profile.Run{Start: b.To - 1, Last: b.To, Count: b.Count})
		}
	}
	prof.Branches = kept
}
