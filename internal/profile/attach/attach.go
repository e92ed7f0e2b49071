// Package attach lays a profile on a program: it finds the profile's
// addresses in the code, and gives counts to the blocks and edges of the functions that ran.
package attach

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/lift"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/infer"
	"github.com/gobolt/gobolt/internal/program"
)

// Attached is the counts that a profile gives a program, and how well it fits.
type Attached struct {
	program.Counts
	// Matched and Total are the counts that fit the program, and all counts.
	Matched, Total float64
	Warnings       []string
}

// evidence is what the profile says about one function.
type evidence struct {
	f *program.Function
	// transfers are the stretches of the gatherer's that start or end in it, and left says that some start there.
	transfers []stretch
	left      bool
	samples   []profile.Sample
	// stacked are its calls that were in the stacks of samples. To is 0 where that is not known.
	stacked []program.Call
	// called is how often sampled code seems to call it, if it has no samples itself.
	called uint64
	// fit and misfit are the counts of its records that lie on instructions, and that do not.
	fit, misfit float64
	calls       []program.Call // found by weighing
}

// stretch is the positions in a list from first up to, but without, end.
type stretch struct{ first, end int }

// addTransfer adds the transfer at a position. A function's own mostly come in a row.
func (e *evidence) addTransfer(i int) {
	if last := len(e.transfers) - 1; last >= 0 && e.transfers[last].end == i {
		e.transfers[last].end++
	} else {
		e.transfers = append(e.transfers, stretch{i, i + 1})
	}
}

// maxCount bounds a record's count, so that sums and products of counts cannot overflow.
const maxCount = 1 << 48

// Attach gives blocks and counts to the free functions that ran.
func Attach(pool parallel.Pool, p *program.Program, instructions lift.Instructions, prof *profile.Profile) (*Attached, error) {
	g := gatherer{p: p, instructions: instructions, resolver: NewResolver(p, prof), byFunction: make([]*evidence, len(p.Functions))}
	g.transfers = make([]program.Call, 0, len(prof.Branches))
	g.Warnings = prof.Warnings
	g.Heats = make([]program.Heat, len(p.Functions))
	for _, b := range prof.Branches {
		g.addBranch(b)
	}
	for _, s := range prof.Samples {
		g.addSample(s)
	}
	for _, call := range prof.Stacked {
		g.addStacked(call)
	}
	if len(prof.Samples) > 0 {
		g.countCallSites()
	}
	hasBranches := len(prof.Branches) > 0
	g.resolver = nil // so that the graphs can take the profile's memory
	err := g.weigh(pool, g.all)
	if err == nil && !hasBranches {
		err = g.adoptCallees(pool)
	}
	attached := g.Attached // a copy, which keeps no hold on the evidence
	return &attached, err
}

func (g *gatherer) weigh(pool parallel.Pool, functions []*evidence) error {
	err := parallel.EachWith(pool, len(functions), func(w *weigher, i int) error {
		g.Heats[functions[i].f.Index] = g.heatOf(functions[i], w)
		return nil
	})
	for _, e := range functions {
		g.Calls = append(g.Calls, throughPLT(g.p, e.calls)...)
	}
	return err
}

// gatherer sorts the profile's records by function.
type gatherer struct {
	Attached
	p            *program.Program
	instructions lift.Instructions
	resolver     *Resolver
	byFunction   []*evidence // by index
	callSites    []uint32    // by index, if there are samples
	all          []*evidence
	// transfers start or end in a function. From or To is 0 for a place outside the file.
	transfers []program.Call
}

// site is a place of the profile, with the function that it tells of.
type site struct {
	Place
	evidence *evidence // nil outside the file's functions
	// fits says that a record can lie here: on an instruction, or outside all functions.
	fits bool
}

func (g *gatherer) locate(a addr.In) site {
	place := g.resolver.Resolve(a)
	if place.Fragment == nil {
		return site{Place: place, fits: place.Outside || place.InPLT}
	}
	f := place.Fragment.Func
	fits := place.InFragment() && (f.Treatment != program.Free || g.instructions.StartAt(place.Fragment, place.At))
	return site{place, g.evidenceFor(f), fits}
}

