package lift

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
)

// judgeLabels restricts each function by how the places in it are named.
func (l *Lifter) judgeLabels() error {
	var moreStack []addr.In
	for _, part := range l.p.Parts {
		if part.Name == "__morestack" || part.Name == "__morestack_non_split" {
			moreStack = append(moreStack, part.Start)
		}
	}
	return parallel.Each(l.pool, l.p.Functions, func(f *program.Function) error {
		l.judgeFunction(f)
		for _, part := range f.Parts {
			// __morestack calls the code one byte behind its return address.
			if moreStack != nil && slices.ContainsFunc(part.Refs, func(r program.Ref) bool { return slices.Contains(moreStack, r.Target) }) {
				part.Restrict(program.Rigid, reasonSplitStack)
			}
		}
		return nil
	})
}

// judgeFunction lets a function with labels be free only if they are the
// targets of its own indirect jumps, and no distance between them can matter.
func (l *Lifter) judgeFunction(f *program.Function) {
	var jumpsIndirect, hasPointers, hasUnreached bool
	for _, part := range f.Parts {
		jumpsIndirect = jumpsIndirect || l.facts[part.Index].jumpsIndirect
	}
	for _, part := range f.Parts {
		if part.Ways&program.AsData != 0 && l.isCode(part, part.Start) {
			part.Restrict(program.Pinned, reasonRead)
		}
		for _, label := range part.Labels {
			switch atom := part.AtomAt(label.At); {
			case atom != nil && atom.Start < label.At && label.Ways != program.AsSite && !l.p.Validated:
				part.Restrict(program.Pinned, reasonAtom)
			case label.Ways&program.AsData != 0 && l.isCode(part, label.At):
				part.Restrict(program.Pinned, reasonRead)
			case label.Ways&(program.ByAddress|program.ByPointer) == program.ByAddress:
				part.Restrict(program.Rigid, reasonLabelAddress)
			case label.Ways&program.ByPointer != 0 && !jumpsIndirect:
				part.Restrict(program.Rigid, reasonInnerPointer)
			case label.Ways&program.ByPointer != 0:
				hasPointers = true
			}
		}
		hasUnreached = hasUnreached || l.hasUnreachedCode(part)
	}
	takesOwnAddress := slices.ContainsFunc(f.Parts[0].Refs, func(r program.Ref) bool {
		return r.Use == program.TakesAddress && r.Target == f.Entry()
	})
	if !jumpsIndirect || !hasPointers && !takesOwnAddress || slices.ContainsFunc(f.Parts, isRestricted) {
		return
	}
	computed := func(s isa.Source) bool {
		return s.Kind == isa.Computed || s.Kind == isa.RelativeTable && l.p.PartAt(s.Base) != nil
	}
	if _, sources := TraceJumps(l.p.Program, f); hasUnreached || slices.ContainsFunc(sources, computed) {
		f.Parts[0].Restrict(program.Rigid, reasonLabelAddress)
	}
}

func isRestricted(part *program.Part) bool { return part.Treatment != program.Free }

// spreadTreatments makes the treatments agree wherever code is tied together:
// within a function, across short jumps that cannot be widened, and along glue.
func (l *Lifter) spreadTreatments() {
	p := l.p
	for _, part := range p.Parts {
		if part.Falls && !part.Framed {
			p.KeepTogether(addr.Range{Start: part.Start, End: part.FallsTo + 1}, reasonFalls)
		}
	}
	var work []*program.Part
	done := make([]program.Treatment, len(p.Parts))
	restrict := func(part *program.Part, t program.Treatment, why program.Reason) {
		if part.Restrict(t, why); part.Treatment > done[part.Index] {
			work = append(work, part)
		}
	}
	padLinks := map[*program.Part][]*program.Part{}
	for _, k := range l.links {
		if to := p.PartAt(k.target); k.way == program.ByUnwinder && to != nil {
			padLinks[to], padLinks[k.from] = append(padLinks[to], k.from), append(padLinks[k.from], to)
			if to.Func != k.from.Func {
				to.Restrict(program.Pinned, reasonSharedPads)
			}
		}
	}
	for _, part := range p.Parts {
		restrict(part, part.Treatment, part.Reason)
	}
	for len(work) > 0 {
		part := work[len(work)-1]
		if work = work[:len(work)-1]; done[part.Index] == part.Treatment {
			continue
		}
		if part.KeepsAddress {
			part.Restrict(program.Pinned, reasonUnknownNames)
		}
		done[part.Index] = part.Treatment
		for _, sibling := range part.Func.Parts {
			restrict(sibling, part.Treatment, part.Reason)
		}
		if prefix := p.Prefix(part.Func); prefix != nil && p.MayKeepOldCopies {
			restrict(prefix, part.Treatment, part.Reason)
		}
		for _, other := range padLinks[part] {
			restrict(other, program.Pinned, reasonSharedPads)
		}
		if part.Treatment == program.Rigid {
			l.glueShortReaches(part, func(other *program.Part) {
				if other.Treatment == program.Pinned {
					done[other.Index] = program.Rigid // its new glue must spread the pin
				}
				restrict(other, other.Treatment, other.Reason)
			})
			continue
		}
		if part.Glued {
			restrict(p.Parts[part.Index+1], program.Pinned, reasonNeighbour)
		}
		if part.Index > 0 && p.Parts[part.Index-1].Glued {
			restrict(p.Parts[part.Index-1], program.Pinned, reasonNeighbour)
		}
	}
	for _, f := range p.Functions {
		for _, part := range f.Parts {
			f.Restrict(part.Treatment, part.Reason)
		}
	}
}

// glueShortReaches ties a rigid part to all that it reaches by a short jump or
// by falling, since it cannot grow, and calls tied for each part on the way.
func (l *Lifter) glueShortReaches(part *program.Part, tied func(*program.Part)) {
	glue := func(target addr.In, why program.Reason) {
		r := addr.Range{Start: min(part.Start, target), End: max(part.End, target+1)}
		if to := l.p.PartAt(target); to == nil || to.Section != part.Section || r.Size()-part.Size() > neighbourhood && l.narrow != nil {
			part.Restrict(program.Pinned, reasonNeighbour)
			tied(part)
			return
		}
		l.p.KeepTogether(r, why)
		for _, other := range l.p.PartsIn(r) {
			tied(other)
		}
	}
	for _, ref := range part.Refs {
		if ref.Field.Short() && !part.Contains(ref.Target) {
			glue(ref.Target, reasonShortJump)
		}
	}
	if part.Falls {
		glue(part.FallsTo, reasonFalls)
	}
}
