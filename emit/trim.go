package emit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table"
)

// mover is a function that is to move, in a file that may have no room for it.
type mover struct {
	f         *program.Function
	move      *program.Move // in the plan
	fragments []*codeFragment
	worth     uint64
	// growth is about how much more room its code takes than it leaves.
	growth int64
	// lacks is what there was too little of, if it lost its new shape or place.
	lacks *table.Limit
}

// TrimToBudget returns a plan in which the functions of the least worth are left as they were, so that the
// rest fit in the code's space and in each table, and a warning for each thing that was short.
func TrimToBudget(pool parallel.Pool, wanted *program.Plan, asm *Assembler, limited []table.Limited) (*program.Plan, []string, error) {
	if wanted.MayGrow {
		return wanted, nil, nil
	}
	p, fragments, err := assembleCopy(pool, wanted, asm)
	if err != nil {
		return nil, nil, err
	}
	movers := newMovers(p, fragments)
	ownRoom := &table.Limit{What: "room at their own address", Cure: "keep the relocations, so that functions can move"}
	codeRoom := &table.Limit{What: "room for code", Cure: "a kernel's text can grow only if it has its relocations"}
	regionRoom := &table.Limit{What: "room for code in sched, lock or noinstr text", Cure: "the kernel tells such code by its address, so it cannot go elsewhere"}
	tableRooms := make([]*table.Limit, len(limited))
	for i, t := range limited {
		tableRooms[i] = new(t.Limit(p.Program))
	}
	if p.FixedEntries {
		leaveOvergrown(movers, ownRoom)
	}
	// A function that goes back to its old shape has other costs in the tables, so they are asked again.
	for settled := false; !settled; {
		for i, t := range limited {
			if err := leaveCostly(pool, p, movers, t, tableRooms[i]); err != nil {
				return nil, nil, err
			}
		}
		fragments, settled = leaveUntilPlaced(p, fragments, movers, codeRoom)
	}
	for _, m := range movers {
		if m.lacks == codeRoom && m.f.Fragments[0].TextRegion != 0 {
			m.lacks = regionRoom
		}
	}
	p.OutputFragments = p.OutputFragments[:0]
	for _, u := range fragments {
		p.OutputFragments = append(p.OutputFragments, u.OutputFragment)
	}
	return p, shortages(movers, slices.Concat([]*table.Limit{ownRoom}, tableRooms, []*table.Limit{codeRoom, regionRoom})), nil
}

// MissingRoom returns about how many bytes a plan lacks outside the special text regions, or 0 if it needs no trimming there.
func MissingRoom(pool parallel.Pool, wanted *program.Plan, asm *Assembler) (missing uint64, err error) {
	p, fragments, err := assembleCopy(pool, wanted, asm)
	if err != nil {
		return 0, err
	}
	lacking := func() (size uint64) {
		for _, u := range fill(p, fragments, nil, 0) {
			if u.region() == 0 {
				size += u.mostRoom()
			}
		}
		return size
	}
	missing = lacking()
	if missing == 0 {
		return 0, nil
	}
	// Less padding is cheaper than a larger file.
	for _, u := range fragments {
		u.Tight = true
	}
	if lacking() == 0 {
		return 0, nil
	}
	return missing, nil
}

// assembleCopy returns a copy of a plan to try placements on, and its code.
func assembleCopy(pool parallel.Pool, wanted *program.Plan, asm *Assembler) (*program.Plan, []*codeFragment, error) {
	p := wanted.Clone()
	if err := asm.assembleAll(pool, p, asm.prepare(p)); err != nil {
		return nil, nil, err
	}
	return p, newCodeFragments(p, asm), nil
}

// mostRoom is enough for a fragment wherever it is put.
func (u *codeFragment) mostRoom() uint64 { return u.lead() + u.Size() + u.Align }

// shortages says how many functions each limit has cost their new shape, or their new place too.
func shortages(movers []*mover, limits []*table.Limit) (warnings []string) {
	for _, limit := range limits {
		var stay, moveWhole int
		for _, m := range movers {
			switch {
			case m.lacks != limit:
			case m.move.Kind != program.Stays:
				moveWhole++
			default:
				stay++
			}
		}
		var fates []string
		if moveWhole > 0 {
			fates = append(fates, counted(moveWhole, "function moved in its old shape", "functions moved in their old shape"))
		}
		if stay > 0 {
			fates = append(fates, counted(stay, "function was left as it was", "functions were left as they were"))
		}
		if fates != nil {
			warnings = append(warnings, fmt.Sprintf("%s, for lack of %s; %s", strings.Join(fates, " and "), limit.What, limit.Cure))
		}
	}
	return warnings
}

func counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

// newMovers returns the functions that move, the most worthy first.
func newMovers(p *program.Plan, fragments []*codeFragment) []*mover {
	var movers []*mover
	of := map[*program.Function]*mover{}
	for _, u := range fragments {
		f := u.OutputFragment.Owner()
		if of[f] == nil {
			of[f] = &mover{f: f, move: &p.Moves[f.Index]}
			for i, frag := range f.Fragments {
				if i > 0 || !p.FixedEntries {
					of[f].growth -= int64(frag.Room().Size())
				}
			}
			movers = append(movers, of[f])
		}
		m := of[f]
		m.fragments = append(m.fragments, u)
		m.worth = max(m.worth, u.Worth)
		if u.Func != nil && (u.Index > 0 || !p.FixedEntries) {
			m.growth += int64(u.Size() + u.Align/2)
		}
	}
	slices.SortStableFunc(movers, func(a, b *mover) int { return cmp.Compare(b.worth, a.worth) })
	return movers
}

