package lift

import (
	"maps"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
)

// A straight line through a fragment that holds data finds references that are
// none, and may miss real ones. Such a fragment is decoded again from its known
// entries along its control flow. What that reaches is sure, and is patched as
// usual. References in the other bytes may be data unless a relocation vouches
// for them: they are never changed, and their targets are kept valid.

// readFragmentsWithData decodes those fragments again, until no new entry turns up.
func (l *Lifter) readFragmentsWithData() {
	read := map[addr.In]bool{} // addresses that code reads from
	for i := range l.facts {
		for _, n := range l.facts[i].notes {
			if n.why != "" {
				continue
			}
			if to := l.p.FragmentAt(n.target); to != nil && (n.use == isa.Read || to.Start == n.target && !l.facts[i].namesGOT) {
				read[n.target] = true
			}
		}
	}
	var s scanner
	entries := map[*program.InputFragment]int{}
	for again := true; again; {
		again = false
		for _, frag := range l.p.Fragments {
			if l.isForeign(frag) {
				continue
			}
			if l.isIdleVeneer(frag) {
				frag.Refs, frag.Falls = nil, false
				frag.Restrict(program.Pinned, reason.Veneer)
				continue
			}
			why, mayHoldData := l.dataInCode(frag, read)
			if !mayHoldData {
				continue
			}
			roots := l.roots(frag)
			if n, done := entries[frag]; done && n == len(roots) {
				continue
			}
			entries[frag], again = len(roots), true
			sure, broken := l.descend(frag, roots)
			s.scan(l, frag, sure)
			if broken {
				frag.Restrict(program.Pinned, reason.Undecodable)
			}
			frag.Restrict(program.Rigid, why)
			frag.HasData = why == reason.DataInCode
			l.enterRefs(frag)
		}
	}
	for _, frag := range l.p.Fragments {
		if frag.Unexplained && !l.p.KeepsAllOldCopies() && !l.p.Described && !l.isIdleVeneer(frag) {
			// It may be data that either neighbour finds by its distance.
			l.p.KeepTogether(addr.Range{Start: max(frag.Start-1, frag.Section.Start), End: min(frag.End+1, frag.Section.End)}, reason.DataInCode)
		}
	}
}

// dataInCode tells the fragments that may hold data.
func (l *Lifter) dataInCode(frag *program.InputFragment, read map[addr.In]bool) (reason.Reason, bool) {
	f := &l.facts[frag.Index]
	switch {
	case f.callsItself:
		return reason.InnerCall, true
	case f.overlapping && !f.undecodable:
		return reason.OverlappingInstructions, true
	case frag.Unexplained || f.undecodable || f.descended || frag.RefKinds&program.AsData != 0:
		return reason.DataInCode, true
	}
	if frag.Handwritten && l.HasUnreachedCode(frag) {
		return reason.DataInCode, true
	}
	if l.p.Validated && !frag.Handwritten {
		return reason.OverlappingInstructions, slices.ContainsFunc(frag.Labels, func(label program.Label) bool {
			return label.At < frag.End && !l.isInstruction(frag, label.At)
		})
	}
	settleLabels(frag)
	const byNumber = program.ByAddress | program.ByPointer | program.ByExport
	for _, label := range frag.Labels {
		onlyByNumber := label.RefKinds&byNumber != 0 && label.RefKinds&program.ByControl == 0
		switch {
		case label.At >= frag.End:
		case label.RefKinds&program.AsData != 0 || read[label.At]:
			return reason.DataInCode, true
		case !l.isInstruction(frag, label.At):
			return reason.OverlappingInstructions, true
		case label.RefKinds&program.ByAddress != 0 && (!frag.Framed || l.p.KeepsAllOldCopies()) && l.HasUnreachedCode(frag):
			return reason.DataInCode, true
		case onlyByNumber && !f.jumpsIndirect && !l.mayBeColdFragment(frag) && isOrphan(f.orphans, label.At):
			return reason.DataInCode, true
		}
	}
	// Not every use of a page is seen, so there any code that nothing reaches may be read.
	taken := frag.RefKinds&(program.ByAddress|program.ByPointer) != 0 || l.paging != nil && l.p.NoRelocs
	return reason.DataInCode, taken && (read[frag.Start] || !f.jumpsIndirect) && l.HasUnreachedCode(frag)
}

// mayBeColdFragment tells what a compiler may have split from a function.
func (l *Lifter) mayBeColdFragment(frag *program.InputFragment) bool {
	return isSplitName(frag.Name) || l.p.KeepsAllOldCopies() && frag.Framed && frag.RefKinds&program.ByCall == 0 && l.hasRelative(frag)
}

