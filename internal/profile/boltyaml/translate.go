package boltyaml

import (
	"math"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/program"
)

// fit is how well a function of the profile fits the program.
type fit uint8

const (
	missing fit = iota
	changed
	fits
)

// translation is one function's counts by address.
type translation struct {
	fit   fit
	edges []profile.Branch
	// calls are the transfers that count among the entries of their target.
	calls []profile.Branch
	// entries count all arrivals from other functions, including those that have calls.
	entries []profile.Sample
	samples []profile.Sample
}

// translator checks each count of a function against its instructions.
type translator struct {
	*code
	translation
	p       *program.Program
	header  *header
	f       *function
	callees map[functionID]addr.In

	places placement
	placed []bool // by position
}

func (t *translator) translate() translation {
	t.fit = fits
	if len(t.f.blocks) > 0 && !t.addBlocks() {
		t.translation = translation{fit: changed}
		if t.header.sampled {
			t.spreadSamples()
		} else {
			t.salvageCalls()
		}
	}
	if !t.header.sampled {
		t.entries = append(t.entries, profile.Sample{At: t.Start, Count: t.f.entries})
	}
	return t.translation
}

// addBlocks reports whether all of the counts fit.
func (t *translator) addBlocks() bool {
	t.places = t.place(t.f, t.header.depthFirst)
	if t.places == nil {
		return false
	}
	t.placed = make([]bool, len(t.insts)+1)
	t.placed[len(t.insts)] = true
	for _, start := range t.places {
		if t.placed[start] {
			return false
		}
		t.placed[start] = true
	}
	inflow := map[blockNumber]uint64{}
	for i := range t.f.blocks {
		for _, s := range t.f.blocks[i].successors {
			inflow[s.number] = profile.AddCounts(inflow[s.number], s.count)
		}
	}
	// Some versions of llvm-bolt give each block its whole count, not that of its entries.
	whole := slices.ContainsFunc(t.f.blocks, func(b block) bool {
		start, placed := t.places[b.number]
		return placed && b.entries > 0 && start > 0 && !t.insts[start].leader
	})
	for i := range t.f.blocks {
		b := t.f.blocks[i]
		if whole {
			b.entries -= min(b.entries, inflow[b.number])
		}
		if !t.addBlock(&b, profile.AddCounts(b.entries, inflow[b.number])) {
			return false
		}
	}
	return true
}

// addBlock adds the counts of a block that ran that often.
func (t *translator) addBlock(b *block, runs uint64) bool {
	first, placed := t.places[b.number]
	if !placed {
		return false
	}
	last := first
	for !t.insts[last].endsBlock() && !t.placed[last+1] {
		last++
	}
	start := t.insts[first].at
	if t.header.sampled {
		t.addSamples(start, t.samplesOf(b, t.insts[first:last+1]))
		// With no edges to check, only the size of a block shows that the code has changed.
		return t.startsBlock(first) || b.instructions == uint32(last+1-first)
	}
	if first > 0 && t.p.RefKindsAt(start)&(program.FromOutside|program.ByOwnJump|program.ByTable|program.ByPointer) != 0 {
		t.entries = append(t.entries, profile.Sample{At: start, Count: b.entries})
	}
	for i := first; i <= last && int(i)+1 < len(t.insts); i++ {
		if t.insts[i].inert && t.insts[i].flow == isa.Branch && !t.placed[i+1] {
			t.addEdge(i, i+1, taken{count: runs})
		}
	}
	for _, c := range b.calls {
		site := t.find(start + addr.In(c.offset))
		if c.count > 0 && (site < first || site > last || !t.addCall(&t.insts[site], c)) {
			return false
		}
	}
	for _, s := range b.successors {
		to, placed := t.places[s.number]
		if to == 0 && slices.ContainsFunc(b.calls, func(c call) bool { return c.callee == t.f.id }) {
			// llvm-bolt counts a recursive call on its block's edge to the start as well.
			s.count = min(s.count, runs)
		}
		// An edge that was never taken still has to be there, if its end is known.
		if placed && !t.addPath(last, to, s.taken) || !placed && s.count > 0 {
			return false
		}
	}
	return true
}

