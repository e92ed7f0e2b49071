package stale

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/lift"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/blockhash"
	"github.com/gobolt/gobolt/internal/profile/infer"
	"github.com/gobolt/gobolt/internal/program"
)

// carried is the records of a new function.
type carried struct {
	f         *program.Function
	transfers []profile.Branch
	samples   []profile.Sample
	// entered is how often the function was entered, from wherever.
	entered         uint64
	exact, inferred float64
}

// carrier is the buffers of one thread.
type carrier struct {
	builder lift.Builder
	solver  infer.Solver
}

// maxNewDepth is how deep calls are followed into functions that have no old counts.
const maxNewDepth = 3

// carry returns the records of the paired functions, and of those without old counts that they now call.
func (r *refresher) carry() ([]carried, error) {
	var all []carried
	done := map[*program.Function]bool{}
	for _, old := range r.old.functions {
		if old.now != nil {
			all = append(all, carried{f: old.now})
			done[old.now] = true
		}
	}
	called := map[addr.In]uint64{}
	for depth, wave := 0, all; len(wave) > 0; depth++ {
		err := parallel.EachWith(r.pool, len(wave), func(w *carrier, i int) error {
			r.carryFunction(w, &wave[i])
			return nil
		})
		if err != nil {
			return nil, err
		}
		callees := map[*program.Function]bool{}
		for _, c := range wave {
			for _, t := range c.transfers {
				if frag := r.p.FragmentAt(t.To); frag != nil && frag.Func.Entry() == t.To {
					called[t.To] += t.Count
					if !done[frag.Func] && depth < maxNewDepth {
						callees[frag.Func] = true
						done[frag.Func] = true
					}
				}
			}
		}
		end := len(all)
		for _, f := range slices.SortedFunc(maps.Keys(callees), func(a, b *program.Function) int { return cmp.Compare(a.Entry(), b.Entry()) }) {
			all = append(all, carried{f: f, entered: min(called[f.Entry()], maxCount)})
		}
		wave = all[end:]
	}
	for i := range all {
		if c := &all[i]; c.entered > called[c.f.Entry()] {
			c.add(0, c.f.Entry(), c.entered-called[c.f.Entry()])
		}
	}
	return all, nil
}

func (c *carried) add(from, to addr.In, count uint64) {
	if count > 0 {
		c.transfers = append(c.transfers, profile.Branch{From: from, To: to, Count: count})
	}
}

func (r *refresher) carryFunction(w *carrier, c *carried) {
	old := r.oldOf[c.f]
	if old != nil {
		c.inferred = old.weight()
	}
	if c.f.Treatment != program.Free || old != nil && old.outline == nil {
		c.carryWhole(old)
		return
	}
	f := w.builder.Sketch(r.p, c.f)
	estimates := make([]infer.Estimates, len(f.Blocks))
	if old == nil {
		estimates[0].Block = infer.Estimate{Count: c.entered, Trust: infer.Sure}
		r.assumeCold(f, estimates)
		w.solver.FromEstimates(r.p, f, estimates)
		r.record(c, f)
		return
	}
	pairs := pairBlocks(old.outline, r.hasher.Append(nil, f))
	for now, was := range pairs.now.partner {
		if pairs.isExact(blockhash.Index(now)) {
			c.exact += old.counts[was].weight
		}
	}
	c.inferred = max(0, c.inferred-c.exact)
	c.carrySamples(old, f, pairs)
	if r.old.sampled {
		return
	}
	estimateFromPairs(old, f, pairs, estimates)
	if old.outline.SameAs(pairs.now.blocks) {
		for id, g := range estimates {
			b := &f.Blocks[id]
			b.Count = g.Block.Count
			b.Next.Count = g.Next.Count
			b.Taken.Count = g.Taken.Count
		}
		c.entered = old.counts[0].entered
	} else {
		r.assumeCold(f, estimates)
		w.solver.FromEstimates(r.p, f, estimates)
		c.entered = w.solver.Entered[0]
	}
	r.record(c, f)
	r.recordIndirect(c, old, f, pairs)
}

// carryWhole keeps how hot a function is, where one of its versions has no blocks.
func (c *carried) carryWhole(old *oldFunction) {
	if old == nil {
		return
	}
	var samples uint64
	for _, t := range old.counts {
		samples = min(samples+t.samples, maxCount)
		c.entered = max(c.entered, t.count())
	}
	if samples > 0 {
		c.samples = append(c.samples, profile.Sample{At: c.f.Entry(), Count: samples})
	}
	for _, call := range old.calls {
		// A record that starts in a free function would say that the rest of it did not run.
		if call.callee.now != nil && c.f.Treatment != program.Free {
			c.add(c.f.Entry(), call.callee.now.Entry(), call.count)
		}
	}
}

