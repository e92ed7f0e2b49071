package lift

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
)

// link is a transfer of control, other than a call, that may leave its part.
type link struct {
	from   *program.Part
	target addr.In
	way    program.Way
}

// AddLandingPad records that an exception thrown at from may land at pad.
func (l *Lifter) AddLandingPad(from, pad addr.In) {
	l.p.Enter(pad, program.ByUnwinder)
	if part := l.p.PartAt(from); part != nil && !part.Contains(pad) {
		l.links = append(l.links, link{part, pad, program.ByUnwinder})
	}
}

// Classify makes the program's functions and gives each its treatment. The
// tables must have stated their needs by now.
func (l *Lifter) Classify() error {
	for _, part := range l.p.Parts {
		if !l.isUnreadable(part) {
			l.enterRefs(part)
		}
	}
	l.claimPadding()
	l.findNoReturns()
	for _, part := range l.p.Parts {
		l.settleAtoms(part)
	}
	l.readDoubtfulParts()
	for _, part := range l.p.Parts {
		l.applyNotes(part)
	}
	if !l.p.Validated {
		if err := l.applySafeguards(); err != nil {
			return err
		}
	}
	for _, part := range l.p.Parts {
		l.keepFixedRefsValid(part)
	}
	l.join()
	for _, part := range l.p.Parts {
		settleLabels(part)
	}
	if l.p.TableAt = map[addr.In]int{}; l.narrow != nil {
		if err := l.resolveDispatches(); err != nil {
			return err
		}
	}
	if l.p.KeepsAllOldCopies() {
		if err := l.recoverTables(); err != nil {
			return err
		}
	}
	if err := l.judgeLabels(); err != nil {
		return err
	}
	if !l.p.MayKeepOldCopies {
		l.confine()
	} else if l.p.Unrelocated {
		l.ship()
	}
	if l.p.MayKeepOldCopies {
		l.pinPatchedEntries()
	}
	l.spreadTreatments()
	return nil
}

// isUnreadable reports whether a straight line through the part is known not to be all code.
func (l *Lifter) isUnreadable(part *program.Part) bool {
	f := &l.facts[part.Index]
	return part.Unexplained || f.undecodable || f.overlapping || f.callsItself
}

// enterRefs tells the targets of a part's references about them.
func (l *Lifter) enterRefs(part *program.Part) {
	for _, ref := range part.Refs {
		to := l.p.PartAt(ref.Target)
		switch {
		case ref.Doubtful || ref.Use == program.Locates || ref.Use == program.NamesSigner:
		case to == nil:
			if !ref.Use.Transfers() {
				l.p.NameData(ref.Target)
			}
		case ref.Use == program.Calls:
			to.Enter(ref.Target, program.ByCall)
		case ref.Use == program.Jumps:
			// Whether it is another function's jump is known once the parts are joined.
			to.Enter(ref.Target, program.ByOwnJump)
			l.links = append(l.links, link{part, ref.Target, program.ByOwnJump})
		case l.p.Validated && to == part && ref.Field.Relative() && ref.Target == part.PlaceOf(ref)+addr.In(ref.Field.Size()):
			// It takes its own address, to say in a trace where it is.
		case ref.Use == program.TakesAddress:
			to.Enter(ref.Target, program.ByAddress)
			// Should this code stay, its field could not reach a new address.
			to.KeepsAddress = to.KeepsAddress || ref.Field.Short() && ref.Target == to.Start && !to.Unexplained
		default:
			to.Enter(ref.Target, program.AsData)
		}
	}
}

// claimPadding deals with labels in padding. Compilers aim jumps that cannot
// happen at the end of a function, so for these the padding becomes code.
func (l *Lifter) claimPadding() {
	var s scanner
	for _, part := range l.p.Parts {
		claimed := false
		for _, label := range part.Labels {
			isCase := label.Ways == program.ByPointer && label.At == part.End && (l.facts[part.Index].jumpsIndirect || isSplitName(part.Name))
			if label.At >= part.End && (label.Ways&program.ByControl != 0 || isCase) {
				claimed = true
			} else if label.At >= part.End {
				l.p.Pin(label.At, program.NamedPadding)
			}
		}
		if claimed {
			part.End = part.Limit
			s.scan(l, part, nil)
			part.Falls = part.FallsTo != 0
		}
	}
}

// applyNotes acts on what scanning a part found out about others.
func (l *Lifter) applyNotes(part *program.Part) {
	for _, n := range l.facts[part.Index].notes {
		switch n.why {
		case "":
			l.applyUse(part, n)
		case reasonRelocation:
			l.pinAround(n.reloc, n.target)
		case reasonGuessed:
			l.Guess(n.target)
		case reasonPossible:
			l.keepPossible(n.target)
		case reasonVeneer, reasonSigns:
			l.p.Pin(n.target, n.why)
		case reasonBehindVeneer:
			l.p.Enter(n.target, program.ByCall)
			l.keepPossible(n.target)
		default:
			l.p.PinSuspect(n.reloc, n.target, n.why)
		}
	}
}

// applyUse acts on what a part does with an address in code.
func (l *Lifter) applyUse(part *program.Part, n note) {
	switch to := l.p.PartAt(n.target); {
	case to == part && l.facts[part.Index].namesGOT:
	case n.use == isa.Read && l.isCode(to, n.target):
		l.p.Freeze(to.Range, reasonRead)
	case !l.isCode(to, n.target):
		l.pinOffsetTargets(to, n.target)
	case n.target == to.Start:
		l.keepBase(to)
	default:
		to.Restrict(program.Rigid, reasonLabelAddress)
	}
}