func isOrphan(orphans []addr.Range, a addr.In) bool {
	i, _ := slices.BinarySearchFunc(orphans, a, func(r addr.Range, a addr.In) int { return int(int64(r.End - a)) })
	return i < len(orphans) && orphans[i].Start <= a
}

// HasUnreachedCode reports whether the fragment has code that no jump leads to, nor any label so far.
func (l *Lifter) HasUnreachedCode(frag *program.InputFragment) bool {
	orphans := l.facts[frag.Index].orphans
	if len(orphans) == 0 {
		return false
	}
	settleLabels(frag)
	labels := frag.Labels
	var inst isa.Inst
	for _, orphan := range orphans {
		for len(labels) > 0 && labels[0].At < orphan.Start {
			labels = labels[1:]
		}
		if len(labels) > 0 && labels[0].At <= orphan.End {
			continue
		}
		// Compilers that do not optimize leave a jump behind a jump.
		l.p.Arch.Decode(frag.Bytes(orphan.End), orphan.End, &inst)
		if inst.Flow != isa.Jump || !frag.Contains(inst.Target) || !frag.Framed {
			return true
		}
	}
	return false
}

// roots returns the places in a fragment that are surely instructions.
func (l *Lifter) roots(frag *program.InputFragment) []addr.In {
	var roots []addr.In
	fallenInto := frag.Index > 0 && l.p.Fragments[frag.Index-1].Falls && l.p.Fragments[frag.Index-1].FallsTo == frag.Start
	if frag.RefKinds&program.ByControl != 0 || frag.RefKinds&program.AsData == 0 && (!frag.Unexplained || fallenInto) {
		roots = append(roots, frag.Start)
	}
	settleLabels(frag)
	for _, label := range frag.Labels {
		if label.RefKinds&program.ByControl != 0 && label.At < frag.End {
			roots = append(roots, label.At)
		}
	}
	return roots
}

// descend returns the instructions that control reaches from the roots, in
// order, and whether it ran into bytes that are none. It also finds out whether
// control falls off the fragment's end.
func (l *Lifter) descend(frag *program.InputFragment, roots []addr.In) (sure []addr.In, broken bool) {
	maybeData := map[addr.In]bool{}
	for _, label := range frag.Labels {
		maybeData[label.At] = label.RefKinds&(program.ByControl|program.AsSite) == 0
	}
	seen := map[addr.In]bool{}
	var inst isa.Inst
	work := slices.Clone(roots)
	for len(work) > 0 {
		at := work[len(work)-1]
		work = work[:len(work)-1]
		for frag.Contains(at) && !seen[at] {
			l.p.Arch.Decode(frag.Bytes(at), at, &inst)
			if inst.Flow == isa.Invalid {
				broken = true
				break
			}
			seen[at] = true
			at += addr.In(inst.Len)
			isCall := inst.Flow == isa.Call
			inner := inst.Field != isa.NoField && frag.Contains(inst.Target)
			if inner && (isCall || inst.Flow == isa.Jump || inst.Flow == isa.Branch || inst.Flow == isa.FixedBranch) {
				work = append(work, inst.Target)
			}
			// A call into the middle may be a way to get the address of data behind it.
			if inst.Flow.Ends() || maybeData[at] || isCall && (inner && inst.Target != frag.Start || l.p.NeverReturns(inst.Target)) {
				break
			}
			if at == frag.End {
				frag.Falls = frag.FallsTo != 0
			}
		}
	}
	return append(make([]addr.In, 0, len(seen)), slices.Sorted(maps.Keys(seen))...), broken
}

// noteHiddenRefs looks at every byte of a stretch that was only guessed at, since one instruction that
// the decoder does not know, or some data, puts a straight line out of step with those behind it.
func (s *scanner) noteHiddenRefs(r addr.Range) {
	s.sure = false
	s.p.Arch.PossibleRefs(s.frag.Bytes(r.Start)[:r.Size()], r.Start, func(place, target addr.In, transfers bool) {
		to, section := s.p.FragmentAt(target), s.p.File.SectionAt(target)
		switch {
		case section == nil || to == s.frag:
		case to == nil && transfers != section.IsCode():
		case transfers && (to == nil || to.Start == target):
			s.addRef(place, target, isa.Rel32, program.Calls, nil)
		case to == nil || to.Start == target:
			s.addRef(place, target, isa.Rel32, program.TakesAddress, nil)
		case transfers && s.frag.Framed && target < to.End: // as into the cold fragment of its function
			s.found.notes = append(s.found.notes, note{target: target, why: reason.BuiltAddress})
			s.frag.Restrict(program.Pinned, reason.DataOrReference)
		}
	})
}