func (g *gatherer) evidenceFor(f *program.Function) *evidence {
	e := g.byFunction[f.Index]
	if e == nil {
		e = &evidence{f: f}
		g.byFunction[f.Index] = e
		g.all = append(g.all, e)
	}
	return e
}

func (s site) tally(count uint64) {
	switch {
	case s.evidence == nil:
	case s.fits:
		s.evidence.fit += float64(count)
	default:
		s.evidence.misfit += float64(count)
	}
}

func (g *gatherer) addBranch(b profile.Branch) {
	count := min(b.Count, maxCount)
	if count == 0 {
		return
	}
	from, to := g.locate(b.From), g.locate(b.To)
	from.tally(count)
	to.tally(count)
	if from.fits && to.fits && from.evidence == nil && to.evidence == nil {
		return // between a PLT entry and another file
	}
	g.Total += float64(count)
	if from.fits && to.fits {
		g.Matched += float64(count)
	}
	leaves := from.fits && from.evidence != nil
	arrives := to.fits && to.evidence != nil
	transfer := program.Call{Count: count}
	if leaves {
		transfer.From = from.At
	}
	if arrives {
		transfer.To = to.At
	}
	position := len(g.transfers)
	g.transfers = append(g.transfers, transfer)
	if leaves {
		from.evidence.addTransfer(position)
		from.evidence.left = true
		if to.fits && !arrives {
			g.addOwnCall(from.Place, count)
		}
	}
	if arrives && (!leaves || to.evidence != from.evidence) {
		to.evidence.addTransfer(position)
		if leaves && to.At == to.Fragment.Start {
			g.Calls = append(g.Calls, transfer)
		}
	}
}

func (g *gatherer) addSample(s profile.Sample) {
	count := min(s.Count, infer.MaxSamples)
	if count == 0 {
		return
	}
	at := g.locate(s.At)
	if at.Outside {
		return
	}
	at.tally(count)
	g.Total += float64(count)
	if at.fits {
		g.Matched += float64(count)
	}
	if at.fits && at.evidence != nil {
		at.evidence.samples = append(at.evidence.samples, profile.Sample{At: at.At, Count: count})
	}
}

// maxMisfit is the share of a function's counts that may miss its instructions
// before the profile is taken to be of other code.
const maxMisfit = 0.1

// bytesPerTransfer guesses how much code runs between two records.
const bytesPerTransfer = 128

// weigher is the buffers of one thread.
type weigher struct {
	builder   lift.Builder
	solver    infer.Solver
	transfers []program.Call
	flows     []uint64
	seen      []infer.Observation
}

// heatOf returns a function's counts.
func (g *gatherer) heatOf(e *evidence, w *weigher) program.Heat {
	p := g.p
	heat := program.Heat{Ran: true}
	if e.f.Treatment != program.Free || e.misfit > maxMisfit*(e.fit+e.misfit) || e.onlyEntered() {
		heat.Bytes = uint64(min(e.fit+e.misfit, maxCount)) * min(e.f.Size(), bytesPerTransfer)
		if e.isSampled() {
			heat.Bytes = uint64(min(max(e.fit+e.misfit, provenSamples), infer.MaxSamples) * infer.SampleWeight)
			e.calls = slices.DeleteFunc(e.stacked, func(call program.Call) bool { return call.To == 0 })
		}
		return heat
	}
	heat.Graph = w.builder.Graph(p, e.f)
	heat.Graph.Weighted = true
	if len(e.transfers) > 0 {
		w.transfers = w.transfers[:0]
		for _, s := range e.transfers {
			w.transfers = append(w.transfers, g.transfers[s.first:s.end]...)
		}
		w.weighByTransfers(&heat)
	} else {
		e.calls = g.weighBySamples(w, e, &heat)
	}
	return heat
}

// onlyEntered tells a function that the profile did not look into. That no block
// of it has a record does not mean that none ran.
func (e *evidence) onlyEntered() bool { return !e.isSampled() && e.called == 0 && !e.left }

func (e *evidence) isSampled() bool { return len(e.samples)+len(e.stacked) > 0 }