// keepFixedRefsValid sees to the references that cannot be patched. All that is frozen must be by now.
func (l *Lifter) keepFixedRefsValid(part *program.Part) {
	for _, ref := range part.Refs {
		if ref.Doubtful && !ref.Field.Short() {
			part.Restrict(program.Pinned, reasonDoubtful)
		}
		if ref.Doubtful || part.Frozen || ref.Field == isa.NoField {
			l.keepValid(ref)
		}
	}
}

// isCode reports whether the byte at a is known to belong to an instruction.
func (l *Lifter) isCode(part *program.Part, a addr.In) bool {
	return a < part.End && (!l.facts[part.Index].descended || l.isInstruction(part, a))
}

// pinAround pins all that a relative relocation in data among code may name.
func (l *Lifter) pinAround(r *input.Reloc, target addr.In) {
	const slack = 8 // an instruction's relative field is measured from its end
	holder := l.p.PartAt(r.At)
	l.p.PinRange(addr.Range{Start: target - min(target, r.At-holder.Start), End: target + slack + 1}, reasonRelocation)
	l.p.PinSuspect(r, target, reasonRelocation)
}

// pinOffsetTargets looks at data in code that is read from table on. If it
// starts with offsets to other parts, the assembler left no relocation for them.
func (l *Lifter) pinOffsetTargets(holder *program.Part, table addr.In) {
	for at := table; at+4 <= holder.End; at += 4 {
		offset := addr.In(isa.Rel32.Get(holder.Bytes(at)))
		hit := false
		for _, target := range []addr.In{table + offset, at + offset} {
			to := l.p.PartAt(target)
			if to == nil || to != holder && !l.isInstruction(to, target) {
				continue
			}
			if hit = true; to != holder {
				to.Restrict(program.Pinned, reasonOffsets)
				holder.Restrict(program.Pinned, reasonOffsets)
			}
		}
		if !hit {
			return
		}
	}
}

// keepValid sees to it that a reference which cannot be rewritten still works.
func (l *Lifter) keepValid(ref program.Ref) {
	to := l.p.PartAt(ref.Target)
	switch {
	case to == nil || ref.Use == program.Locates:
	case ref.Doubtful && l.narrow != nil && l.p.KeepsAllOldCopies():
		// Here one word of data in ten reads as a reference, and the old copy is there anyway.
		l.keepPossible(ref.Target)
	case ref.Target != to.Start || ref.Use == program.Accesses:
		l.p.Pin(ref.Target, reasonUnknownNames)
	default:
		to.KeepsBody = true
		to.KeepsAddress = to.KeepsAddress || ref.Use == program.TakesAddress
	}
}

// settleLabels sorts a part's labels, and leaves one for each place.
func settleLabels(part *program.Part) {
	if len(part.Labels) == 0 {
		return
	}
	slices.SortFunc(part.Labels, func(a, b program.Label) int { return cmp.Compare(a.At, b.At) })
	merged := part.Labels[:1]
	for _, label := range part.Labels[1:] {
		if last := &merged[len(merged)-1]; last.At == label.At {
			last.Ways |= label.Ways
		} else {
			merged = append(merged, label)
		}
	}
	part.Labels = merged
	part.FirstTarget = min(part.FirstTarget, merged[0].At)
}

// isSplitName reports whether a compiler gives such a name to a piece split from a function.
func isSplitName(name string) bool {
	if i := strings.IndexByte(name, '.'); i >= 0 {
		name = strings.TrimRight(name[i:], ".0123456789")
		return strings.HasSuffix(name, ".cold") || strings.HasSuffix(name, ".warm") || strings.HasSuffix(name, ".__part") || name == ".eh"
	}
	return false
}

// findNoReturns marks the parts that cannot return, and so do not make their
// callers fall off their ends.
func (l *Lifter) findNoReturns() {
	const maxDepth = 64
	visited := make([]bool, len(l.p.Parts))
	var neverReturns func(target addr.In, depth int) bool
	neverReturns = func(target addr.In, depth int) bool {
		part := l.p.PartAt(target)
		if part == nil || visited[part.Index] || depth > maxDepth {
			return l.p.NeverReturns(target)
		}
		visited[part.Index] = true
		f := &l.facts[part.Index]
		passesCall := func(label program.Label) bool {
			return label.At >= f.behindCall && label.At < part.End && label.Ways&^program.BySymbol != 0
		}
		if part.Falls && f.lastCall != 0 && (l.p.Validated || neverReturns(f.lastCall, depth+1) && !slices.ContainsFunc(part.Labels, passesCall)) {
			part.Falls = false
		}
		leaves := func(ref program.Ref) bool { return ref.Use == program.Jumps && !neverReturns(ref.Target, depth+1) }
		part.NeverReturns = part.HasNoReturnName() && part.Framed ||
			!f.returns && !f.jumpsIndirect && !part.Falls && !l.isUnreadable(part) && !slices.ContainsFunc(part.Refs, leaves)
		return l.p.NeverReturns(target)
	}
	for _, part := range l.p.Parts {
		neverReturns(part.Start, 0)
	}
}
