package lift

import (
	"cmp"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/isa/escape"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
)

// addressUse is an instruction that comes by the address of a function or of its end, and what becomes of that.
type addressUse struct {
	at, target addr.In
	escape.Fate
	// hasEnd says that it starts a range whose end is known.
	hasEnd bool
}

const (
	// maxHandovers bounds how often an address is followed through a variable or a function's result.
	maxHandovers = 3
	// maxValues bounds the functions that one variable or result is taken to hold.
	maxValues = 16
	// neighbourhood is how far from a function another is thought to be, whose address is computed from the first's.
	neighbourhood = 4096
)

// sources say which addresses of code a variable holds, or the function at an address returns.
type sources map[addr.In][]addr.In

// followAddresses returns the uses of all such addresses, by instruction.
func (l *Lifter) followAddresses(stored []word) ([]addressUse, error) {
	slots, err := escape.ReadSlots(l.p.File, l.p.Arch)
	if err != nil {
		return nil, err
	}
	uses := append(l.takenAddresses(), l.usesOf(func(ref program.Ref) (targets []addr.In) {
		i, found := slices.BinarySearchFunc(stored, ref.Target, func(w word, a addr.In) int { return cmp.Compare(w.place, a) })
		if found && l.isBoundary(stored[i].target) {
			targets = append(targets, stored[i].target)
		}
		return targets
	}, program.Accesses)...)
	known := sources{}
	for done, round := 0, 0; done < len(uses); round++ {
		fresh := uses[done:]
		if err := l.follow(fresh, slots); err != nil {
			return nil, err
		}
		done = len(uses)
		if next := l.handovers(fresh, known); len(next) > 0 && round < maxHandovers {
			uses = append(uses, l.usesOf(func(ref program.Ref) []addr.In { return next[ref.Target] }, program.Accesses, program.Calls)...)
		}
	}
	slices.SortStableFunc(uses, func(a, b addressUse) int { return cmp.Compare(a.at, b.at) })
	return uses, nil
}

func (l *Lifter) follow(uses []addressUse, slots escape.Slots) error {
	return parallel.EachWith(l.pool, len(uses), func(follower **escape.Follower, i int) error {
		if *follower == nil {
			*follower = escape.NewFollower(l.p.File, l.p.Arch, slots, l.isInner)
		}
		uses[i].Fate = (*follower).From(uses[i].at)
		return nil
	})
}

func (l *Lifter) isInner(a addr.In) bool {
	frag := l.p.FragmentAt(a)
	return frag != nil && frag.Start < a && a < frag.End
}

// isBoundary tells the start of a fragment that is known to be code, and the end of any.
func (l *Lifter) isBoundary(a addr.In) bool {
	if frag := l.p.FragmentAt(a); frag != nil && frag.Start == a && l.isCode(frag, a) {
		return true
	}
	before := l.p.FragmentAt(a - 1)
	return before != nil && a >= before.End && !before.HasData
}

// takenAddresses returns the instructions that name a boundary in an operand, or surely name a place in another fragment.
func (l *Lifter) takenAddresses() []addressUse {
	uses := l.usesOf(func(ref program.Ref) []addr.In {
		if ref.Field != isa.Page && (l.p.FragmentAt(ref.Target) != nil || l.isBoundary(ref.Target)) {
			return []addr.In{ref.Target}
		}
		return nil
	}, program.TakesAddress)
	uses = slices.DeleteFunc(uses, func(use addressUse) bool {
		return l.p.FragmentAt(use.at).Contains(use.target) && !l.isStart(use.target)
	})
	for i := range l.facts {
		for _, n := range l.facts[i].notes {
			if n.why != reason.PossiblePointer || l.p.PositionIndependent() {
				continue
			}
			if frag := l.p.FragmentAt(n.target); frag != nil && !frag.Framed || l.isBoundary(n.target) {
				uses = append(uses, addressUse{at: n.place, target: n.target})
			}
		}
	}
	return uses
}

// usesOf returns a use for each address that a reference of one of the given kinds comes by.
func (l *Lifter) usesOf(addresses func(program.Ref) []addr.In, kinds ...program.Use) (uses []addressUse) {
	for _, frag := range l.p.Fragments {
		// The large code model measures from the GOT, which it finds from the function's own address.
		if l.facts[frag.Index].namesGOT {
			continue
		}
		for _, ref := range frag.Refs {
			if ref.MaybeData || !slices.Contains(kinds, ref.Use) {
				continue
			}
			for _, target := range addresses(ref) {
				uses = append(uses, addressUse{at: l.instructionAt(frag, frag.PlaceOf(ref)), target: target})
			}
		}
	}
	return uses
}

// handovers returns the sources that some uses add to the known ones.
func (l *Lifter) handovers(uses []addressUse, known sources) sources {
	fresh := sources{}
	add := func(source, target addr.In) {
		if len(known[source]) < maxValues && !slices.Contains(known[source], target) {
			known[source] = append(known[source], target)
			fresh[source] = append(fresh[source], target)
		}
	}
	for _, use := range uses {
		for _, variable := range use.Stored {
			add(variable, use.target)
		}
		if use.Returned {
			add(l.p.FragmentAt(use.at).Start, use.target)
		}
	}
	return fresh
}
