package emit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table"
)

// mover is a function that is to move, in a file that may have no room for it.
type mover struct {
	f     *program.Function
	units []*unit
	worth uint64
	// growth is about how much more room its code takes than it leaves.
	growth int64
}

// Fit leaves the functions of the least worth as they were, until the rest fit
// in the code's space and in each table. It returns the pieces that still move,
// and a warning for each thing that was short.
func Fit(pool parallel.Pool, p *program.Program, pieces []program.Piece, asm *Assembler, limited []table.Limited) ([]program.Piece, []string, error) {
	if !p.Confined {
		return pieces, nil, nil
	}
	units, err := newUnits(pool, p, pieces, asm)
	if err != nil {
		return nil, nil, err
	}
	movers := newMovers(p, units)
	var warnings []string
	warn := func(count int, limit table.Limit) {
		left := fmt.Sprintf("%d functions were left as they were", count)
		if count == 1 {
			left = "1 function was left as it was"
		}
		if count > 0 {
			warnings = append(warnings, fmt.Sprintf("%s, for lack of %s; %s", left, limit.What, limit.Cure))
		}
	}
	if p.InPlace() {
		warn(leaveOvergrown(movers), table.Limit{What: "room at their own address", Cure: "keep the relocations, so that functions can move"})
	}
	for _, t := range limited {
		limit := t.Limit(p)
		count, err := leaveCostly(pool, p, movers, t, limit.Room)
		if err != nil {
			return nil, nil, err
		}
		warn(count, limit)
	}
	units, count := leaveUntilPlaced(p, units, movers)
	warn(count, table.Limit{What: "room for code",
		Cure: "reserve space in .text between __bolt_reserved_start and __bolt_reserved_end, which helps all but sched, lock and noinstr text"})
	pieces = pieces[:0]
	for _, u := range units {
		pieces = append(pieces, u.Piece)
	}
	return pieces, warnings, nil
}

// newMovers returns the functions that move, the most worthy first.
func newMovers(p *program.Program, units []*unit) []*mover {
	var movers []*mover
	of := map[*program.Function]*mover{}
	for _, u := range units {
		f := u.Piece.Owner()
		if of[f] == nil {
			of[f] = &mover{f: f}
			for i, part := range f.Parts {
				if i > 0 || !p.InPlace() {
					of[f].growth -= int64(part.Room().Size())
				}
			}
			movers = append(movers, of[f])
		}
		m := of[f]
		if m.units, m.worth = append(m.units, u), max(m.worth, u.Worth); u.Func != nil && (u.Index > 0 || !p.InPlace()) {
			m.growth += int64(u.Size() + u.Align/2)
		}
	}
	slices.SortStableFunc(movers, func(a, b *mover) int { return cmp.Compare(b.worth, a.worth) })
	return movers
}

func leaveOvergrown(movers []*mover) (count int) {
	for _, m := range movers {
		if m.units[0].Size() > m.f.Parts[0].Room().Size() {
			m.f.Moves = false
			count++
		}
	}
	return count
}

func leaveCostly(pool parallel.Pool, p *program.Program, movers []*mover, t table.Limited, room int) (count int, err error) {
	costs := make([]int, len(movers))
	err = parallel.EachWith(pool, len(movers), func(fragments *[]*addrmap.Fragment, i int) error {
		if m := movers[i]; m.f.Moves {
			*fragments = (*fragments)[:0]
			for _, u := range m.units {
				*fragments = append(*fragments, &u.Fragment)
			}
			costs[i] = t.Cost(p, m.f, *fragments)
		}
		return nil
	})
	for i, m := range movers {
		if costs[i] > max(room, 0) {
			m.f.Moves = false
			count++
		} else {
			room -= max(costs[i], 0)
		}
	}
	return count, err
}

// leaveUntilPlaced tries to place all units, and returns those that it did. Each
// failure gives up padding, then the new shape of functions whose growth makes
// up for what was short, and at last the move of those that found no room.
func leaveUntilPlaced(p *program.Program, units []*unit, movers []*mover) (placed []*unit, count int) {
	for tight := false; ; tight = true {
		units = slices.DeleteFunc(units, func(u *unit) bool { return u.code == nil || !u.Piece.Owner().Moves })
		rest := fill(p, units, nil)
		if len(rest) == 0 {
			return units, count
		}
		short := map[program.Zone]int64{}
		for _, u := range rest {
			short[u.Piece.Owner().Parts[0].Zone] += int64(u.lead() + u.Size() + u.Align)
		}
		if !tight {
			for _, u := range units {
				if short[u.Piece.Owner().Parts[0].Zone] > 0 {
					u.lines = nil
				}
			}
			continue
		}
		for _, m := range slices.Backward(movers) {
			if zone := m.f.Parts[0].Zone; m.f.Moves && m.growth > 0 && short[zone] > 0 {
				short[zone] -= m.growth
				units = append(units, m.giveUpShape(p)...)
				count++
			}
		}
		for _, u := range rest {
			if f := u.Piece.Owner(); f.Moves && short[f.Parts[0].Zone] > 0 {
				f.Moves = false
				count++
			}
		}
	}
}

// giveUpShape lets a function keep its blocks as they were. If it can, it still
// takes its place in the order; it returns the units that it needs besides.
func (m *mover) giveUpShape(p *program.Program) (more []*unit) {
	f, first := m.f, m.units[0]
	if m.growth = 0; p.InPlace() || f.Blocks == nil {
		f.Moves = false
		return nil
	}
	f.AsIs = true
	for _, u := range m.units {
		u.code = nil
	}
	entry := f.Parts[:1]
	if prefix := p.Prefix(f); prefix != nil {
		entry = []*program.Part{prefix, f.Parts[0]}
	}
	*first = unit{Piece: program.Piece{Parts: entry, Align: first.Align}, code: wholeCode(entry)}
	for i := 1; i < len(f.Parts); i++ {
		more = append(more, &unit{Piece: program.Piece{Parts: f.Parts[i : i+1], Align: 1}, code: wholeCode(f.Parts[i : i+1])})
	}
	return more
}
