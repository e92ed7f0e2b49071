package lift

import (
	"maps"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
)

// A straight line through a part that holds data finds references that are
// none, and may miss real ones. Such a part is decoded again from its known
// entries along its control flow. What that reaches is sure, and is patched as
// usual. References in the other bytes are doubtful unless a relocation vouches
// for them: they are never changed, and their targets are kept valid.

// readDoubtfulParts decodes those parts again, until no new entry turns up.
func (l *Lifter) readDoubtfulParts() {
	read := map[addr.In]bool{} // addresses that code reads from
	for i := range l.facts {
		for _, n := range l.facts[i].notes {
			if n.why == "" && (n.use == isa.Read || l.p.PartAt(n.target).Start == n.target && !l.facts[i].namesGOT) {
				read[n.target] = true
			}
		}
	}
	var s scanner
	entries := map[*program.Part]int{}
	for again := true; again; {
		again = false
		for _, part := range l.p.Parts {
			if l.isIdleVeneer(part) {
				part.Refs, part.Falls = nil, false
				part.Restrict(program.Pinned, reasonVeneer)
				continue
			}
			why, doubtful := l.doubt(part, read)
			if !doubtful {
				continue
			}
			roots := l.roots(part)
			if n, done := entries[part]; done && n == len(roots) {
				continue
			}
			entries[part], again = len(roots), true
			sure, broken := l.descend(part, roots)
			if s.scan(l, part, sure); broken {
				part.Restrict(program.Pinned, reasonUndecodable)
			}
			part.Restrict(program.Rigid, why)
			part.HasData = why == reasonData
			l.enterRefs(part)
		}
	}
	for _, part := range l.p.Parts {
		if part.Unexplained && !l.p.KeepsAllOldCopies() && !l.isIdleVeneer(part) {
			// It may be data that either neighbour finds by its distance.
			l.p.KeepTogether(addr.Range{Start: max(part.Start-1, part.Section.Start), End: min(part.End+1, part.Section.End)}, reasonData)
		}
	}
}

// doubt tells the parts that may hold data.
func (l *Lifter) doubt(part *program.Part, read map[addr.In]bool) (program.Reason, bool) {
	f := &l.facts[part.Index]
	switch {
	case f.callsItself:
		return reasonInnerCall, true
	case f.overlapping && !f.undecodable:
		return reasonOverlap, true
	case part.Unexplained || f.undecodable || f.descended || part.Ways&program.AsData != 0:
		return reasonData, true
	}
	if l.p.Validated {
		return reasonOverlap, slices.ContainsFunc(part.Labels, func(label program.Label) bool {
			return label.At < part.End && !l.isInstruction(part, label.At)
		})
	}
	settleLabels(part)
	const byNumber = program.ByAddress | program.ByPointer | program.ByExport
	for _, label := range part.Labels {
		switch {
		case label.At >= part.End:
		case label.Ways&program.AsData != 0 || read[label.At]:
			return reasonData, true
		case !l.isInstruction(part, label.At):
			return reasonOverlap, true
		case label.Ways&program.ByAddress != 0 && (!part.Framed || l.p.KeepsAllOldCopies()) && l.hasUnreachedCode(part):
			return reasonData, true
		case label.Ways&byNumber != 0 && label.Ways&program.ByControl == 0 && !f.jumpsIndirect && !l.maybePiece(part) && isOrphan(f.orphans, label.At):
			return reasonData, true
		}
	}
	// Not every use of a page is seen, so there any code that nothing reaches may be read.
	taken := part.Ways&(program.ByAddress|program.ByPointer) != 0 || l.narrow != nil && l.p.Unrelocated
	return reasonData, taken && (read[part.Start] || !f.jumpsIndirect) && l.hasUnreachedCode(part)
}

// maybePiece tells what a compiler may have split from a function.
func (l *Lifter) maybePiece(part *program.Part) bool {
	return isSplitName(part.Name) || l.p.KeepsAllOldCopies() && part.Framed && part.Ways&program.ByCall == 0 && l.hasRelative(part)
}

func isOrphan(orphans []addr.Range, a addr.In) bool {
	i, _ := slices.BinarySearchFunc(orphans, a, func(r addr.Range, a addr.In) int { return int(int64(r.End - a)) })
	return i < len(orphans) && orphans[i].Start <= a
}

