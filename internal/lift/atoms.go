package lift

import (
	"cmp"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
)

// settleAtoms merges a part's atoms, and sees to the jumps that cross their edges.
func (l *Lifter) settleAtoms(part *program.Part) {
	if len(part.Atoms) == 0 {
		return
	}
	slices.SortFunc(part.Atoms, func(a, b program.Atom) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(b.End, a.End)) })
	merged := part.Atoms[:1]
	for _, a := range part.Atoms[1:] {
		last := &merged[len(merged)-1]
		if a.Start >= last.End {
			merged = append(merged, a)
			continue
		}
		if last.End, last.Traits = max(last.End, a.End), last.Traits|a.Traits; last.Wider != nil || a.Wider != nil {
			part.Restrict(program.Pinned, reasonAtom)
		}
	}
	part.Atoms = merged
	for _, a := range merged {
		if !l.isInstruction(part, a.Start) || a.End < part.End && !l.isInstruction(part, a.End) {
			part.Restrict(program.Pinned, reasonOverlap)
		}
	}
	if part.Treatment == program.Free && slices.ContainsFunc(merged, func(a program.Atom) bool { return a.Traits&^program.AtomFirst != 0 }) {
		l.followAtomJumps(part)
	}
}

// followAtomJumps makes a reference of each jump from an atom to the rest of its part, as it will be copied.
func (l *Lifter) followAtomJumps(part *program.Part) {
	var inst isa.Inst
	known := len(part.Refs)
	for at := part.Start; at < part.End; at += addr.In(inst.Len) {
		l.p.Arch.Decode(part.Bytes(at), at, &inst)
		if inst.Flow != isa.Jump && inst.Flow != isa.Branch || !part.Contains(inst.Target) {
			continue
		}
		switch from, to := part.AtomAt(at), part.AtomAt(inst.Target); {
		case from == to, from != nil && from.Wider != nil:
		case from == nil && to.Start == inst.Target:
		case from == nil || inst.Field.Short():
			part.Restrict(program.Rigid, reasonAtom)
		default:
			ref := program.Ref{Target: inst.Target, Offset: uint32(at-part.Start) + uint32(inst.FieldOffset), Field: inst.Field, Use: program.Jumps}
			part.Refs = append(part.Refs, ref)
			part.Enter(inst.Target, program.ByTable)
		}
	}
	if len(part.Refs) > known {
		slices.SortFunc(part.Refs, func(a, b program.Ref) int { return cmp.Compare(a.Offset, b.Offset) })
	}
}