// carrySamples gives the samples of a block that is gone to the nearest one before it that is not.
func (c *carried) carrySamples(old *oldFunction, f *program.Graph, pairs *pairing) {
	var now blockhash.Index
	for was, t := range old.counts {
		if partner := pairs.old.partner[was]; partner != blockhash.None {
			now = partner
		}
		if t.samples > 0 {
			c.samples = append(c.samples, profile.Sample{At: f.Blocks[now].Start, Count: t.samples})
		}
	}
}

func estimateFromPairs(old *oldFunction, f *program.Graph, pairs *pairing, estimates []infer.Estimates) {
	for now, was := range pairs.now.partner {
		if was == blockhash.None {
			continue
		}
		t, g, trust := &old.counts[was], &estimates[now], infer.Possible
		if pairs.isExact(blockhash.Index(now)) {
			trust = infer.Sure
		} else if pairs.isAlike(blockhash.Index(now)) {
			trust = infer.Likely
		}
		g.Block = infer.Estimate{Count: t.count(), Trust: trust}
		if f.Blocks[now].Exit == program.Goto {
			g.Next.Count = t.edges[0]
		}
		if inverted, known := pairs.isInverted(blockhash.Index(now)); known && f.Blocks[now].Exit == program.Branch {
			edges := t.edges
			// An edge that leaves the function has no count of its own.
			if slot := slices.Index(old.outline[was].Successors[:], blockhash.None); slot >= 0 {
				edges[slot] = t.count() - edges[1-slot]
			}
			if inverted {
				edges[0], edges[1] = edges[1], edges[0]
			}
			g.Next = infer.Estimate{Count: edges[0], Trust: trust}
			g.Taken = infer.Estimate{Count: edges[1], Trust: trust}
		}
	}
}

// assumeCold takes an unknown block to be cold if it calls a function that was there and never ran.
func (r *refresher) assumeCold(f *program.Graph, estimates []infer.Estimates) {
	for id := range f.Blocks {
		if estimates[id].Block.Trust != infer.Unknown {
			continue
		}
		b := &f.Blocks[id]
		for _, ref := range f.Fragments[b.Fragment].RefsIn(b.Body()) {
			if callee := r.p.FragmentAt(ref.Target); callee != nil && ref.Use.Transfers() && !blockhash.IsAddress(callee.Name) {
				if ran, known := r.old.ran[blockhash.Stem(callee.Name)]; known && !ran {
					estimates[id].Block.Trust = infer.Likely
				}
			}
		}
	}
}

// record adds the edges and direct calls of a function whose blocks have counts.
func (r *refresher) record(c *carried, f *program.Graph) {
	for id := range f.Blocks {
		b := &f.Blocks[id]
		for e := range b.Edges {
			if e.To != program.Outside && e.Count > 0 {
				c.add(lift.LastInstruction(r.p, f, b), e.Target, e.Count)
			}
		}
	}
	for _, call := range f.DirectCalls(r.p.Arch) {
		c.transfers = append(c.transfers, profile.Branch{From: call.From, To: call.To, Count: call.Count})
	}
}

// recordIndirect adds the indirect jumps and calls of paired blocks.
func (r *refresher) recordIndirect(c *carried, old *oldFunction, f *program.Graph, pairs *pairing) {
	for _, j := range old.jumps {
		from, to := pairs.old.partner[j.from], pairs.old.partner[j.to]
		if from != blockhash.None && to != blockhash.None && f.Blocks[from].Last == isa.IndirectJump {
			c.add(lift.LastInstruction(r.p, f, &f.Blocks[from]), f.Blocks[to].Start, j.count)
		}
	}
	for _, call := range old.calls {
		from := pairs.old.partner[call.from]
		if from == blockhash.None || call.callee.now == nil {
			continue
		}
		if site := r.indirectSite(f, &f.Blocks[from], call.callee.now.Entry()); site != 0 {
			c.add(site, call.callee.now.Entry(), call.count)
		}
	}
}

// indirectSite returns a block's first indirect call or jump, or 0 if it has none or reaches the callee directly.
func (r *refresher) indirectSite(f *program.Graph, b *program.Block, callee addr.In) (site addr.In) {
	var inst isa.Inst
	for at := b.Start; at < b.Code().End; at += addr.In(inst.Len) {
		r.p.Arch.Decode(f.Fragments[b.Fragment].Bytes(at), at, &inst)
		switch inst.Flow {
		case isa.IndirectCall, isa.IndirectJump:
			site = cmp.Or(site, at)
		case isa.Call, isa.Jump, isa.Branch:
			if inst.Target == callee {
				return 0
			}
		}
	}
	return site
}