// hasUnreachedCode reports whether the part has code that no jump or label leads to.
func (l *Lifter) hasUnreachedCode(part *program.Part) bool {
	orphans := l.facts[part.Index].orphans
	if len(orphans) == 0 {
		return false
	}
	settleLabels(part)
	labels := part.Labels
	var inst isa.Inst
	for _, orphan := range orphans {
		for len(labels) > 0 && labels[0].At < orphan.Start {
			labels = labels[1:]
		}
		if len(labels) > 0 && labels[0].At <= orphan.End {
			continue
		}
		// Compilers that do not optimize leave a jump behind a jump.
		l.p.Arch.Decode(part.Bytes(orphan.End), orphan.End, &inst)
		if inst.Flow != isa.Jump || !part.Contains(inst.Target) || !part.Framed {
			return true
		}
	}
	return false
}

// roots returns the places in a part that are surely instructions.
func (l *Lifter) roots(part *program.Part) []addr.In {
	var roots []addr.In
	fallenInto := part.Index > 0 && l.p.Parts[part.Index-1].Falls && l.p.Parts[part.Index-1].FallsTo == part.Start
	if part.Ways&program.ByControl != 0 || part.Ways&program.AsData == 0 && (!part.Unexplained || fallenInto) {
		roots = append(roots, part.Start)
	}
	settleLabels(part)
	for _, label := range part.Labels {
		if label.Ways&program.ByControl != 0 && label.At < part.End {
			roots = append(roots, label.At)
		}
	}
	return roots
}

// descend returns the instructions that control reaches from the roots, in
// order, and whether it ran into bytes that are none. It also finds out whether
// control falls off the part's end.
func (l *Lifter) descend(part *program.Part, roots []addr.In) (sure []addr.In, broken bool) {
	maybeData := map[addr.In]bool{}
	for _, label := range part.Labels {
		maybeData[label.At] = label.Ways&(program.ByControl|program.AsSite) == 0
	}
	seen := map[addr.In]bool{}
	var inst isa.Inst
	work := slices.Clone(roots)
	for len(work) > 0 {
		at := work[len(work)-1]
		work = work[:len(work)-1]
		for part.Contains(at) && !seen[at] {
			if l.p.Arch.Decode(part.Bytes(at), at, &inst); inst.Flow == isa.Invalid {
				broken = true
				break
			}
			seen[at] = true
			at += addr.In(inst.Len)
			isCall := inst.Flow == isa.Call
			inner := inst.Field != isa.NoField && part.Contains(inst.Target)
			if inner && (isCall || inst.Flow == isa.Jump || inst.Flow == isa.Branch || inst.Flow == isa.FixedBranch) {
				work = append(work, inst.Target)
			}
			// A call into the middle may be a way to get the address of data behind it.
			if inst.Flow.Ends() || maybeData[at] || isCall && (inner && inst.Target != part.Start || l.p.NeverReturns(inst.Target)) {
				break
			}
			if at == part.End {
				part.Falls = part.FallsTo != 0
			}
		}
	}
	return append(make([]addr.In, 0, len(seen)), slices.Sorted(maps.Keys(seen))...), broken
}

// noteHiddenRefs looks at every byte of a stretch that was only guessed at, since one instruction that
// the decoder does not know, or some data, puts a straight line out of step with those behind it.
func (s *scanner) noteHiddenRefs(r addr.Range) {
	s.sure = false
	s.p.Arch.PossibleRefs(s.part.Bytes(r.Start)[:r.Size()], r.Start, func(place, target addr.In, transfers bool) {
		to, section := s.p.PartAt(target), s.p.File.SectionAt(target)
		switch {
		case section == nil || to == s.part:
		case to == nil && transfers != section.IsCode():
		case transfers && (to == nil || to.Start == target):
			s.addRef(place, target, isa.Rel32, program.Calls, nil)
		case to == nil || to.Start == target:
			s.addRef(place, target, isa.Rel32, program.TakesAddress, nil)
		case transfers && s.part.Framed && target < to.End: // as into the cold part of its function
			s.found.notes = append(s.found.notes, note{target: target, why: reasonPossible})
			s.part.Restrict(program.Pinned, reasonDoubtful)
		}
	})
}
