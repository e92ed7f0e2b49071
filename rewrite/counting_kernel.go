package rewrite

import (
	"crypto/sha256"
	"debug/elf"
	"errors"
	"math/bits"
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
	"github.com/gobolt/gobolt/runtime"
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
	slots            uint32 // of the table of indirect targets
	idAt             addr.In
	id               []byte
}

// newKernelCounting refuses what only a program's runtime can do.
func newKernelCounting(p *program.Program, k *kernel.Kernel, code [sha256.Size]byte, opts *InstrumentOptions) (*kernelCounting, *runtime.InlineTargets, error) {
	if opts.ProfileFile != "" || opts.AppendPID || opts.Hook != HookEntryPoint {
		return nil, nil, errors.New("is a kernel, which has no start-up hook and writes no file; leave those options out, and name the profile in " + hint.Collect)
	}
	if k.CounterRoom() == 0 {
		return nil, nil, errors.New("has no room for counters; build the kernel so that it keeps its relocations")
	}
	c := &kernelCounting{kernel: k, code: code, slots: targetSlots(p, k.CounterRoom())}
	inline, err := inlineTargets(p, c.slots)
	return c, inline, err
}

// targetSlots sizes the table of indirect targets by the code, within a quarter of the room for counters.
func targetSlots(p *program.Program, room uint64) uint32 {
	const codePerSlot, fewest, most = 256, 1 << 8, 1 << 16
	var size uint64
	for _, f := range p.Functions {
		size += f.Size()
	}
	slots := min(max(size/codePerSlot, fewest), most, room/4/memdump.SlotSize)
	if slots < fewest {
		return 0
	}
	return 1 << (bits.Len64(slots) - 1)
}

// inlineTargets returns nil if there is no table.
func inlineTargets(p *program.Program, slots uint32) (*runtime.InlineTargets, error) {
	if slots == 0 {
		return nil, nil
	}
	return runtime.NewInlineTargets(slots, func(name string) (addr.In, bool) {
		if s := p.File.Symbols.Lookup(name); s != nil {
			return s.Value, true
		}
		return 0, false
	})
}

func (c *kernelCounting) tableSize() uint64 { return memdump.SlotSize * uint64(c.slots) }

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
	if c.placed.Targets == 0 {
		c.slots = 0
	}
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
	return table.Limit{Room: int((c.kernel.CounterRoom() - c.tableSize()) / counterSize), What: "room for counters", Cure: "skip the functions that do not matter"}
}

// Cost implements table.Limited.
func (c *kernelCounting) Cost(_ *program.Program, f *program.Function, _ []*addrmap.Fragment) int {
	return c.countersOf(f)
}

func (c *kernelCounting) load(out *table.Output, placement *emit.Placement) error {
	d := describeCounters(out.Program, c.code, c.placed)
	d.Slots = c.slots
	d.Moves = out.Map.Redirects(indirectTargets(out.Program))
	head, shape := d.Encode()
	c.placed.Graphs = nil
	tableOffset := addr.AlignUp(shape.OverflowOffset(), memdump.TableAlign)
	placement.Counters = c.kernel.AddCounters(out, tableOffset+c.tableSize())
	placement.TargetTable = placement.Counters + addr.Out(tableOffset)
	l := memdump.Locator{Counters: addr.OutRange{Start: placement.Counters, End: placement.Counters + addr.Out(shape.OverflowOffset())}}
	if c.slots > 0 {
		l.Targets = addr.OutRange{Start: placement.TargetTable, End: placement.TargetTable + addr.Out(c.tableSize())}
		l.Code = addr.OutRange{Start: d.Base, End: endOfCode(out)}
	}
	for _, name := range [...]string{"sysctl_bootid", "ptr_key"} {
		const size = 16
		if s := out.File.Symbols.Lookup(name); s != nil && (s.Size == 0 || s.Size >= size) {
			l.Boot = append(l.Boot, addr.OutRange{Start: s.Value.Unmoved(), End: s.Value.Unmoved() + size})
		}
	}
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

func endOfCode(out *table.Output) (end addr.Out) {
	for _, s := range out.File.LoadedSections() {
		if s.IsCode() {
			end = max(end, s.End.Unmoved())
		}
	}
	for i := range out.Map.Fragments {
		end = max(end, out.Map.Fragments[i].End)
	}
	return end
}

func (c *kernelCounting) finish(out *table.Output) { copy(out.Old(c.idAt), c.id) }
