package passes

import (
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/program"
)

// The functions that ran leave holes all over the old code, but their hot blocks need one
// stretch. So the functions that did not run are moved out of the stretch where they are
// fewest. They and the cold blocks then fill the other holes, and the file hardly grows.
// If no stretch is long enough, the hot code gets a new section, and only cold code fills holes,
// unless the file would grow too much by that. It then takes several stretches.

const (
	// maxStretches bounds how many stretches the hot code is spread over, if it must lie in the old text.
	maxStretches = 8
	// From largeHotCode on, the hot code gains from pages of its own, and making room for it takes long.
	largeHotCode = 1 << 20
	// A new section for the hot code may add this share to what is loaded, or smallGrowth if that is more.
	growthShare, smallGrowth = 16, 64 << 10
)

// reusesText reports whether the functions that move are to take the place of old code.
func (c *planner) reusesText(moving []*program.Function) bool {
	p := c.plan
	possible := p.MayReuseText && !p.NoRelocs && len(p.Space) == 0
	return possible && c.Reuse && !c.Shuffle && (c.ReuseAlways || totalSize(moving) > p.Arch.PageSize())
}

// makeRoom returns the functions that must move too, so that hotSize bytes lie free together.
// Where that cannot be done or does not pay, it sets the hot code apart.
func (c *planner) makeRoom(hotSize uint64) (evicted []*program.Function) {
	p := c.plan
	canMove := func(f *program.Function) bool { return f.Treatment != program.Pinned }
	text, kept := p.File.Section(".text"), p.Kept(canMove)
	usable := make([]bool, len(p.Fragments))
	for i, frag := range p.Fragments {
		usable[i] = frag.Section == text && canMove(frag.Func) && !kept[frag.Func]
	}
	evict := func(f *program.Function) {
		if !p.Moves.Has(f) && canMove(f) {
			p.Moves[f.Index] = eviction(f)
			evicted = append(evicted, f)
		}
	}
	mayBeApart := !c.ReuseAlways && hotSize <= max(smallGrowth, loadedSize(p.File)/growthShare)
	p.HotApart = mayBeApart && hotSize >= largeHotCode
	p.GapRoom = gapRoom(hotSize)
	hotSize += p.GapRoom
	for i := 0; i < maxStretches && hotSize > 0 && !p.HotApart; i++ {
		stretch := bestStretch(p, usable, hotSize)
		if mayBeApart && roomOf(stretch) < hotSize {
			p.HotApart = true
			break
		}
		for _, frag := range stretch {
			evict(frag.Func)
			usable[frag.Index], hotSize = false, hotSize-min(hotSize, frag.Room().Size())
		}
	}

	// What leans on a function that moves would keep its old copy, so it moves too.
	leaning := map[*program.Function][]*program.Function{}
	var work []*program.Function
	for _, frag := range p.Fragments {
		if p.Moves.Has(frag.Func) {
			work = append(work, frag.Func)
		} else {
			p.Leans(frag, func(on *program.InputFragment) { leaning[on.Func] = append(leaning[on.Func], frag.Func) })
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

// bestStretch returns the adjacent usable fragments that have that much room
// with the fewest bytes to evict, or else those that have the most room.
func bestStretch(p *program.Plan, usable []bool, size uint64) (best []*program.InputFragment) {
	frags := p.Fragments
	var room, cost, bestRoom, bestCost uint64
	costOf := func(frag *program.InputFragment) uint64 {
		if p.Moves.Has(frag.Func) {
			return 0
		}
		return frag.Size()
	}
	for first, last := 0, 0; last < len(frags); last++ {
		if !usable[last] {
			first, room, cost = last+1, 0, 0
			continue
		}
		room, cost = room+frags[last].Room().Size(), cost+costOf(frags[last])
		for ; first < last && room-frags[first].Room().Size() >= size; first++ {
			room, cost = room-frags[first].Room().Size(), cost-costOf(frags[first])
		}
		if enough := min(room, size); enough > bestRoom || enough == bestRoom && cost < bestCost {
			best, bestRoom, bestCost = frags[first:last+1], enough, cost
		}
	}
	return best
}

// hotSize estimates the room that the first fragments of the functions take, with their padding.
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

// gapRoom is what to allow for spreading hot code over the sets of the cache. Less code than crowding needs no gaps.
func gapRoom(hotSize uint64) uint64 {
	const crowding, share, most = 16 << 10, 12, 64 << 10
	if hotSize < crowding {
		return 0
	}
	return min(hotSize/share, most)
}

func roomOf(stretch []*program.InputFragment) (size uint64) {
	for _, frag := range stretch {
		size += frag.Room().Size()
	}
	return size
}

func totalSize(functions []*program.Function) (size uint64) {
	for _, f := range functions {
		size += f.Size()
	}
	return size
}

func loadedSize(f *input.File) (size uint64) {
	for _, s := range f.LoadedSections() {
		size += s.Size()
	}
	return size
}
