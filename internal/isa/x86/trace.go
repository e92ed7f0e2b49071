package x86

import (
	"slices"
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// maxConstantEntry bounds the distance from a base to an entry that is loaded
// without an index, for the two to count as one table.
const maxConstantEntry = 1 << 16

// TraceIndirect finds how each of the indirect jumps and calls at sites, all in
// one function, gets its target. The result is in the order of sites.
func (Arch) TraceIndirect(body isa.Body, sites []addr.In) []isa.Source {
	t := newTracer(body)
	sources := t.siteSources(sites)
	t.markStrided(sources)
	return sources
}

// TraceArithmetic implements isa.Reader. An interpreter keeps its table in a register, and tracing that would visit all of it.
func (Arch) TraceArithmetic(body isa.Body, sites []addr.In) []isa.Source {
	t := newTracer(body)
	t.skipsLoads = true
	return t.siteSources(sites)
}

func (t *tracer) siteSources(sites []addr.In) []isa.Source {
	sources := make([]isa.Source, len(sites))
	for i, at := range sites {
		t.vertexLimit = max(maxTraceVertices, len(t.solved)+minSiteVertices)
		source := t.siteSource(t.stepAt(at))
		source.Namers = slices.Compact(slices.Sorted(slices.Values(source.Namers)))
		sources[i] = source
	}
	return sources
}

func (t *tracer) siteSource(site *step) isa.Source {
	if site.op == x86asm.LJMP || site.op == x86asm.LCALL {
		return isa.Source{Kind: isa.Pointer}
	}
	if site.op != x86asm.JMP && site.op != x86asm.CALL {
		return isa.Source{}
	}
	if _, traceable := locationOf(site.dst); !traceable {
		return t.loadSource(site, site.dst)
	}
	found := t.originsOf(site, site.dst, true)
	if found.unknown {
		return isa.Source{}
	}
	var paths []isa.Source
	if found.outside {
		paths = append(paths, isa.Source{Kind: isa.Pointer})
	}
	for _, maker := range found.makers {
		source, done := t.sources[maker]
		if !done {
			source = t.makerSource(maker)
			t.sources[maker] = source
		}
		paths = append(paths, source)
	}
	return mergeSources(paths)
}

func mergeSources(paths []isa.Source) isa.Source {
	if len(paths) == 0 {
		return isa.Source{}
	}
	merged := isa.Source{Kind: paths[0].Kind, Table: paths[0].Table, Base: paths[0].Base}
	agree, arithmetic := true, false
	for _, path := range paths {
		agree = agree && path.Kind == merged.Kind && path.Table == merged.Table && path.Base == merged.Base
		arithmetic = arithmetic || path.Kind == isa.Computed || path.Kind == isa.RelativeTable
		merged.Namers = append(merged.Namers, path.Namers...)
	}
	switch {
	case agree:
		return merged
	case arithmetic:
		return isa.Source{}
	}
	return isa.Source{Kind: isa.Pointer}
}

// makerSource classifies the value that s produces.
func (t *tracer) makerSource(s *step) isa.Source {
	if _, named := constantOf(s); named || s.op == x86asm.XOR && s.dst == s.src {
		return isa.Source{Kind: isa.Pointer}
	}
	mem, _ := s.src.(x86asm.Mem)
	switch {
	case s.storeSize > 0 && strings.Contains(s.op.String(), "MOV"), s.op == x86asm.POP:
		return isa.Source{Kind: isa.Pointer}
	case !isReg64(s.dst):
		return isa.Source{}
	case s.op == x86asm.MOVQ, s.op == x86asm.VMOVQ: // compilers copy pairs of pointers in vectors
		return isa.Source{Kind: isa.Pointer}
	case s.op == x86asm.MOV, isConditionalMove(s.op):
		return t.loadSource(s, s.src)
	case s.op == x86asm.ADD:
		return t.sumSource(s, s.dst, s.src)
	case s.op == x86asm.LEA && mem.Scale == 1 && mem.Disp == 0:
		return t.sumSource(s, mem.Base, mem.Index)
	}
	return isa.Source{}
}

// loadSource classifies the 64-bit load that s makes through operand.
func (t *tracer) loadSource(s *step, operand x86asm.Arg) isa.Source {
	mem, ok := operand.(x86asm.Mem)
	if !ok {
		return isa.Source{}
	}
	if t.skipsLoads {
		return isa.Source{Kind: isa.Pointer}
	}
	if table, ok := t.indexedTable(s, mem, 8); ok {
		return isa.Source{Kind: isa.AbsoluteTable, Table: table.value, Namers: table.namers}
	}
	return isa.Source{Kind: isa.Pointer}
}

// sumSource classifies the sum that s makes of two operands.
func (t *tracer) sumSource(s *step, a, b x86asm.Arg) isa.Source {
	loads := t.entryLoads(s, a)
	if len(loads) == 0 {
		loads = t.entryLoads(s, b)
		b = a
	}
	if len(loads) == 0 {
		return isa.Source{}
	}
	base, ok := t.relativeTableAddress(s, b)
	if !ok {
		return isa.Source{}
	}
	var paths []isa.Source
	for _, load := range loads {
		table, ok := t.indexedTable(load, load.src.(x86asm.Mem), 4)
		if !ok {
			table, ok = t.constantEntryTable(load, base.value)
		}
		if !ok {
			return isa.Source{}
		}
		paths = append(paths, isa.Source{
			Kind: isa.RelativeTable, Table: table.value, Base: base.value,
			Namers: slices.Concat(table.namers, base.namers),
		})
	}
	return mergeSources(paths)
}

// onlyMakers returns the instructions that make an operand of s, if on every path one does.
func (t *tracer) onlyMakers(s *step, operand x86asm.Arg) []*step {
	found := t.originsOf(s, operand, false)
	if found.outside || found.unknown {
		return nil
	}
	return found.makers
}

// entryLoads returns the 32-bit loads whose sign-extended result is an operand
// of s, or nothing if it may also be something else.
func (t *tracer) entryLoads(s *step, operand x86asm.Arg) (loads []*step) {
	for _, maker := range t.onlyMakers(s, operand) {
		extended := maker.src
		if maker.op == x86asm.CDQE {
			extended = x86asm.EAX
		} else if maker.op != x86asm.MOVSXD || !isReg64(maker.dst) {
			return nil
		}
		if _, fromMemory := extended.(x86asm.Mem); fromMemory {
			loads = append(loads, maker)
			continue
		}
		if !isReg32(extended) {
			return nil
		}
		moves := t.onlyMakers(maker, extended.(x86asm.Reg)-x86asm.EAX+x86asm.RAX)
		if !allSteps(moves, isLoad32) {
			return nil
		}
		loads = append(loads, moves...)
	}
	return loads
}

// allSteps reports whether there are steps and all of them pass the test.
func allSteps(steps []*step, test func(*step) bool) bool {
	return len(steps) > 0 && !slices.ContainsFunc(steps, func(s *step) bool { return !test(s) })
}

func isLoad32(s *step) bool {
	_, fromMemory := s.src.(x86asm.Mem)
	return s.op == x86asm.MOV && isReg32(s.dst) && fromMemory
}

// constant is an address and the instructions that name it.
type constant struct {
	value  addr.In
	namers []addr.In
}

// indexedTable returns the table of which mem, an operand of s, is an entry.
func (t *tracer) indexedTable(s *step, mem x86asm.Mem, entrySize uint8) (table constant, ok bool) {
	address := t.certainAddress
	if entrySize == 4 {
		address = t.relativeTableAddress
	}
	here := constant{namers: []addr.In{s.at}}
	switch {
	case mem.Segment == x86asm.FS || mem.Segment == x86asm.GS:
	case isReg64(mem.Index) && mem.Scale == entrySize && mem.Base == 0:
		table, ok = here, true
	case isReg64(mem.Index) && mem.Scale == entrySize:
		table, ok = address(s, mem.Base)
	case mem.Scale == 1 && t.isScaled(s, mem.Index, entrySize):
		table, ok = address(s, mem.Base)
	case mem.Scale == 1 && mem.Index != 0 && t.isScaled(s, mem.Base, entrySize):
		table, ok = address(s, mem.Index)
	case mem.Index == 0 && mem.Disp == 0 && mem.Base != x86asm.RIP:
		// Without optimization: shl $3,%rax; add $table,%rax; mov (%rax),%rax.
		if sums := t.onlyMakers(s, mem.Base); len(sums) == 1 && sums[0].op == x86asm.ADD {
			start, isImm := sums[0].src.(x86asm.Imm)
			table = constant{addr.In(start), []addr.In{sums[0].at}}
			ok = isImm && t.isScaled(sums[0], sums[0].dst, entrySize)
		}
	}
	table.value += addr.In(mem.Disp)
	if ok {
		t.lookups = append(t.lookups, lookup{s, mem, table.value, entrySize})
	}
	return table, ok
}

// isScaled reports whether an operand of s is an index times entrySize.
func (t *tracer) isScaled(s *step, operand x86asm.Arg, entrySize uint8) bool {
	return allSteps(t.onlyMakers(s, operand), func(maker *step) bool {
		mem, _ := maker.src.(x86asm.Mem)
		shift, _ := maker.src.(x86asm.Imm)
		return maker.op == x86asm.LEA && mem.Base == 0 && mem.Disp == 0 && mem.Scale == entrySize ||
			maker.op == x86asm.SHL && 1<<uint8(shift) == int(entrySize)
	})
}

// constantEntryTable recognizes a load of one fixed entry of the table at base,
// which is what remains of a switch whose index became known late.
func (t *tracer) constantEntryTable(load *step, base addr.In) (constant, bool) {
	mem := load.src.(x86asm.Mem)
	entry, ok := constant{load.target, []addr.In{load.at}}, mem.Segment == 0 && mem.Index == 0
	if ok && mem.Base != x86asm.RIP {
		entry, ok = t.relativeTableAddress(load, mem.Base)
		entry.value += addr.In(mem.Disp)
	}
	distance := entry.value - base
	return constant{base, entry.namers}, ok && distance < maxConstantEntry && distance%4 == 0
}

// constantOf returns the constant that s produces.
func constantOf(s *step) (addr.In, bool) {
	switch src := s.src.(type) {
	case x86asm.Mem:
		return s.target, s.op == x86asm.LEA && src.Base == x86asm.RIP && isReg64(s.dst)
	case x86asm.Imm:
		if isReg32(s.dst) {
			return addr.In(uint32(src)), s.op == x86asm.MOV
		}
		return addr.In(src), s.op == x86asm.MOV && (isReg64(s.dst) || s.storeSize == 8)
	}
	return 0, false
}

// agreedConstant returns the constant that all of makers produce.
func agreedConstant(makers []*step) (agreed constant, ok bool) {
	for i, maker := range makers {
		value, ok := constantOf(maker)
		if !ok || i > 0 && value != agreed.value {
			return constant{}, false
		}
		agreed = constant{value, append(agreed.namers, maker.at)}
	}
	return agreed, len(makers) > 0
}

// certainAddress returns the constant that an operand of s is on every path.
func (t *tracer) certainAddress(s *step, operand x86asm.Arg) (constant, bool) {
	return agreedConstant(t.onlyMakers(s, operand))
}

// relativeTableAddress is certainAddress for code that has the shape of a
// relative table. Compilers give that shape a RIP-relative address, so paths
// that bring anything else are taken to be among those that cannot run.
func (t *tracer) relativeTableAddress(s *step, operand x86asm.Arg) (constant, bool) {
	for _, acrossCalls := range []bool{false, true} {
		found := t.originsOf(s, operand, acrossCalls)
		if found.unknown {
			return constant{}, false
		}
		leas := slices.DeleteFunc(slices.Clone(found.makers), func(maker *step) bool {
			_, named := constantOf(maker)
			return !named || maker.op != x86asm.LEA
		})
		if len(leas) > 0 {
			return agreedConstant(leas)
		}
	}
	return t.certainAddress(s, operand)
}
