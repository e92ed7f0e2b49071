package rewrite

import (
	"debug/elf"
	"errors"
	"strings"

	"github.com/gobolt/gobolt/emit"
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/image"
	"github.com/gobolt/gobolt/internal/memdump"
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
	placed *probes.Placed
	idAt   addr.In
	id     []byte
}

// checkForKernel refuses what only a program's runtime can do.
func (opts *InstrumentOptions) checkForKernel(k *kernel.Kernel) error {
	if opts.ProfileFile != "" || opts.AppendPID || opts.Hook != HookEntryPoint {
		return errors.New("is a kernel, which has no start-up hook and writes no file; leave those options out, and name the profile in 'gobolt profile collect'")
	}
	if k.CounterRoom() == 0 {
		return errors.New("has no room for counters; build the kernel so that it keeps its relocations")
	}
	return nil
}

// countInKernel finishes the instrumentation of a kernel, in which not all probes may fit.
func (j *job) countInKernel(placed *probes.Placed) (_ *Result, err error) {
	c := &kernelCounting{kernel: j.kernel, placed: placed}
	if c.idAt, err = kernel.TakeSpace(j.program, uint64(memdump.IDSize)); err != nil {
		return nil, j.aboutInput(err)
	}
	rankByAddress(placed.Pieces)
	wanted := countFunctions(placed.Pieces)
	if placed.Pieces, err = j.fit(placed.Pieces, c); err != nil {
		return nil, err
	}
	if placed.Number(); placed.Counters == 0 {
		return nil, j.aboutInput(errors.New(strings.Join(append([]string{"no function can take probes"}, j.warnings...), "; ")))
	}
	counting := countFunctions(placed.Pieces)
	_, warnings, err := j.write(placed.Pieces, c)
	if err != nil {
		return nil, err
	}
	result := newResult(j.program, warnings)
	result.Instrumentation = &InstrumentationResult{Counters: uint64(placed.Counters), Kernel: &KernelCounting{Counting: counting, LeftOut: wanted - counting}}
	return result, nil
}

// rankByAddress makes the functions that are left out neighbours. Scattered ones
// would cut the space that the others leave into holes too small for code that has grown.
func rankByAddress(pieces []program.Piece) {
	for i := range pieces {
		pieces[i].Worth = ^uint64(pieces[i].Owner().Entry())
	}
}

func countFunctions(pieces []program.Piece) (count uint64) {
	for i := range pieces {
		if pieces[i].Index == 0 {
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
	return c.placed.CountersOf(f)
}

func (c *kernelCounting) load(out *table.Output, placement *emit.Placement) error {
	head, shape := describe(out.Program, c.placed).Encode()
	c.placed.Graphs = nil
	placement.Counters = c.kernel.AddCounters(out, shape.OverflowOffset())
	l := memdump.Locator{Counters: addr.OutRange{Start: placement.Counters, End: placement.Counters + addr.Out(shape.OverflowOffset())}}
	l.ID.At = c.idAt.Unmoved()
	if banner := out.File.Symbols.Lookup("linux_banner"); banner != nil {
		l.Witness = memdump.Mark{At: banner.Value.Unmoved(), Bytes: out.File.BytesAt(banner.Value, int(min(banner.Size, 256)))}
	}
	l.Identify(head)
	c.id = l.ID.Bytes
	out.Add(&image.Section{Name: memdump.LocatorSection, Type: elf.SHT_PROGBITS, Align: 1, Data: l.Encode()})
	out.Add(&image.Section{Name: memdump.DescriptionSection, Type: elf.SHT_PROGBITS, Align: 8, Data: head})
	return nil
}

func (c *kernelCounting) finish(out *table.Output) { copy(out.Old(c.idAt), c.id) }