// addPath adds the records that lead from a block's last instruction to a successor, if any do.
func (t *translator) addPath(from, to position, count taken) bool {
	inst, target := &t.insts[from], t.insts[to].at
	switch {
	case inst.flow == isa.IndirectJump, inst.isDirectJump() && inst.target == target:
	case inst.flow.Ends() && !inst.inert:
		return count.count == 0
	case to == from+1, to == t.pastPadding(from+1):
	case int(from)+1 < len(t.insts) && t.insts[from+1].flow == isa.Jump && t.insts[from+1].target == target:
		t.addEdge(from, from+1, count)
		from++
		count.mispredicted = 0
	default:
		return false
	}
	t.addEdge(from, to, count)
	return true
}

func (t *translator) addEdge(from, to position, count taken) {
	edge := count.branch(t.insts[from].at, t.insts[to].at)
	if to == 0 {
		t.calls = append(t.calls, edge)
	} else {
		t.edges = append(t.edges, edge)
	}
}

// addCall takes a direct call's target from the instruction: PLT entries have no names in the file.
func (t *translator) addCall(site *instruction, c call) bool {
	target := site.target
	callee := t.callees[c.callee]
	if site.isIndirect() {
		target = t.targetOf(c)
	} else if callee != profile.Outside && t.p.FragmentAt(target) != t.p.FragmentAt(callee) && t.p.PLT[target] == "" {
		return false
	}
	t.calls = append(t.calls, c.branch(site.at, target))
	return t.mayCall(site)
}

// targetOf returns where the file says that a call went.
func (t *translator) targetOf(c call) addr.In {
	start := t.callees[c.callee]
	frag := t.p.FragmentAt(start)
	if c.entry == 0 || frag == nil {
		return start
	}
	if entries := entriesOf(frag); uint64(c.entry) < uint64(len(entries)) {
		return entries[c.entry]
	}
	return profile.Outside
}

// salvageCalls shares the calls to each callee among the instructions that now call it.
// Those for which there is none still count as the callee's entries.
func (t *translator) salvageCalls() {
	sites := map[addr.In][]addr.In{}
	for i := range t.insts {
		if inst := &t.insts[i]; t.mayCall(inst) && !inst.isIndirect() {
			sites[inst.target] = append(sites[inst.target], inst.at)
		}
	}
	totals := map[addr.In]uint64{}
	var order []addr.In
	for i := range t.f.blocks {
		for _, c := range t.f.blocks[i].calls {
			if target := t.targetOf(c); c.count > 0 && len(sites[target]) > 0 {
				if totals[target] == 0 {
					order = append(order, target)
				}
				totals[target] = profile.AddCounts(totals[target], c.count)
			}
		}
	}
	for _, target := range order {
		for i, site := range sites[target] {
			count := share(totals[target], i, len(sites[target]))
			t.calls = append(t.calls, profile.Branch{From: site, To: target, Count: count})
		}
	}
}

// share returns the i'th of n nearly equal parts of total.
func share(total uint64, i, n int) uint64 {
	if uint64(i) < total%uint64(n) {
		return total/uint64(n) + 1
	}
	return total / uint64(n)
}

// samplesOf undoes the scaling of a block's events.
func (t *translator) samplesOf(b *block, insts []instruction) uint64 {
	divisor := 1.0
	switch t.header.scale() {
	case byInstructions:
		divisor = float64(max(b.instructions, 1))
	case byCalls:
		for i := range insts {
			if t.mayCall(&insts[i]) && (insts[i].flow != isa.IndirectJump || len(t.cases()) == 0) {
				divisor++
			}
		}
	}
	return uint64(min(math.Ceil(float64(b.events)*divisor/eventsPerSample), profile.MaxCount/2))
}

func (t *translator) addSamples(at addr.In, count uint64) {
	if count > 0 {
		t.samples = append(t.samples, profile.Sample{At: at, Count: count})
	}
}

// spreadSamples keeps how hot the function is, and says nothing of its blocks.
func (t *translator) spreadSamples() {
	var total uint64
	for i := range t.f.blocks {
		total = profile.AddCounts(total, t.samplesOf(&t.f.blocks[i], nil))
	}
	n := int(min(total, uint64(len(t.insts))))
	for i := range n {
		t.addSamples(t.insts[i*len(t.insts)/n].at, share(total, i, n))
	}
}
