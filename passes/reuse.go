package passes

import (
	"github.com/gobolt/gobolt/internal/program"
)

// The functions that ran leave holes all over the old code, but their hot blocks need one
// stretch. So the functions that did not run are moved out of the stretch where they are
// fewest. They and the cold blocks then fill the other holes, and the file hardly grows.

// maxStretches bounds how many stretches the hot code is spread over, where code that stays cuts them short.
const maxStretches = 8

// reusesText reports whether the functions that move are to take the place of old code.
func (c *planner) reusesText(moving []*program.Function) bool {
	p := c.plan
	possible := p.MayReuseText && !p.Unrelocated && len(p.Space) == 0
	return possible && c.Reuse && !c.Shuffle && (c.ReuseAlways || totalSize(moving) > p.Arch.PageSize())
}

// makeRoom returns the functions that must move too, so that hotSize bytes lie free together.
func (c *planner) makeRoom(hotSize uint64) (evicted []*program.Function) {
	p := c.plan
	canMove := func(f *program.Function) bool { return f.Treatment != program.Pinned }
	text, kept := p.File.Section(".text"), p.Kept(canMove)
	usable := make([]bool, len(p.Parts))
	for i, part := range p.Parts {
		usable[i] = part.Section == text && canMove(part.Func) && !kept[part.Func]
	}
	evict := func(f *program.Function) {
		if !p.Moves.Has(f) && canMove(f) {
			p.Moves[f.Index] = eviction(f)
			evicted = append(evicted, f)
		}
	}
	for range maxStretches {
		stretch := bestStretch(p, usable, hotSize)
		for _, part := range stretch {
			evict(part.Func)
			usable[part.Index], hotSize = false, hotSize-min(hotSize, part.Room().Size())
		}
		if hotSize == 0 {
			break
		}
	}

	// What leans on a function that moves would keep its old copy, so it moves too.
	leaning := map[*program.Function][]*program.Function{}
	var work []*program.Function
	for _, part := range p.Parts {
		if p.Moves.Has(part.Func) {
			work = append(work, part.Func)
		} else {
			p.Leans(part, func(on *program.Part) { leaning[on.Func] = append(leaning[on.Func], part.Func) })
		}
	}
	for ; len(work) > 0; work = work[1:] {
		for _, f := range leaning[work[0]] {
			if !p.Moves.Has(f) && canMove(f) && !kept[work[0]] {
				evict(f)
				work = append(work, f)
			}
		}
	}
	return evicted
}

// bestStretch returns the adjacent usable parts that have that much room
// with the fewest bytes to evict, or else those that have the most room.
func bestStretch(p *program.Plan, usable []bool, size uint64) (best []*program.Part) {
	parts := p.Parts
	var room, cost, bestRoom, bestCost uint64
	costOf := func(part *program.Part) uint64 {
		if p.Moves.Has(part.Func) {
			return 0
		}
		return part.Size()
	}
	for first, last := 0, 0; last < len(parts); last++ {
		if !usable[last] {
			first, room, cost = last+1, 0, 0
			continue
		}
		room, cost = room+parts[last].Room().Size(), cost+costOf(parts[last])
		for ; first < last && room-parts[first].Room().Size() >= size; first++ {
			room, cost = room-parts[first].Room().Size(), cost-costOf(parts[first])
		}
		if enough := min(room, size); enough > bestRoom || enough == bestRoom && cost < bestCost {
			best, bestRoom, bestCost = parts[first:last+1], enough, cost
		}
	}
	return best
}

// hotSize estimates the room that the first pieces of the functions take, with their padding.
func (c *planner) hotSize(moving []*program.Function) (size uint64) {
	const perFunction, share = 16, 16
	for _, f := range moving {
		size += perFunction
		if graph := c.graphs[f.Index]; graph != nil {
			size += chain(graph.Layout[0]).size(graph)
		} else {
			size += f.Size() + minRigidAlign
		}
	}
	return size + size/share
}

func totalSize(functions []*program.Function) (size uint64) {
	for _, f := range functions {
		size += f.Size()
	}
	return size
}
