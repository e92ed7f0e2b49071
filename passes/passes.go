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
	BypassPLT                  bool
	// Reuse lets new code take the place of old, where that is safe, and saves a page or ReuseAlways is set.
	Reuse, ReuseAlways bool
	// HugePage, unless it is 0, is the size of the pages that the hot code must lie on, in a new segment.
	HugePage uint64
	// FileHugePage is as in program.Plan.
	FileHugePage  uint64
	FunctionOrder FunctionOrder
	// Listed are the functions that come first in the order AsListed. They move whether they ran or not.
	Listed []*program.Function
	Size   Sizer
	// CheckEachPass tests the invariants after every pass, and not only after the last.
	CheckEachPass bool
}

// planner makes one plan.
type planner struct {
	Config
	plan   *program.Plan
	counts *program.Counts
	// graphs are those of the functions that are reshaped, by index.
	graphs []*program.Graph
}

// pass changes the graph of one free function that moves.
type pass struct {
	name    string
	enabled func(*planner, *program.Graph) bool
	run     func(*planner, *program.Graph)
}

// functionPasses returns the passes in the order in which they run.
func functionPasses() []pass {
	return []pass{
		// This one comes first, since it changes the edges that the others go by.
		{"thread jumps", func(c *planner, f *program.Graph) bool { return c.Shuffle || f.Weighted }, threadJumps},
		{"hold the prologue", func(_ *planner, f *program.Graph) bool { return f.Fragments[0].PrologueEnd != 0 }, holdPrologue},
		{"bypass the PLT", func(c *planner, f *program.Graph) bool { return c.BypassPLT && (c.Shuffle || f.Weighted) }, bypassPLT},
		{"bind calls through the GOT", func(c *planner, _ *program.Graph) bool { return len(c.plan.Bound.BySlot) > 0 }, bindGOTCalls},
		{"drop nops", func(c *planner, f *program.Graph) bool { return c.plan.MayDropNops && (c.Shuffle || f.Weighted) }, dropNops},
		{"order blocks", func(c *planner, f *program.Graph) bool { return c.OrderBlocks && f.Weighted && !c.Shuffle }, orderBlocks},
		{"reverse blocks", func(c *planner, _ *program.Graph) bool { return c.ReverseBlocks && !c.Shuffle }, reverseBlocks},
		{"split", func(c *planner, f *program.Graph) bool { return c.maySplit(f) && f.Weighted }, splitCold},
		{"split as compiled", func(c *planner, f *program.Graph) bool {
			return c.maySplit(f) && c.counts.Of(f.Function).Ran && !f.Weighted && !c.ReverseBlocks
		}, splitAsCompiled},
		{"add branch islands", func(c *planner, f *program.Graph) bool { return f.Weighted && len(f.Layout) > 1 && c.plan.MayPad }, addBranchIslands},
		{"keep within room", func(c *planner, _ *program.Graph) bool { return c.plan.FixedEntries && !c.Shuffle },
			func(c *planner, f *program.Graph) { KeepWithinRoom(c.plan.Program, f, c.Size) }},
		{"shuffle", func(c *planner, _ *program.Graph) bool { return c.Shuffle }, shuffleBlocks},
		{"join fragments", func(c *planner, _ *program.Graph) bool { return c.plan.Far == program.AllFar }, joinFragments},
	}
}

func (c *planner) maySplit(f *program.Graph) bool {
	return c.Split && !c.Shuffle && !f.Fragments[0].Unsplit
}

// Run plans a new layout for a program.
func Run(pool parallel.Pool, p *program.Program, counts *program.Counts, config Config) (*program.Plan, error) {
	var size uint64
	for _, f := range p.Functions {
		if counts.Of(f).Ran || config.MoveAll || config.Shuffle || f.Treatment == program.Rigid {
			size += f.Size()
		}
	}
	for _, f := range config.Listed {
		size += f.Size()
	}
	// A shuffle may add a jump to every block.
	plan := program.NewPlan(WithinReach(p, 2*size, config.HugePage))
	plan.HugePage = config.HugePage
	plan.FileHugePage = config.FileHugePage
	plan.KeepsTraps = config.Shuffle
	c := &planner{Config: config, plan: plan, counts: counts.Clone(), graphs: make([]*program.Graph, len(p.Functions))}

	moving := c.selectFunctions()
	if err := c.reshape(pool, moving); err != nil {
		return nil, err
	}
	plan.Refills = c.refills()
	plan.ReusesText = c.reusesText(moving)
	if plan.ReusesText {
		if err := c.reshape(pool, c.makeRoom(c.hotSize(moving))); err != nil {
			return nil, err
		}
	}
	p.File.ReleaseAll() // the rest reads no code
	plan.OutputFragments = c.orderFragments()
	MoveRest(plan)
	return plan, nil
}

// reshape runs the passes on the free ones among some functions that move.
func (c *planner) reshape(pool parallel.Pool, moving []*program.Function) error {
	passes := functionPasses()
	return parallel.EachWith(pool, len(moving), func(builder *lift.Builder, i int) error {
		if !c.plan.Moves.Reshapes(moving[i]) {
			return nil
		}
		f := c.ownGraph(builder, moving[i])
		c.graphs[f.Index] = f
		for _, pass := range passes {
			if !pass.enabled(c, f) {
				continue
			}
			pass.run(c, f)
			if !c.CheckEachPass {
				continue
			}
			if err := check(f, "the pass "+pass.name); err != nil {
				return err
			}
		}
		return check(f, "the passes")
	})
}

// ownGraph returns a graph for the passes to change, with the profile's counts if it has any.
func (c *planner) ownGraph(builder *lift.Builder, f *program.Function) *program.Graph {
	counted := c.counts.Of(f).Graph
	if counted == nil {
		return builder.Graph(c.plan.Program, f)
	}
	own := counted.Clone()
	own.Function = f
	c.counts.Heats[f.Index].Graph = own // so that the first can be freed
	return own
}

func check(f *program.Graph, after string) error {
	if err := f.Check(); err != nil {
		return fmt.Errorf("internal error in %s, after %s: %w; please report it", f.Name(), after, err)
	}
	return nil
}
