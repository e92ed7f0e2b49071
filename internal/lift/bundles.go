package lift

import (
	"cmp"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
)

// settleBundles merges a fragment's bundles, and sees to the jumps that cross their edges.
func (l *Lifter) settleBundles(frag *program.InputFragment) {
	if len(frag.Bundles) == 0 {
		return
	}
	slices.SortFunc(frag.Bundles, func(a, b program.Bundle) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(b.End, a.End)) })
	merged := frag.Bundles[:1]
	for _, a := range frag.Bundles[1:] {
		last := &merged[len(merged)-1]
		if a.Start >= last.End {
			merged = append(merged, a)
			continue
		}
		last.End = max(last.End, a.End)
		last.Traits = last.Traits | a.Traits
		if last.Wider != nil || a.Wider != nil {
			frag.Restrict(program.Pinned, reason.BundleCrossed)
		}
	}
	frag.Bundles = merged
	for _, a := range merged {
		if !l.isInstruction(frag, a.Start) || a.End < frag.End && !l.isInstruction(frag, a.End) {
			frag.Restrict(program.Pinned, reason.OverlappingInstructions)
		}
	}
	if frag.Treatment == program.Free && slices.ContainsFunc(merged, func(a program.Bundle) bool { return a.Traits&^program.BundleFirst != 0 }) {
		l.followBundleJumps(frag)
	}
}

// followBundleJumps makes a reference of each jump from a bundle to the rest of its fragment, as it will be copied.
func (l *Lifter) followBundleJumps(frag *program.InputFragment) {
	var inst isa.Inst
	known := len(frag.Refs)
	for at := frag.Start; at < frag.End; at += addr.In(inst.Len) {
		l.p.Arch.Decode(frag.Bytes(at), at, &inst)
		if inst.Flow != isa.Jump && inst.Flow != isa.Branch || !frag.Contains(inst.Target) {
			continue
		}
		switch from, to := frag.BundleAt(at), frag.BundleAt(inst.Target); {
		case from == to, from != nil && from.Wider != nil:
		case from == nil && to.Start == inst.Target:
		case from == nil || inst.Field.Short():
			frag.Restrict(program.Rigid, reason.BundleCrossed)
		default:
			ref := program.Ref{Target: inst.Target, Offset: uint32(at-frag.Start) + uint32(inst.FieldOffset), Field: inst.Field, Use: program.Jumps}
			frag.Refs = append(frag.Refs, ref)
			frag.Enter(inst.Target, program.ByTable)
		}
	}
	if len(frag.Refs) > known {
		slices.SortFunc(frag.Refs, func(a, b program.Ref) int { return cmp.Compare(a.Offset, b.Offset) })
	}
}
