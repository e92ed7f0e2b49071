package lift

import (
	"cmp"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
)

// link is a transfer of control, other than a call, that may leave its fragment.
type link struct {
	from    *program.InputFragment
	target  addr.In
	refKind program.RefKind
}

// AddLandingPad records that an exception thrown at from may land at pad.
func (l *Lifter) AddLandingPad(from, pad addr.In) {
	l.p.Enter(pad, program.ByUnwinder)
	if frag := l.p.FragmentAt(from); frag != nil && !frag.Contains(pad) {
		l.links = append(l.links, link{frag, pad, program.ByUnwinder})
	}
}

// Classify makes the program's functions and gives each its treatment. The
// tables must have stated their needs by now.
func (l *Lifter) Classify() error {
	jumps := 0
	for i := range l.facts {
		jumps += int(l.facts[i].jumpsOut)
	}
	l.links = slices.Grow(l.links, jumps)
	for _, frag := range l.p.Fragments {
		if !l.isUnreadable(frag) {
			l.enterRefs(frag)
		}
		if frag.Handwritten {
			l.enterDeadCode(frag)
		}
	}
	l.claimPadding()
	l.findNoReturns()
	for _, frag := range l.p.Fragments {
		l.settleBundles(frag)
	}
	l.readFragmentsWithData()
	for _, frag := range l.p.Fragments {
		l.applyNotes(frag)
	}
	if l.p.Described {
		l.keepEntriesForForeignCode()
	}
	if !l.p.Validated {
		if err := l.applySafeguards(); err != nil {
			return err
		}
	}
	for _, frag := range l.p.Fragments {
		l.keepFixedRefsValid(frag)
	}
	l.join()
	for _, frag := range l.p.Fragments {
		settleLabels(frag)
	}
	l.p.TableAt = map[addr.In]int{}
	if l.paging != nil {
		if err := l.resolveCompactTables(); err != nil {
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
		l.pinWhatNeedsOldCopies()
	} else if l.p.NoRelocs {
		l.keepOldCopies()
	}
	if l.p.MayKeepOldCopies {
		l.pinPatchedEntries()
	}
	l.spreadTreatments()
	return nil
}

// isUnreadable reports whether a straight line through the fragment is known not to be all code.
func (l *Lifter) isUnreadable(frag *program.InputFragment) bool {
	f := &l.facts[frag.Index]
	return frag.Unexplained || f.undecodable || f.overlapping || f.callsItself
}

// enterRefs tells the targets of a fragment's references about them.
func (l *Lifter) enterRefs(frag *program.InputFragment) {
	for _, ref := range frag.Refs {
		to := l.p.FragmentAt(ref.Target)
		switch {
		case ref.MaybeData || ref.Use == program.Locates || ref.Use == program.NamesSigner:
		case to == nil:
			if !ref.Use.Transfers() {
				l.p.NameData(ref.Target)
			}
		case ref.Use == program.Calls:
			to.Enter(ref.Target, program.ByCall)
		case ref.Use == program.Jumps:
			// Whether it is another function's jump is known once the fragments are joined.
			to.Enter(ref.Target, program.ByOwnJump)
			l.links = append(l.links, link{frag, ref.Target, program.ByOwnJump})
		case l.p.Validated && to == frag && ref.Field.Relative() && ref.Target == frag.PlaceOf(ref)+addr.In(ref.Field.Size()):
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
	for _, frag := range l.p.Fragments {
		claimed := false
		for _, label := range frag.Labels {
			isCase := label.RefKinds == program.ByPointer && label.At == frag.End && (l.facts[frag.Index].jumpsIndirect || isSplitName(frag.Name))
			if label.At >= frag.End && (label.RefKinds&program.ByControl != 0 || isCase) {
				claimed = true
			} else if label.At >= frag.End {
				l.p.Pin(label.At, reason.NamedPadding)
			}
		}
		if claimed {
			frag.End = frag.Limit
			s.scan(l, frag, nil)
			frag.Falls = frag.FallsTo != 0
		}
	}
}

// applyNotes acts on what scanning a fragment found out about others.
func (l *Lifter) applyNotes(frag *program.InputFragment) {
	for _, n := range l.facts[frag.Index].notes {
		switch n.why {
		case "":
			l.applyUse(frag, n)
		case reason.UnknownRelocation:
			l.pinAround(n.reloc, n.target)
		case reason.PossiblePointer:
			l.AddPossiblePointer(n.target)
		case reason.BuiltAddress:
			l.keepPossible(n.target)
		case reason.Veneer, reason.SignsWithAddress:
			l.p.Pin(n.target, n.why)
		case reason.BehindVeneer:
			l.p.Enter(n.target, program.ByCall)
			l.keepPossible(n.target)
		default:
			l.p.PinSuspect(n.reloc, n.target, n.why)
		}
	}
}

// applyUse acts on what a fragment does with an address in code.
func (l *Lifter) applyUse(frag *program.InputFragment, n note) {
	switch to := l.p.FragmentAt(n.target); {
	case to == nil: // in padding that a table has since offered as free space
	case to == frag && l.facts[frag.Index].namesGOT:
	case n.use == isa.Read && l.isCode(to, n.target):
		l.p.Freeze(to.Range, reason.ReadAsData)
	case !l.isCode(to, n.target):
		l.pinOffsetTargets(to, n.target)
	case n.target == to.Start:
		l.keepBase(to)
	default:
		to.Restrict(program.Rigid, reason.LabelArithmetic)
	}
}

// keepFixedRefsValid sees to the references that cannot be patched. All that is frozen must be by now.
func (l *Lifter) keepFixedRefsValid(frag *program.InputFragment) {
	for _, ref := range frag.Refs {
		if ref.MaybeData && !ref.Field.Short() {
			frag.Restrict(program.Pinned, reason.DataOrReference)
		}
		if ref.MaybeData || frag.Frozen || ref.Field == isa.NoField {
			l.keepValid(ref)
		}
	}
}

// isCode reports whether the byte at a is known to belong to an instruction.
func (l *Lifter) isCode(frag *program.InputFragment, a addr.In) bool {
	return a < frag.End && (!l.facts[frag.Index].descended || l.isInstruction(frag, a))
}

// pinAround pins all that a relative relocation in data among code may name.
func (l *Lifter) pinAround(r *input.Reloc, target addr.In) {
	const slack = 8 // an instruction's relative field is measured from its end
	holder := l.p.FragmentAt(r.At)
	l.p.PinRange(addr.Range{Start: target - min(target, r.At-holder.Start), End: target + slack + 1}, reason.UnknownRelocation)
	l.p.PinSuspect(r, target, reason.UnknownRelocation)
}

// pinOffsetTargets looks at data in code that is read from table on. If it
// starts with offsets to other fragments, the assembler left no relocation for them.
func (l *Lifter) pinOffsetTargets(holder *program.InputFragment, table addr.In) {
	for at := table; at+4 <= holder.End; at += 4 {
		offset := addr.In(isa.Rel32.Get(holder.Bytes(at)))
		hit := false
		for _, target := range []addr.In{table + offset, at + offset} {
			to := l.p.FragmentAt(target)
			if to == nil || to != holder && !l.isInstruction(to, target) {
				continue
			}
			hit = true
			if to != holder {
				to.Restrict(program.Pinned, reason.UnknownOffsetTable)
				holder.Restrict(program.Pinned, reason.UnknownOffsetTable)
			}
		}
		if !hit {
			return
		}
	}
}

// keepValid sees to it that a reference which cannot be rewritten still works.
func (l *Lifter) keepValid(ref program.Ref) {
	to := l.p.FragmentAt(ref.Target)
	switch {
	case to == nil || ref.Use == program.Locates:
	case ref.MaybeData && l.paging != nil && l.p.KeepsAllOldCopies():
		// Here one word of data in ten reads as a reference, and the old copy is there anyway.
		l.keepPossible(ref.Target)
	case ref.Target != to.Start || ref.Use == program.Accesses:
		l.p.Pin(ref.Target, reason.UnknownReferences)
	default:
		to.KeepsBody = true
		to.KeepsAddress = to.KeepsAddress || ref.Use == program.TakesAddress
	}
}

// settleLabels sorts a fragment's labels, and leaves one for each place.
func settleLabels(frag *program.InputFragment) {
	if len(frag.Labels) == 0 {
		return
	}
	slices.SortFunc(frag.Labels, func(a, b program.Label) int { return cmp.Compare(a.At, b.At) })
	merged := frag.Labels[:1]
	for _, label := range frag.Labels[1:] {
		if last := &merged[len(merged)-1]; last.At == label.At {
			last.RefKinds |= label.RefKinds
		} else {
			merged = append(merged, label)
		}
	}
	frag.Labels = merged
	frag.FirstTarget = min(frag.FirstTarget, merged[0].At)
}
