// Package passes decides what moves, and in which order and shape. Its API is
// for the rewrite package, and may change.
package passes

import (
	"fmt"

	"github.com/gobolt/gobolt/internal/lift"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
)

// Config selects the passes.
type Config struct {
	// Shuffle replaces every choice with a random one that depends on Seed.
	Shuffle bool
	Seed    uint64
	// MoveAll also moves the functions that did not run.
	MoveAll bool

	OrderBlocks, ReverseBlocks bool
	Split, SplitAllCold        bool
	KeepLandingPads            bool
	BypassStubs                bool
	// Reuse lets new code take the place of old, where that is safe, and saves a page or ReuseAlways is set.
	Reuse, ReuseAlways bool
	// Hugify says that the hot code must lie in a new segment.
	Hugify        bool
	FunctionOrder FunctionOrder
	Size          Sizer

	program *program.Program
}

// pass changes one free function that moves.
type pass struct {
	name    string
	enabled func(*Config, *program.Function) bool
	run     func(*Config, *program.Function)
}

// functionPasses run in this order. Jumps are threaded first, since that changes the graph.
var functionPasses = [...]pass{
	{"thread jumps", func(c *Config, f *program.Function) bool { return c.Shuffle || f.Weighted }, threadJumps},
	{"bypass the PLT", func(c *Config, f *program.Function) bool { return c.BypassStubs && (c.Shuffle || f.Weighted) }, bypassStubs},
	{"order blocks", func(c *Config, f *program.Function) bool { return c.OrderBlocks && f.Weighted && !c.Shuffle }, orderBlocks},
	{"reverse blocks", func(c *Config, _ *program.Function) bool { return c.ReverseBlocks && !c.Shuffle }, reverseBlocks},
	{"split", func(c *Config, f *program.Function) bool {
		return c.Split && f.Weighted && !c.Shuffle && !f.Parts[0].Unsplit
	}, splitCold},
	{"split as compiled", func(c *Config, f *program.Function) bool {
		return c.Split && f.Ran && !f.Weighted && !c.Shuffle && !f.Parts[0].Unsplit && !c.ReverseBlocks
	}, splitAsCompiled},
	{"relay cold branches", func(c *Config, f *program.Function) bool {
		return f.Weighted && len(f.Layout) > 1 && mayRelay(c.program)
	}, relayColdBranches},
	{"keep within room", func(c *Config, _ *program.Function) bool { return c.program.InPlace() && !c.Shuffle },
		func(c *Config, f *program.Function) { KeepWithinRoom(c.program, f, c.Size) }},
	{"shuffle", func(c *Config, _ *program.Function) bool { return c.Shuffle }, shuffleBlocks},
	{"join pieces", func(c *Config, _ *program.Function) bool { return c.program.Far == program.AllFar }, joinPieces},
}

// Run changes the functions that move, and returns all pieces of code in their new order.
func Run(pool parallel.Pool, p *program.Program, calls []program.Call, c *Config) ([]program.Piece, error) {
	c.program = p
	var size uint64
	for _, f := range p.Functions {
		if f.Ran || c.MoveAll || c.Shuffle || f.Treatment == program.Rigid {
			size += f.Size()
		}
	}
	// A shuffle may add a jump to every block.
	PlanReach(p, 2*size)
	moving := selectFunctions(p, c)
	// Holes scatter hot code. That is no matter in a shuffle, and without relocations they lie among hot code that stays.
	p.Refills = (c.Shuffle || p.Shipped() && c.Reuse) && !c.Hugify && p.Arch.Traits().Narrow == nil && len(p.File.AddedSegments()) > 0
	err := c.reshape(pool, moving)
	if p.Reuses = c.Reuse && !c.Shuffle && mayReuse(p) && (c.ReuseAlways || totalSize(moving) > p.Arch.PageSize()); p.Reuses && err == nil {
		err = c.reshape(pool, makeRoom(p, hotSize(moving)))
	}
	if err != nil {
		return nil, err
	}
	return orderPieces(p, calls, c), nil
}

// reshape runs the passes on the free ones among some functions that move.
func (c *Config) reshape(pool parallel.Pool, moving []*program.Function) error {
	p := c.program
	return parallel.EachWith(pool, len(moving), func(builder *lift.Builder, i int) error {
		f := moving[i]
		if !f.Reshaped() {
			return nil
		}
		if f.Blocks == nil {
			builder.Blocks(p, f)
		}
		last := "block building"
		for _, pass := range functionPasses {
			if pass.enabled(c, f) {
				pass.run(c, f)
				last = pass.name
			}
		}
		if err := f.Check(); err != nil {
			return fmt.Errorf("internal error in %s, after %s: %w; please report it", f.Name(), last, err)
		}
		return nil
	})
}

// selectFunctions marks and returns the functions that move. Those that are glued together move together.
func selectFunctions(p *program.Program, c *Config) []*program.Function {
	var moving []*program.Function
	move := func(f *program.Function) {
		if !f.Moves {
			f.Moves, moving = true, append(moving, f)
		}
	}
	settled := settledByEarlierRewrites(p)
	for _, f := range p.Functions {
		switch changes := f.Weighted || c.Shuffle || c.ReverseBlocks; {
		case f.Treatment == program.Pinned, settled[f]:
		case p.InPlace():
			if changes && f.Treatment == program.Free {
				move(f)
			}
		case p.Confined:
			// All must move, to leave room in one piece.
			move(f)
			f.AsIs = !changes
		case f.Ran || c.MoveAll || c.Shuffle:
			move(f)
		}
	}
	for _, f := range inAddedSections(p) {
		f.Evicted = f.Evicted || !f.Moves
		move(f)
	}
	for i := 0; i < len(moving); i++ {
		for _, part := range moving[i].Parts {
			if part.Glued {
				move(p.Parts[part.Index+1].Func)
			}
			if part.Index > 0 && p.Parts[part.Index-1].Glued {
				move(p.Parts[part.Index-1].Func)
			}
		}
	}
	return moving
}
