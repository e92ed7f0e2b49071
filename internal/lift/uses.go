package lift

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/isa/escape"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
)

// restrictByUse sees to the functions whose address is read from, written to or computed with.
func (l *Lifter) restrictByUse(uses []addressUse) {
	type computation struct {
		base addr.In
		user *program.InputFragment
	}
	done := map[computation]bool{}
	for _, use := range uses {
		if !l.isStart(use.target) || !l.isCode(l.p.FragmentAt(use.target), use.target) {
			continue
		}
		frag := l.p.FragmentAt(use.target)
		if l.isPatchable(frag) {
			continue
		}
		if use.Touched {
			l.p.Freeze(frag.Range, reason.ReadAsData)
		}
		if use.Scanned && !use.hasEnd {
			l.p.Freeze(addr.Range{Start: frag.Start, End: max(l.selfContainedEnd(frag), l.statedEnd(use))}, reason.ReadAsData)
		}
		for _, at := range use.Computed {
			for _, user := range []*program.InputFragment{l.p.FragmentAt(at), l.p.FragmentAt(use.at)} {
				if c := (computation{use.target, user}); user != nil && !done[c] {
					done[c] = true
					l.keepBase(frag)
					l.keepOffsetTargets(frag.Start, user)
				}
			}
		}
	}
}

// isPatchable tells a function whose nops a table lists for patching. They move with it.
func (l *Lifter) isPatchable(frag *program.InputFragment) bool {
	return len(frag.Bundles) > 0 && frag.Bundles[0].Traits&program.BundleFirst != 0 || frag.Index > 0 && l.p.Fragments[frag.Index-1].IsPrefix
}

// keepBase sees to a function from whose address others may be computed.
func (l *Lifter) keepBase(base *program.InputFragment) {
	base.Restrict(program.Pinned, reason.AddressArithmetic)
	if l.p.Validated {
		return
	}
	for _, near := range l.p.FragmentsIn(addr.Range{Start: base.Start - min(base.Start, neighbourhood), End: base.End + neighbourhood}) {
		near.KeepsBody = true
	}
	// Beyond those, a function that nothing names may be reached in just that way.
	if !l.hasBase {
		l.hasBase = true
		for _, frag := range l.p.Fragments {
			frag.KeepsBody = frag.KeepsBody || isUnnamed(frag)
		}
	}
}

func isUnnamed(frag *program.InputFragment) bool {
	return frag.RefKinds == 0 && len(frag.Labels) == 0 && !frag.KeepsAddress && !frag.Unexplained && !frag.IsPrefix
}

// keepOffsetTargets keeps the functions that lie as far from base as one of the user's numbers says, or a word of a table that it names.
func (l *Lifter) keepOffsetTargets(base addr.In, user *program.InputFragment) {
	const maxMisses = 16
	keep := func(offset addr.In) bool {
		if !l.isStart(base + offset) {
			return false
		}
		l.p.FragmentAt(base + offset).KeepsAddress = true
		return offset != 0
	}
	for _, number := range l.numbersIn(user, user.Range) {
		keep(number)
		for at, misses := number, 0; misses < maxMisses; at += 2 {
			offset, loaded := l.loadedWord(at)
			if !loaded || l.p.FragmentAt(at) != nil {
				break
			}
			misses++
			if keep(offset) || keep(offset&0xffff) {
				misses = 0
			}
		}
	}
}

// numbersIn returns the immediates and displacements in a range of a fragment, and the addresses of data that it names there.
// In less than the whole fragment, only those count that go into a register.
func (l *Lifter) numbersIn(frag *program.InputFragment, r addr.Range) (numbers []addr.In) {
	var inst isa.Inst
	for at := frag.Start; at < frag.End; at += addr.In(inst.Len) {
		l.p.Arch.Decode(frag.Bytes(at), at, &inst)
		for _, operand := range numbersOf(&inst) {
			if operand.field != isa.NoField && r.Contains(at) && (r == frag.Range || escape.LoadsInteger(l.p.Arch, frag.Bytes(at))) {
				numbers = append(numbers, addr.In(operand.field.Get(frag.Bytes(at)[operand.offset:])))
			}
		}
	}
	for _, ref := range frag.RefsIn(r) {
		if !ref.Use.Transfers() && l.p.FragmentAt(ref.Target) == nil {
			numbers = append(numbers, ref.Target)
		}
	}
	return numbers
}

// statedEnd returns the furthest that a read may go, by the sizes that the function which starts it has or loads.
func (l *Lifter) statedEnd(use addressUse) (end addr.In) {
	// A small number beside the instruction counts as it is. Another counts only if it leads to the very end of
	// a function, which one in some hundred does by chance, so the largest must be beside it or in a variable too.
	const small, large, beside = 4096, 64 << 10, 24
	section, user := l.p.FragmentAt(use.target).Section, l.p.FragmentAt(use.at)
	near := l.numbersIn(user, addr.Range{Start: use.at - beside, End: use.at + beside})
	for _, number := range l.numbersIn(user, user.Range) {
		size, isNear := number, slices.Contains(near, number)
		loaded := slices.ContainsFunc(user.Refs, func(ref program.Ref) bool { return ref.Target == number && ref.Use == program.Accesses })
		if loaded {
			size, _ = l.loadedWord(number)
		} else if slices.ContainsFunc(user.Refs, func(ref program.Ref) bool { return ref.Target == number }) {
			continue
		}
		if size > section.End-use.target && size > small {
			continue
		}
		last := l.p.FragmentAt(use.target + size - 1)
		isEnd := last != nil && (use.target+size == last.End || use.target+size == last.Limit)
		if size <= small && isNear || isEnd && (size <= large || isNear || loaded) {
			end = max(end, min(use.target+size, section.End))
		}
	}
	return end
}
