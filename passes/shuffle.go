package passes

import (
	"math/rand/v2"
	"slices"

	"github.com/gobolt/gobolt/internal/program"
)

// shuffleBlocks orders a function's blocks at random, and cuts them into up to three fragments.
func shuffleBlocks(c *planner, f *program.Graph) {
	random := rand.New(rand.NewPCG(c.Seed, uint64(f.Entry())))
	chains := chainsOf(f)
	if c.plan.TracesByName {
		shuffleKeepingTraces(c, f, chains, random)
		return
	}
	rest := chains[1:]
	random.Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
	f.Layout = nil
	for cuts := random.IntN(3); cuts > 0 && len(chains) > 1; cuts-- {
		n := 1 + random.IntN(len(chains)-1)
		f.Layout = append(f.Layout, join(chains[:n]))
		chains = chains[n:]
	}
	f.Layout = append(f.Layout, join(chains))
}

// shuffleKeepingTraces splits off only blocks that no stack trace can name, so that
// tests which look for names still find them. A function that must fit where it
// is gets fewer and fewer blocks moved, until it does.
func shuffleKeepingTraces(c *planner, f *program.Graph, chains []chain, random *rand.Rand) {
	p := c.plan.Program
	for _, moves := range []int{len(chains), 4, 2, 1, 1, 1, 1, 0} {
		order := slices.Clone(chains)
		for rest := order[1:]; moves > 0 && len(rest) > 1; moves-- {
			i := random.IntN(len(rest))
			j := (i + 1 + random.IntN(min(moves*moves, len(rest)-1))) % len(rest)
			rest[i], rest[j] = rest[j], rest[i]
		}
		f.Layout = [][]program.BlockID{join(order)}
		if !p.FixedEntries {
			if !f.Fragments[0].Unsplit && random.IntN(4) == 0 {
				evict(f, func(ch chain) bool { return random.IntN(2) == 0 && !ch.showsInTraces(p, f) })
			}
			return
		}
		// A new fragment needs a symbol, and only a prefix has one to spare.
		if p.Prefix(f.Function) == nil && len(f.Fragments) == 1 && c.Size(f) > f.Fragments[0].Room().Size() {
			continue
		}
		if KeepWithinRoom(p, f, c.Size) {
			return
		}
	}
}
