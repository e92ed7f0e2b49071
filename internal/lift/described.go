package lift

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
)

// In a described program, a table gives the bounds of each function, and only entries are named from outside.
// No guess about what the code does with an address is needed then. All other code is foreign: it is
// never decoded or changed, and each described entry that it may name goes on leading to its function.

// Extent is a fragment that a table describes.
type Extent struct {
	addr.Range
	// Entry is that of its function.
	Entry addr.In
	// Handwritten code may hold data, and may return in ways that its instructions do not show.
	Handwritten bool
}

// DiscoverDescribed is Discover for a program with the constraint Described. The extents are in order.
func DiscoverDescribed(f *input.File, arch isa.Arch, extents []Extent, frames []addr.Range, constraints program.Constraints) (*program.Draft, error) {
	frags, err := cutSections(f, arch, describedClaims(f, arch, extents, frames))
	if err != nil {
		return nil, err
	}
	p, err := newDraft(f, arch, frags, constraints)
	if err != nil {
		return nil, err
	}
	for _, frag := range frags {
		for len(extents) > 0 && extents[0].Start < frag.Start {
			extents = extents[1:]
		}
		frag.Framed = true
		if len(extents) == 0 || extents[0].Start != frag.Start {
			frag.Verdict = program.Verdict{Treatment: program.Pinned, Reason: reason.Foreign}
			frag.Frozen, frag.NoProbes = true, true
			continue
		}
		frag.Entry = p.FragmentAt(extents[0].Entry)
		if extents[0].Handwritten {
			frag.Restrict(program.Rigid, reason.Assembly)
			frag.Handwritten, frag.NoProbes = true, true
		}
	}
	return p, namePLTEntries(p)
}

// describedClaims lets symbols name the extents, and cut up what lies between them.
func describedClaims(f *input.File, arch isa.Arch, extents []Extent, frames []addr.Range) []claim {
	claims := make([]claim, 0, len(extents))
	for _, c := range collectClaims(f, frames) {
		for ; len(extents) > 0 && extents[0].End <= c.Start; extents = extents[1:] {
			claims = appendUnnamed(claims, extents[0])
		}
		switch {
		case c.Size() == 0 && isPadding(arch, f.BytesAt(c.Start, 1)): // a marker
		case len(extents) == 0 || max(c.End, c.Start+1) <= extents[0].Start:
			claims = append(claims, c)
		case c.Start == extents[0].Start && c.Size() > 0:
			c.End = extents[0].End
			claims = append(claims, c)
		}
	}
	for _, e := range extents {
		claims = appendUnnamed(claims, e)
	}
	return claims
}

// appendUnnamed claims an extent, unless a symbol just did.
func appendUnnamed(claims []claim, e Extent) []claim {
	if n := len(claims); n > 0 && claims[n-1].Start == e.Start {
		return claims
	}
	return append(claims, claim{Range: e.Range, rank: foundRank})
}

// isForeign tells the code of a described program that its table does not describe.
func (l *Lifter) isForeign(frag *program.InputFragment) bool {
	return l.p.Described && frag.Entry == nil
}

// namesDescribedEntry tells a reference that bytes of data would not make by chance.
func (l *Lifter) namesDescribedEntry(from *program.InputFragment, target addr.In, field isa.Field) bool {
	to := l.p.FragmentAt(target)
	return (field == isa.Rel32 || field == isa.Packed) && to != from && to != nil && to.Entry != nil && to.Start == target
}

// enterDeadCode takes the stretches of handwritten code that nothing reaches for code, where they show it by naming a function.
func (l *Lifter) enterDeadCode(frag *program.InputFragment) {
	var inst isa.Inst
	for _, orphan := range l.facts[frag.Index].orphans {
		for at := orphan.End; at < frag.End; at += addr.In(inst.Len) {
			l.p.Arch.Decode(frag.Bytes(at), at, &inst)
			if l.namesDescribedEntry(frag, inst.Target, inst.Field) {
				frag.Enter(orphan.End, program.ByOwnJump)
				break
			}
			if inst.Flow == isa.Invalid || inst.Flow.Ends() {
				break
			}
		}
	}
}

// visitDescribedPaged takes note of the forms that stand in for relocations, and reports whether the instruction at hand is one.
func (s *scanner) visitDescribedPaged() bool {
	inst, frag := &s.inst, s.frag
	size := addr.In(inst.Len)
	isInside := frag.Contains(inst.Target) && inst.Target >= s.at
	switch pair := frag.Bytes(s.at); {
	case !s.sure || inst.Flow != isa.Plain || inst.Field == isa.NoField:
		return false
	case inst.Field == isa.Page || inst.TakesAddress && !isInside && s.paging.IsPage(inst.Target):
		return s.addPage(pair[:min(len(pair), int(2*size))])
	case !isInside:
		return false
	case inst.TakesAddress:
		// Such as the return address of a call that follows.
		frag.Bundles = append(frag.Bundles, program.Bundle{Range: addr.Range{Start: s.at, End: inst.Target + size}})
	default:
		s.literals = append(s.literals, addr.Range{Start: inst.Target, End: inst.Target + addr.In(s.paging.LiteralSize(pair))})
		frag.Restrict(program.Rigid, reason.NearLiteral)
	}
	return true
}

// addPage takes a page with the instruction behind it, which is the one that completes it.
func (s *scanner) addPage(pair []byte) bool {
	target, takesAddress := s.paging.Complete(pair, s.at)
	switch to := s.p.FragmentAt(target); {
	case to != nil && takesAddress:
		s.addRef(s.at, target, isa.Page, program.TakesAddress, nil)
		s.addRef(s.at+addr.In(s.inst.Len), target, isa.LowBits, program.TakesAddress, nil)
	case to != nil:
		s.found.notes = append(s.found.notes, note{target: target, use: isa.Read})
		fallthrough
	case target != 0 || s.inst.Field == isa.Page:
		s.addRef(s.at, s.inst.Target, isa.Page, program.Locates, nil)
	default:
		return false
	}
	return true
}

// isLiteral reports whether an instruction before has loaded the bytes at an address.
func (s *scanner) isLiteral(a addr.In) bool {
	return slices.ContainsFunc(s.literals, func(r addr.Range) bool { return r.Contains(a) })
}

// JumpsIndirect reports whether a fragment has an indirect jump.
func (l *Lifter) JumpsIndirect(frag *program.InputFragment) bool {
	return l.facts[frag.Index].jumpsIndirect
}

// NamedAddresses calls visit with each address that a fragment of a described program computes, or else reads or writes.
func (l *Lifter) NamedAddresses(frag *program.InputFragment, visit func(a addr.In, computes bool)) {
	for _, ref := range frag.Refs {
		switch ref.Use {
		case program.TakesAddress, program.Accesses:
			visit(ref.Target, ref.Use == program.TakesAddress)
		case program.Locates:
			visit(l.paging.Complete(frag.Bytes(frag.PlaceOf(ref)), frag.PlaceOf(ref)))
		}
	}
}
