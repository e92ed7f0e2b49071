package lift

import (
	"cmp"
	"slices"
	"sort"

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
	taken, err := l.takenAddresses()
	if err != nil {
		return nil, err
	}
	loaded, err := l.loadedAddresses(stored)
	if err != nil {
		return nil, err
	}
	uses := slices.Concat(taken, loaded)
	known := sources{}
	for done, round := 0, 0; done < len(uses); round++ {
		fresh := uses[done:]
		if err := l.follow(fresh, slots); err != nil {
			return nil, err
		}
		done = len(uses)
		next := l.handovers(fresh, known)
		if len(next) == 0 || round == maxHandovers {
			break
		}
		handed, err := l.usesOf(func(_ *program.InputFragment, ref program.Ref) []addr.In { return next[ref.Target] }, program.Accesses, program.Calls)
		if err != nil {
			return nil, err
		}
		uses = append(uses, handed...)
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
func (l *Lifter) takenAddresses() ([]addressUse, error) {
	uses, err := l.usesOf(func(frag *program.InputFragment, ref program.Ref) []addr.In {
		isLabel := frag.Contains(ref.Target) && ref.Target != frag.Start
		if ref.Field != isa.Page && !isLabel && (l.p.FragmentAt(ref.Target) != nil || l.isBoundary(ref.Target)) {
			return []addr.In{ref.Target}
		}
		return nil
	}, program.TakesAddress)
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
	return uses, err
}

// loadedAddresses returns the instructions that read a word which holds a boundary.
func (l *Lifter) loadedAddresses(stored []word) ([]addressUse, error) {
	return l.usesOf(func(_ *program.InputFragment, ref program.Ref) []addr.In {
		i := sort.Search(len(stored), func(i int) bool { return stored[i].place >= ref.Target })
		if i < len(stored) && stored[i].place == ref.Target && l.isBoundary(stored[i].target) {
			return []addr.In{stored[i].target}
		}
		return nil
	}, program.Accesses)
}

// usesOf returns a use for each address that a reference of one of the given kinds comes by.
func (l *Lifter) usesOf(addresses func(frag *program.InputFragment, ref program.Ref) []addr.In, kinds ...program.Use) ([]addressUse, error) {
	return gather(l, func(uses []addressUse, frag *program.InputFragment) []addressUse {
		// The large code model measures from the GOT, which it finds from the function's own address.
		if l.facts[frag.Index].namesGOT {
			return uses
		}
		for _, ref := range frag.Refs {
			if ref.MaybeData || !slices.Contains(kinds, ref.Use) || l.p.Redefined[frag.PlaceOf(ref)] {
				continue
			}
			for _, target := range addresses(frag, ref) {
				uses = append(uses, addressUse{at: l.instructionAt(frag, frag.PlaceOf(ref)), target: target})
			}
		}
		return uses
	})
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