func leaveOvergrown(movers []*mover, limit *table.Limit) {
	for _, m := range movers {
		if m.fragments[0].Size() > m.f.Fragments[0].Room().Size() {
			m.leave(limit)
		}
	}
}

func leaveCostly(pool parallel.Pool, p *program.Plan, movers []*mover, t table.Limited, limit *table.Limit) error {
	costs := make([]int, len(movers))
	err := parallel.EachWith(pool, len(movers), func(fragments *[]*addrmap.Fragment, i int) error {
		if m := movers[i]; p.Moves.Has(m.f) {
			*fragments = (*fragments)[:0]
			for _, u := range m.fragments {
				*fragments = append(*fragments, &u.Fragment)
			}
			costs[i] = t.Cost(p.Program, m.f, *fragments)
		}
		return nil
	})
	room := limit.Room
	for i, m := range movers {
		if costs[i] > max(room, 0) {
			m.leave(limit)
		} else {
			room -= max(costs[i], 0)
		}
	}
	return err
}

// leaveUntilPlaced tries to place all fragments, and returns those that it did. Each
// failure gives up padding, then the new shape of functions whose growth makes
// up for what was short, and at last the move of those that found no room.
// settled is false if a function now moves in another shape than before.
func leaveUntilPlaced(p *program.Plan, fragments []*codeFragment, movers []*mover, limit *table.Limit) (placed []*codeFragment, settled bool) {
	moverOf := make(map[*program.Function]*mover, len(movers))
	for _, m := range movers {
		moverOf[m.f] = m
	}
	settled = true
	isGone := func(u *codeFragment) bool { return u.code == nil || !p.Moves.Has(u.OutputFragment.Owner()) }
	// Small regions take many tries, so those that are short are tried alone until they fit.
	var crowded []*codeFragment
	for tight := false; ; tight = true {
		crowded = slices.DeleteFunc(crowded, isGone)
		rest := fill(p, crowded, nil, 0)
		if len(rest) == 0 {
			fragments = slices.DeleteFunc(fragments, isGone)
			crowded = slices.Clone(fragments)
			rest = fill(p, crowded, nil, 0)
		}
		if len(rest) == 0 {
			return fragments, settled
		}
		short := map[program.TextRegion]int64{}
		for _, u := range rest {
			short[u.region()] += int64(u.mostRoom())
		}
		crowded = slices.DeleteFunc(crowded, func(u *codeFragment) bool { return short[u.region()] == 0 })
		if !tight {
			for _, u := range crowded {
				u.Tight = true
			}
			continue
		}
		eased := map[program.TextRegion]bool{}
		for _, m := range slices.Backward(movers) {
			region := m.f.Fragments[0].TextRegion
			if !p.Moves.Has(m.f) || m.growth <= 0 || short[region] <= 0 {
				continue
			}
			short[region] -= m.growth
			eased[region] = true
			if m.mayMoveWhole(p) {
				further := m.giveUpShape(p, limit)
				fragments = append(fragments, further...)
				crowded = append(crowded, further...)
				settled = false
			} else {
				m.leave(limit)
			}
		}
		for _, u := range rest {
			if f := u.OutputFragment.Owner(); p.Moves.Has(f) && !eased[f.Fragments[0].TextRegion] {
				moverOf[f].leave(limit)
			}
		}
	}
}

// leave lets a function stay where it is, and as it is.
func (m *mover) leave(lacks *table.Limit) { m.move.Kind, m.lacks = program.Stays, lacks }

// mayMoveWhole reports whether a move is possible, and of use, without the new
// shape. An instrumented function, which has dropped its blocks, moves only for its probes.
func (m *mover) mayMoveWhole(p *program.Plan) bool {
	return !p.FixedEntries && m.fragments[0].Graph != nil
}

// giveUpShape lets a function keep its blocks as they were, and still take its
// place in the order. It returns the fragments that it needs besides its first.
func (m *mover) giveUpShape(p *program.Plan, lacks *table.Limit) []*codeFragment {
	f, first := m.f, m.fragments[0]
	m.move.Kind, m.growth, m.lacks = program.Whole, 0, lacks
	for _, u := range m.fragments {
		u.code = nil
	}
	entry := f.Fragments[:1]
	if prefix := p.Prefix(f); prefix != nil {
		entry = []*program.InputFragment{prefix, f.Fragments[0]}
	}
	*first = codeFragment{OutputFragment: program.OutputFragment{Fragments: entry, Align: first.Align}, code: wholeCode(entry)}
	m.fragments = []*codeFragment{first}
	for i := 1; i < len(f.Fragments); i++ {
		frag := f.Fragments[i : i+1]
		m.fragments = append(m.fragments, &codeFragment{OutputFragment: program.OutputFragment{Fragments: frag, Align: 1}, code: wholeCode(frag)})
	}
	return m.fragments[1:]
}
