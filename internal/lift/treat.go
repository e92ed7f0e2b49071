package lift

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
)

// judgeLabels restricts each function by how the places in it are named.
func (l *Lifter) judgeLabels() error {
	var moreStack []addr.In
	for _, frag := range l.p.Fragments {
		if frag.Name == "__morestack" || frag.Name == "__morestack_non_split" {
			moreStack = append(moreStack, frag.Start)
		}
	}
	return parallel.Each(l.pool, l.p.Functions, func(f *program.Function) error {
		l.judgeFunction(f)
		for _, frag := range f.Fragments {
			// __morestack calls the code one byte behind its return address.
			if moreStack != nil && slices.ContainsFunc(frag.Refs, func(r program.Ref) bool { return slices.Contains(moreStack, r.Target) }) {
				frag.Restrict(program.Rigid, reason.SplitStack)
			}
		}
		return nil
	})
}

// judgeFunction lets a function with labels be free only if they are the
// targets of its own indirect jumps, and no distance between them can matter.
func (l *Lifter) judgeFunction(f *program.Function) {
	var jumpsIndirect, hasPointers, hasUnreached bool
	for _, frag := range f.Fragments {
		jumpsIndirect = jumpsIndirect || l.facts[frag.Index].jumpsIndirect
	}
	for _, frag := range f.Fragments {
		if frag.RefKinds&program.AsData != 0 && l.isCode(frag, frag.Start) {
			frag.Restrict(program.Pinned, reason.ReadAsData)
		}
		for _, label := range frag.Labels {
			switch bundle := frag.BundleAt(label.At); {
			case bundle != nil && bundle.Start < label.At && label.RefKinds != program.AsSite && !l.p.Validated:
				frag.Restrict(program.Pinned, reason.BundleCrossed)
			case label.RefKinds&program.AsData != 0 && l.isCode(frag, label.At):
				frag.Restrict(program.Pinned, reason.ReadAsData)
			case label.RefKinds&(program.ByAddress|program.ByPointer) == program.ByAddress:
				frag.Restrict(program.Rigid, reason.LabelArithmetic)
			case label.RefKinds&program.ByPointer != 0 && !jumpsIndirect:
				frag.Restrict(program.Rigid, reason.InnerPointer)
			case label.RefKinds&program.ByPointer != 0:
				hasPointers = true
			}
		}
		hasUnreached = hasUnreached || l.HasUnreachedCode(frag)
	}
	takesOwnAddress := slices.ContainsFunc(f.Fragments[0].Refs, func(r program.Ref) bool {
		return r.Use == program.TakesAddress && r.Target == f.Entry()
	})
	if !jumpsIndirect || l.p.Described || !hasPointers && !takesOwnAddress || slices.ContainsFunc(f.Fragments, isRestricted) {
		return
	}
	computed := func(s isa.Source) bool {
		return s.Kind == isa.Computed || s.Kind == isa.RelativeTable && l.p.FragmentAt(s.Base) != nil
	}
	if hasUnreached || slices.ContainsFunc(traceArithmetic(l.p.Program, f), computed) {
		f.Fragments[0].Restrict(program.Rigid, reason.LabelArithmetic)
	}
}

func isRestricted(frag *program.InputFragment) bool { return frag.Treatment != program.Free }

// spreadTreatments makes the treatments agree wherever code is tied together:
// within a function, across short jumps that cannot be widened, and along glue.
func (l *Lifter) spreadTreatments() {
	p := l.p
	for _, frag := range p.Fragments {
		if frag.Falls && !frag.Framed {
			p.KeepTogether(addr.Range{Start: frag.Start, End: frag.FallsTo + 1}, reason.FallsThrough)
		}
	}
	var work []*program.InputFragment
	done := make([]program.Treatment, len(p.Fragments))
	restrict := func(frag *program.InputFragment, t program.Treatment, why reason.Reason) {
		frag.Restrict(t, why)
		if frag.Treatment > done[frag.Index] {
			work = append(work, frag)
		}
	}
	padLinks := map[*program.InputFragment][]*program.InputFragment{}
	for _, k := range l.links {
		if k.refKind != program.ByUnwinder {
			continue
		}
		if to := p.FragmentAt(k.target); to != nil {
			padLinks[to], padLinks[k.from] = append(padLinks[to], k.from), append(padLinks[k.from], to)
			if to.Func != k.from.Func {
				to.Restrict(program.Pinned, reason.SharedLandingPads)
			}
		}
	}
	for _, frag := range p.Fragments {
		restrict(frag, frag.Treatment, frag.Reason)
	}
	for len(work) > 0 {
		frag := work[len(work)-1]
		work = work[:len(work)-1]
		if done[frag.Index] == frag.Treatment {
			continue
		}
		if frag.KeepsAddress {
			frag.Restrict(program.Pinned, reason.UnknownReferences)
		}
		done[frag.Index] = frag.Treatment
		for _, sibling := range frag.Func.Fragments {
			restrict(sibling, frag.Treatment, frag.Reason)
		}
		if prefix := p.Prefix(frag.Func); prefix != nil && p.MayKeepOldCopies {
			restrict(prefix, frag.Treatment, frag.Reason)
		}
		for _, other := range padLinks[frag] {
			restrict(other, program.Pinned, reason.SharedLandingPads)
		}
		if frag.Treatment == program.Rigid {
			l.glueShortReaches(frag, func(other *program.InputFragment) {
				if other.Treatment == program.Pinned {
					done[other.Index] = program.Rigid // its new glue must spread the pin
				}
				restrict(other, other.Treatment, other.Reason)
			})
			continue
		}
		if frag.Glued {
			restrict(p.Fragments[frag.Index+1], program.Pinned, reason.PinnedNeighbour)
		}
		if frag.Index > 0 && p.Fragments[frag.Index-1].Glued {
			restrict(p.Fragments[frag.Index-1], program.Pinned, reason.PinnedNeighbour)
		}
	}
	for _, f := range p.Functions {
		for _, frag := range f.Fragments {
			f.Restrict(frag.Treatment, frag.Reason)
		}
	}
}

// glueShortReaches ties a rigid fragment to all that it reaches by a short jump or
// by falling, since it cannot grow, and calls tied for each fragment on the way.
func (l *Lifter) glueShortReaches(frag *program.InputFragment, tied func(*program.InputFragment)) {
	glue := func(target addr.In, why reason.Reason) {
		r := addr.Range{Start: min(frag.Start, target), End: max(frag.End, target+1)}
		if to := l.p.FragmentAt(target); to == nil || to.Section != frag.Section || r.Size()-frag.Size() > neighbourhood && l.paging != nil {
			frag.Restrict(program.Pinned, reason.PinnedNeighbour)
			tied(frag)
			return
		}
		l.p.KeepTogether(r, why)
		for _, other := range l.p.FragmentsIn(r) {
			tied(other)
		}
	}
	for _, ref := range frag.Refs {
		if ref.Field.Short() && !frag.Contains(ref.Target) {
			glue(ref.Target, reason.ShortJump)
		}
	}
	if frag.Falls {
		glue(frag.FallsTo, reason.FallsThrough)
	}
}
