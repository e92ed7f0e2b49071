package rewrite

import (
	"cmp"
	"crypto/sha256"
	"debug/elf"
	"iter"
	"math/bits"

	"github.com/gobolt/gobolt/emit"
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/elf/output"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/load"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/profile/attach"
	"github.com/gobolt/gobolt/internal/profile/counters"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table"
	"github.com/gobolt/gobolt/internal/table/inithook"
	"github.com/gobolt/gobolt/passes/probes"
	"github.com/gobolt/gobolt/runtime"
)

// counting is what an instrumented file has besides its probes: the runtime,
// the counters, and the description that starts its profile file.
type counting struct {
	placed    probes.Description
	code      [sha256.Size]byte
	machine   runtime.Machine
	hook      *inithook.Hook
	path      string
	appendPID bool
	replace   bool

	routines *runtime.Routines
}

func newCounting(p *program.Program, code [sha256.Size]byte, machine runtime.Machine, opts *InstrumentOptions, profile string) (c *counting, err error) {
	c = &counting{code: code, machine: machine, hook: inithook.OfLoader(p.File), path: profile, appendPID: opts.AppendPID, replace: opts.ReplaceProfile}
	if c.hook == nil {
		c.hook, err = inithook.Find(p.File, p.Arch, inithook.Kind(opts.Hook))
	}
	return c, err
}

func (c *counting) reserve(placed *probes.Placed) (*program.Plan, error) { return placed.Plan, nil }

func (c *counting) limits() []table.Limited { return nil }

func (c *counting) number(numbered *probes.Numbered, _ []string) error {
	c.placed = numbered.Description
	return nil
}

func (c *counting) describe(result *Result, _ layout) error {
	result.Instrumentation = &InstrumentationResult{Hook: c.hook.Kind.String(), ProfileFile: c.path, Counters: uint64(c.placed.Counters)}
	return nil
}

// minSlots leaves room for the few indirect branches that have very many targets.
const minSlots = 1 << 13

func (c *counting) load(out *table.Output, placement *emit.Placement) (err error) {
	pageSize := out.Program.Arch.PageSize()
	d, err := c.describeWithTargets(out)
	if err != nil {
		return err
	}
	head, shape := d.Encode()
	c.placed.Graphs, c.placed.Outlines = nil, nil // they are large, and head has them now
	imports, err := wrappedImports(out.Program, shape.Sharded)
	if err != nil {
		return err
	}
	plan := &runtime.Plan{Resume: out.Map.Pointer(c.hook.Target), AtEntry: c.hook.Kind == inithook.EntryPoint, Shape: shape,
		Path: c.path, AppendPID: c.appendPID, Replace: c.replace, InLoader: c.hook.InLoader, Imports: imports}
	for _, handler := range out.Program.SignalHandlers {
		plan.Handlers = append(plan.Handlers, out.Map.Entry(handler))
	}

	// The routines are linked twice, as their size decides the addresses that they hold.
	code := newRuntimeSection()
	plan.At = out.Next(code.Flags, code.Align)
	plan.Code = addr.OutRange{Start: d.Base, End: plan.At}
	plan.Counts = plan.At
	plan.Private = plan.At
	plan.Head = addr.OutRange{Start: plan.At, End: plan.At + addr.Out(len(head))}
	c.routines, err = c.machine.Link(plan)
	if err != nil {
		return err
	}
	code.Data = c.routines.Bytes
	out.Load(code)
	counters := &output.Section{Name: load.CountersSection, Type: elf.SHT_PROGBITS, Flags: elf.SHF_WRITE, Align: pageSize}
	out.LoadSized(counters, shape.CountsSize+runtime.PrivateSize)
	description := &output.Section{Name: ".gobolt.description", Type: elf.SHT_PROGBITS, Align: 8, Data: head}
	out.Load(description)
	plan.Counts = counters.Addr
	plan.Private = counters.Addr + addr.Out(shape.CountsSize)
	plan.Head = description.Range()
	c.routines, err = c.machine.Link(plan)
	if err != nil {
		return err
	}
	copy(code.Data, c.routines.Bytes)

	placement.Counters = counters.Addr
	placement.CountRoutine = c.routines.CountRoutine
	placement.TargetRoutine = c.routines.TargetRoutine
	buckets := plan.Buckets()
	placement.TargetTable = buckets.Start
	placement.TargetTableSize = buckets.End - buckets.Start
	placement.TargetBase = d.Base
	for i, handler := range out.Program.SignalHandlers {
		placement.Map.PublicThunks[handler] = c.routines.Relays[i]
	}
	describeRoutines(out, c.routines)
	return nil
}

func (c *counting) finish(out *table.Output) { c.hook.Install(out, c.routines.Hook) }

// wrappedImports finds the slots through which the file calls the functions that the runtime wraps.
func wrappedImports(p *program.Program, sharded bool) ([]runtime.Import, error) {
	var imports []runtime.Import
	for _, section := range p.File.DynamicRelocSections() {
		relocs, err := p.File.DynamicRelocs(section)
		if err != nil {
			return nil, err
		}
		symbols := p.File.SymbolsOf(section)
		for _, r := range relocs {
			if r.Symbol() == 0 || p.Arch.Reloc(r.Type()).Class != isa.Import {
				continue
			}
			symbol := &symbols.All[r.Symbol()]
			if name := symbols.Name(symbol); !symbol.IsDefined() && runtime.Wraps(name, sharded) {
				imports = append(imports, runtime.Import{Name: name, Slot: r.At.Unmoved()})
			}
		}
	}
	return imports, nil
}

// describeCounters says what the counters mean. It leaves out the table of indirect targets.
func describeCounters(p *program.Program, code [sha256.Size]byte, placed probes.Description) *counters.Description {
	d := &counters.Description{Graphs: placed.Graphs, Outlines: placed.Outlines, Counters: placed.Counters, Sharded: placed.Sharded,
		Code: code, Symbols: attach.Symbols(p), PageSize: p.Arch.PageSize()}
	for _, s := range p.File.LoadedSections() {
		if s.IsCode() {
			d.Base = cmp.Or(d.Base, s.Start.Unmoved())
		}
	}
	return d
}

func (c *counting) describeWithTargets(out *table.Output) (d *counters.Description, err error) {
	var moves addrmap.Redirects
	err = parallel.All(out.Pool,
		func() error {
			d = describeCounters(out.Program, c.code, c.placed)
			return nil
		},
		func() error {
			moves = out.Map.Redirects(indirectTargets(out.Program))
			return nil
		})
	if err != nil {
		return nil, err
	}
	d.Slots = 1 << bits.Len64(max(2*c.placed.Targets, minSlots)-1)
	d.Moves = moves
	return d, nil
}

// indirectTargets yields the places of the input that an indirect call or jump may go to.
func indirectTargets(p *program.Program) iter.Seq[addr.In] {
	return func(yield func(addr.In) bool) {
		for _, frag := range p.Fragments {
			if !yield(frag.Start) {
				return
			}
			for _, label := range frag.Labels {
				if label.RefKinds&^(program.ByOwnJump|program.AsSite) != 0 && !yield(label.At) {
					return
				}
			}
		}
	}
}
