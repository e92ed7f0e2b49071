package passes

import (
	"math/rand/v2"

	"github.com/gobolt/gobolt/internal/program"
)

// shuffleBlocks orders a function's blocks at random, and cuts them into up to three pieces.
func shuffleBlocks(c *Config, f *program.Function) {
	random := rand.New(rand.NewPCG(c.Seed, uint64(f.Entry())))
	chains := chainsOf(f)
	rest := chains[1:]
	random.Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
	f.Layout = nil
	for cuts := random.IntN(3); cuts > 0 && len(chains) > 1; cuts-- {
		n := 1 + random.IntN(len(chains)-1)
		f.Layout, chains = append(f.Layout, join(chains[:n])), chains[n:]
	}
	f.Layout = append(f.Layout, join(chains))
}
