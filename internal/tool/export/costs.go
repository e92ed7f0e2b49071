// Package export writes where a program spent its work in the formats of profile viewers, and what ran for disassemblers.
package export

import (
	"cmp"
	"debug/elf"
	"fmt"
	"iter"
	"math"
	"math/bits"
	"path/filepath"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/tool/coverage"
)

// outside stands for callers and callees that are in no counted function, and have no name.
const outside = "[outside]"

// unit is what costs are counted in.
type unit struct {
	pprof, callgrind, about string
	hasCalls                bool
}

func unitOf(binaries []*coverage.Binary) (unit, error) {
	sampled := slices.IndexFunc(binaries, func(b *coverage.Binary) bool { return len(b.Samples) > 0 })
	switch {
	case sampled >= 0 && slices.ContainsFunc(binaries, hasBlockCounts):
		return unit{}, fmt.Errorf("%s: samples and branches do not add up to one cost; convert each kind of profile by itself", binaries[sampled].Path)
	case sampled >= 0:
		return unit{"samples", "Samples", "Samples", false}, nil
	case slices.ContainsFunc(binaries, func(b *coverage.Binary) bool { return b.Inexact != nil }):
		return unit{"estimated_instructions", "EstIr", "Instructions, estimated from branches that may be sampled", true}, nil
	}
	return unit{"instructions", "Ir", "Instructions executed", true}, nil
}

func hasBlockCounts(b *coverage.Binary) bool {
	return slices.ContainsFunc(b.Functions, func(f coverage.Function) bool { return f.Executed() > 0 })
}

// node is a function in the graph of calls.
type node struct {
	*coverage.Function
	samples []profile.Sample
	// self is the cost of its own code.
	self    uint64
	in, out []*call
	// unseen is how many of its entries no call explains.
	unseen uint64
}

// call is a call, or a jump to another function.
type call struct {
	at     addr.In
	caller *node
	// callee is nil for a function of another file, which has only a name.
	callee *node
	name   string
	count  uint64
}

// graph is the costs and calls of one file.
type graph struct {
	*coverage.Binary
	// nodes are the functions that have a cost or a call.
	nodes []*node
	total uint64
}

func newGraph(b *coverage.Binary) *graph {
	all := make([]node, len(b.Functions))
	for i := range all {
		f := &b.Functions[i]
		all[i] = node{Function: f, self: f.Executed(), unseen: f.Entries}
	}
	nodeAt := func(a addr.In) *node {
		if frag := b.Program.FragmentAt(a); frag != nil {
			return &all[frag.Func.Index]
		}
		return nil
	}
	for _, s := range b.Samples {
		n := nodeAt(s.At)
		n.samples = append(n.samples, s)
		n.self += s.Count
	}
	exported := exportedFunctions(b)
	for i := range all {
		caller := &all[i]
		for _, t := range caller.Transfers {
			// A library calls its own functions through the PLT.
			callee := nodeAt(cmp.Or(t.To, exported[t.Import]))
			if t.To == 0 && callee != nil && callee.Entries == 0 {
				callee = nil // another file's function of that name was called
			}
			if callee == caller && !t.IsCall() {
				continue
			}
			c := &call{t.From, caller, callee, cmp.Or(t.Import, outside), t.Count}
			caller.out = append(caller.out, c)
			if callee != nil {
				callee.in = append(callee.in, c)
				callee.unseen -= min(callee.unseen, c.count)
			}
		}
	}
	g := &graph{Binary: b}
	for i := range all {
		if n := &all[i]; n.self > 0 || n.unseen > 0 || len(n.in)+len(n.out) > 0 {
			g.nodes = append(g.nodes, n)
			g.total += n.self
		}
	}
	return g
}

// exportedFunctions maps the names that a file exports to their addresses.
func exportedFunctions(b *coverage.Binary) map[string]addr.In {
	symbols := &b.Program.File.Dynsyms
	addresses := map[string]addr.In{}
	for i := range symbols.All {
		if s := &symbols.All[i]; s.IsDefined() && symbols.Name(s) != "" {
			addresses[symbols.Name(s)] = s.Value
		}
	}
	return addresses
}

// costs yields the instructions of a function that have a cost.
func (g *graph) costs(n *node) iter.Seq[coverage.Instruction] {
	return func(yield func(coverage.Instruction) bool) {
		for _, s := range n.samples {
			if !yield(coverage.Instruction{Range: addr.Range{Start: s.At}, Count: s.Count, Position: g.PositionAt(s.At)}) {
				return
			}
		}
		for _, block := range n.Blocks {
			if block.Count == 0 {
				continue
			}
			for i := range g.Instructions(block) {
				if !yield(i) {
					return
				}
			}
		}
	}
}

// entries is how often a function was entered from any other.
func (n *node) entries() uint64 {
	total := n.unseen
	for _, c := range n.in {
		if c.caller != n {
			total += c.count
		}
	}
	return total
}

// share is cost*part/whole, rounded down, for a part that is no more than the whole.
func share(cost, part, whole uint64) uint64 {
	if part >= whole {
		return cost
	}
	high, low := bits.Mul64(cost, part)
	quotient, _ := bits.Div64(high, low, whole)
	return quotient
}

// warnOfUncounted notes the functions that ran without probes, as no format here can say that a cost is unknown.
func warnOfUncounted(b *coverage.Binary) {
	var names []string
	for i := range b.Functions {
		if f := &b.Functions[i]; !f.BlocksKnown && f.Entries > 0 && len(b.Samples) == 0 {
			names = append(names, f.Name)
		}
	}
	if len(names) == 0 {
		return
	}
	warning := fmt.Sprintf("%s: the output lacks the code of functions that were called but could not be counted: %d, such as %s", b.Path, len(names), names[0])
	if !slices.Contains(b.Warnings, warning) {
		b.Warnings = append(b.Warnings, warning)
	}
}

func absolutePath(b *coverage.Binary) string {
	if path, err := filepath.Abs(b.Path); err == nil {
		return path
	}
	return b.Path
}

// loadedRange is the addresses of a file, from the page of its first segment on.
func loadedRange(b *coverage.Binary) addr.Range {
	const pageSize = 4096
	r := addr.Range{Start: math.MaxUint64}
	for _, s := range b.Program.File.Segments {
		if s.Type == elf.PT_LOAD {
			r.Start = min(r.Start, s.Addr&^(pageSize-1))
			r.End = max(r.End, s.Addr+addr.In(s.MemSize))
		}
	}
	return r
}

// loadBiases keeps files apart in one address space. A file has the bias 0 unless it would overlap another.
func loadBiases(binaries []*coverage.Binary) []addr.In {
	const alignment = 1 << 32
	var end addr.In
	for _, b := range binaries {
		end = max(end, loadedRange(b).End)
	}
	biases := make([]addr.In, len(binaries))
	var taken []addr.Range
	for i, b := range binaries {
		r := loadedRange(b)
		if !slices.ContainsFunc(taken, func(other addr.Range) bool { return other.Start < r.End && r.Start < other.End }) {
			taken = append(taken, r)
			continue
		}
		start := (end + alignment - 1) &^ (alignment - 1)
		biases[i] = start - r.Start
		end = r.End + biases[i]
	}
	return biases
}
