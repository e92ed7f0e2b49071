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
						callees[frag.Func], done[frag.Func] = true, true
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
	old := r.formers[c.f]
	if old != nil {
		c.inferred = old.weight()
	}
	if c.f.Treatment != program.Free || old != nil && old.outline == nil {
		c.carryWhole(old)
		return
	}
	f := w.builder.Sketch(r.p, c.f)
	guesses := make([]infer.Guesses, len(f.Blocks))
	if old == nil {
		guesses[0].Block = infer.Guess{Count: c.entered, Trust: infer.Sure}
		r.guessCold(f, guesses)
		w.solver.FromGuesses(r.p, f, guesses)
		r.record(c, f)
		return
	}
	pairs := pairBlocks(old.outline, r.hasher.Append(nil, f))
	for now, was := range pairs.now.partner {
		if pairs.isExact(blockhash.Index(now)) {
			c.exact += old.tallies[was].weight
		}
	}
	c.inferred = max(0, c.inferred-c.exact)
	c.carrySamples(old, f, pairs)
	if r.old.sampled {
		return
	}
	guessFromPairs(old, f, pairs, guesses)
	if old.outline.SameAs(pairs.now.blocks) {
		for id, g := range guesses {
			b := &f.Blocks[id]
			b.Count, b.Next.Count, b.Taken.Count = g.Block.Count, g.Next.Count, g.Taken.Count
		}
		c.entered = old.tallies[0].entered
	} else {
		r.guessCold(f, guesses)
		w.solver.FromGuesses(r.p, f, guesses)
		c.entered = w.solver.Entered[0]
	}
	r.record(c, f)
	r.recordIndirect(c, old, f, pairs)
}

// carryWhole keeps how hot a function is, where one of its versions has no blocks.
func (c *carried) carryWhole(old *former) {
	if old == nil {
		return
	}
	var samples uint64
	for _, t := range old.tallies {
		samples, c.entered = min(samples+t.samples, maxCount), max(c.entered, t.count())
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
func (c *carried) carrySamples(old *former, f *program.Graph, pairs *pairing) {
	var now blockhash.Index
	for was, t := range old.tallies {
		if partner := pairs.old.partner[was]; partner != blockhash.None {
			now = partner
		}
		if t.samples > 0 {
			c.samples = append(c.samples, profile.Sample{At: f.Blocks[now].Start, Count: t.samples})
		}
	}
}

func guessFromPairs(old *former, f *program.Graph, pairs *pairing, guesses []infer.Guesses) {
	for now, was := range pairs.now.partner {
		if was == blockhash.None {
			continue
		}
		t, g, trust := &old.tallies[was], &guesses[now], infer.Possible
		if pairs.isExact(blockhash.Index(now)) {
			trust = infer.Sure
		} else if pairs.isAlike(blockhash.Index(now)) {
			trust = infer.Likely
		}
		g.Block = infer.Guess{Count: t.count(), Trust: trust}
		if f.Blocks[now].Exit == program.Goto {
			g.Next.Count = t.ways[0]
		}
		if inverted, known := pairs.isInverted(blockhash.Index(now)); known && f.Blocks[now].Exit == program.Branch {
			ways := t.ways
			// A way that leaves the function has no tally of its own.
			if way := slices.Index(old.outline[was].Successors[:], blockhash.None); way >= 0 {
				ways[way] = t.count() - ways[1-way]
			}
			if inverted {
				ways[0], ways[1] = ways[1], ways[0]
			}
			g.Next, g.Taken = infer.Guess{Count: ways[0], Trust: trust}, infer.Guess{Count: ways[1], Trust: trust}
		}
	}
}

// guessCold takes an unknown block to be cold if it calls a function that was there and never ran.
func (r *refresher) guessCold(f *program.Graph, guesses []infer.Guesses) {
	for id := range f.Blocks {
		if guesses[id].Block.Trust != infer.Unknown {
			continue
		}
		b := &f.Blocks[id]
		for _, ref := range f.Fragments[b.Fragment].RefsIn(b.Body()) {
			if callee := r.p.FragmentAt(ref.Target); callee != nil && ref.Use.Transfers() && !blockhash.IsAddress(callee.Name) {
				if ran, known := r.old.ran[blockhash.Stem(callee.Name)]; known && !ran {
					guesses[id].Block.Trust = infer.Likely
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
func (r *refresher) recordIndirect(c *carried, old *former, f *program.Graph, pairs *pairing) {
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
