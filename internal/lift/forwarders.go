package lift

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
)

// adoptForwarder looks at a field in foreign code that names a described entry, and reports whether it is that of
// a jump which an earlier rewrite left at an old entry. Such a jump is aimed anew. Otherwise each rewrite would
// leave a further one for it to reach, and with that a part of its text.
func (l *Lifter) adoptForwarder(frag *program.InputFragment, place, target addr.In) bool {
	arch, added := l.p.Arch, l.p.File.AddedSections()
	size := addr.In(arch.JumpSize(isa.Always, isa.Far))
	end := place + addr.In(isa.Abs32.Size())
	at := end - size
	if place == noPlace || len(added) == 0 || target < added[0].Start || at < frag.Start || end > frag.End {
		return false
	}
	// The new text will lie above all that there is.
	if uint64(added[len(added)-1].End-at) > arch.Traits().Reach/4 {
		return false
	}
	var inst isa.Inst
	isTrap := func(a addr.In) bool {
		arch.Decode(frag.Section.From(a), a, &inst)
		return inst.Flow == isa.Breakpoint
	}
	if at > frag.Section.Start && !isTrap(at-min(addr.In(arch.TrapSize()), at-frag.Section.Start)) || end < frag.Section.End && !isTrap(end) {
		return false
	}
	arch.Decode(frag.Bytes(at), at, &inst)
	if inst.Flow != isa.Jump || inst.Target != target || addr.In(inst.Len) != size {
		return false
	}
	frag.Refs = append(frag.Refs, program.Ref{Target: target, Offset: uint32(place - frag.Start), Field: inst.Field, Use: program.Jumps})
	frag.Frozen = false
	return true
}
