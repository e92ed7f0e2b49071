package lift

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
)

// Foreign code is never changed. So each described entry that it may name gets a forwarder: a jump to the new entry.

// noPlace stands for a field that is not that of a jump.
const noPlace addr.In = 0

// keepEntriesForForeignCode looks at every place in foreign code that may be a field.
func (l *Lifter) keepEntriesForForeignCode() {
	for _, frag := range l.p.Fragments {
		if !l.isForeign(frag) {
			continue
		}
		keep := func(place, target addr.In) {
			if to := l.p.DescribedEntry(target); to != nil && !l.adoptForwarder(frag, place, target) {
				to.KeepsEntry = true
			}
		}
		code := frag.Bytes(frag.Start)
		if l.paging != nil {
			l.keepPagedTargets(frag, keep)
			continue
		}
		l.p.Arch.PossibleRefs(code, frag.Start, func(place, target addr.In, _ bool) { keep(place, target) })
		for ; len(code) >= isa.Abs32.Size() && !l.p.PositionIndependent(); code = code[1:] {
			keep(noPlace, addr.In(isa.Abs32.Get(code)))
		}
	}
}

func (l *Lifter) keepPagedTargets(frag *program.InputFragment, keep func(place, target addr.In)) {
	var inst isa.Inst
	for at := frag.Start; at < frag.End; at += addr.In(inst.Len) {
		l.p.Arch.Decode(frag.Bytes(at), at, &inst)
		if inst.Field == isa.NoField || inst.Field == isa.Page {
			continue
		}
		keep(at, inst.Target)
		// A linker's veneer for an erratum jumps back into the function that it took an instruction from.
		if to := l.p.FragmentAt(inst.Target); to != nil && to.Entry != nil && inst.Flow == isa.Jump && inst.Target != to.Start {
			to.Restrict(program.Pinned, reason.BehindVeneer)
		}
	}
	hasCode := func(page addr.Range) bool { return len(l.p.FragmentsIn(page)) > 0 }
	l.paging.Completions(frag.Bytes(frag.Start), frag.Start, hasCode, func(c isa.Completion) { keep(noPlace, c.Target) })
}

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
