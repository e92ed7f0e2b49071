package rewrite

import (
	"crypto/sha256"
	"debug/elf"
	"errors"
	"strings"

	"github.com/gobolt/gobolt/emit"
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/elf/output"
	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/internal/profile/memdump"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table"
	"github.com/gobolt/gobolt/internal/table/kernel"
	"github.com/gobolt/gobolt/passes/probes"
)

const counterSize = 8

// kernelCounting is what an instrumented kernel has besides its probes: the
// counters, their description, and an id by which a dump shows where they are.
type kernelCounting struct {
	kernel *kernel.Kernel
	code   [sha256.Size]byte
	// countersOf serves only until the counters have their numbers.
	countersOf func(*program.Function) int
	placed     probes.Description
	// wanted is how many functions could take probes, and counting how many there is room for.
	wanted, counting uint64
	idAt             addr.In
	id               []byte
}

// newKernelCounting refuses what only a program's runtime can do.
func newKernelCounting(k *kernel.Kernel, code [sha256.Size]byte, opts *InstrumentOptions) (*kernelCounting, error) {
	if opts.ProfileFile != "" || opts.AppendPID || opts.Hook != HookEntryPoint {
		return nil, errors.New("is a kernel, which has no start-up hook and writes no file; leave those options out, and name the profile in " + hint.Collect)
	}
	if k.CounterRoom() == 0 {
		return nil, errors.New("has no room for counters; build the kernel so that it keeps its relocations")
	}
	return &kernelCounting{kernel: k, code: code}, nil
}

func (c *kernelCounting) reserve(placed *probes.Placed) (_ *program.Plan, err error) {
	plan := placed.Plan.Clone()
	c.countersOf = placed.CountersOf
	c.wanted = countFunctions(plan.OutputFragments)
	rankByAddress(plan.OutputFragments)
	c.idAt, err = kernel.TakeSpace(plan, uint64(memdump.IDSize))
	return plan, err
}

func (c *kernelCounting) limits() []table.Limited { return []table.Limited{c} }

func (c *kernelCounting) number(numbered *probes.Numbered, warnings []string) error {
	c.countersOf = nil
	c.placed = numbered.Description
	c.counting = countFunctions(numbered.Plan.OutputFragments)
	if c.placed.Counters == 0 {
		return errors.New(strings.Join(append([]string{"no function can take probes"}, warnings...), "; "))
	}
	return nil
}

func (c *kernelCounting) describe(result *Result, _ layout) error {
	result.Instrumentation = &InstrumentationResult{Counters: uint64(c.placed.Counters),
		Kernel: &KernelCounting{Counting: c.counting, LeftOut: c.wanted - c.counting}}
	return nil
}

// rankByAddress makes the functions that are left out neighbours. Scattered ones
// would cut the space that the others leave into holes too small for code that has grown.
func rankByAddress(fragments []program.OutputFragment) {
	for i := range fragments {
		fragments[i].Worth = ^uint64(fragments[i].Owner().Entry())
	}
}

func countFunctions(fragments []program.OutputFragment) (count uint64) {
	for i := range fragments {
		if fragments[i].Index == 0 {
			count++
		}
	}
	return count
}

// Limit implements table.Limited.
func (c *kernelCounting) Limit(*program.Program) table.Limit {
	return table.Limit{Room: int(c.kernel.CounterRoom() / counterSize), What: "room for counters", Cure: "skip the functions that do not matter"}
}

// Cost implements table.Limited.
func (c *kernelCounting) Cost(_ *program.Program, f *program.Function, _ []*addrmap.Fragment) int {
	return c.countersOf(f)
}

func (c *kernelCounting) load(out *table.Output, placement *emit.Placement) error {
	head, shape := describeCounters(out.Program, c.code, c.placed).Encode()
	c.placed.Graphs = nil
	placement.Counters = c.kernel.AddCounters(out, shape.OverflowOffset())
	l := memdump.Locator{Counters: addr.OutRange{Start: placement.Counters, End: placement.Counters + addr.Out(shape.OverflowOffset())}}
	l.ID.At = c.idAt.Unmoved()
	if banner := out.File.Symbols.Lookup("linux_banner"); banner != nil {
		l.Witness = memdump.Mark{At: banner.Value.Unmoved(), Bytes: out.File.BytesAt(banner.Value, int(min(banner.Size, 256)))}
	}
	l.Identify(head)
	c.id = l.ID.Bytes
	out.Add(&output.Section{Name: memdump.LocatorSection, Type: elf.SHT_PROGBITS, Align: 1, Data: l.Encode()})
	out.Add(&output.Section{Name: memdump.DescriptionSection, Type: elf.SHT_PROGBITS, Align: 8, Data: head})
	return nil
}

func (c *kernelCounting) finish(out *table.Output) { copy(out.Old(c.idAt), c.id) }
