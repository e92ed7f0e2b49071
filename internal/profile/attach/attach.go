// Package attach attaches a profile to a program: it finds the places that the
// profile names, and gives counts to the blocks and edges of the functions that ran.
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
	// transfers start or end in it. From or To is 0 for a place outside the file.
	transfers []program.Call
	samples   []sample
	// called is how often sampled code seems to call it, if it has no samples itself.
	called uint64
	// fit and misfit are the counts of its records that lie on instructions, and that do not.
	fit, misfit float64
	calls       []program.Call // found by weighing
}

type sample struct {
	at    addr.In
	count uint64
}

// maxCount bounds a record's count, so that sums and products of counts cannot overflow.
const maxCount = 1 << 48

// Attach gives blocks and counts to the free functions that ran.
func Attach(pool parallel.Pool, p *program.Program, instructions lift.Instructions, prof *profile.Profile) (*Attached, error) {
	g := gatherer{p: p, instructions: instructions, names: prof.Names, addresses: Addresses(p, prof.Names), byFunction: map[*program.Function]*evidence{}}
	g.Warnings = prof.Warnings
	g.Heats = make([]program.Heat, len(p.Functions))
	for _, b := range prof.Branches {
		g.addBranch(b)
	}
	for _, s := range prof.Samples {
		g.addSample(s)
	}
	err := g.weigh(pool, g.all)
	if err == nil && len(prof.Branches) == 0 {
		err = g.adoptCallees(pool)
	}
	attached := g.Attached // a copy, which keeps no hold on the evidence
	return &attached, err
}

func (g *gatherer) weigh(pool parallel.Pool, functions []*evidence) error {
	err := parallel.EachWith(pool, len(functions), func(w *weigher, i int) error {
		g.Heats[functions[i].f.Index] = functions[i].weigh(g.p, w)
		return nil
	})
	for _, e := range functions {
		g.Calls = append(g.Calls, e.calls...)
	}
	return err
}

// gatherer sorts the profile's records by function.
type gatherer struct {
	Attached
	p            *program.Program
	instructions lift.Instructions
	names        []string
	addresses    []addr.In // by name
	byFunction   map[*program.Function]*evidence
	all          []*evidence
}

// place is a location of the profile, found in the program.
type place struct {
	at       addr.In
	evidence *evidence // nil outside the file's functions
	fits     bool
}

func (g *gatherer) locate(l profile.Location) place {
	start := g.addresses[l.Name]
	frag := g.p.FragmentAt(start)
	if isPLTEntry := g.isPLTEntry(l); start == 0 || frag == nil || isPLTEntry {
		return place{fits: l.Name == profile.Unknown || isPLTEntry}
	}
	at := start + addr.In(l.Offset)
	return place{at, g.evidenceFor(frag.Func), frag.Contains(at) && (frag.Func.Treatment != program.Free || g.instructions.StartAt(at))}
}

func (g *gatherer) evidenceFor(f *program.Function) *evidence {
	e := g.byFunction[f]
	if e == nil {
		e = &evidence{f: f}
		g.byFunction[f], g.all = e, append(g.all, e)
	}
	return e
}

func (g *gatherer) isPLTEntry(l profile.Location) bool { return IsPLTEntry(g.names[l.Name]) }

func (pl place) tally(count uint64) {
	switch {
	case pl.evidence == nil:
	case pl.fits:
		pl.evidence.fit += float64(count)
	default:
		pl.evidence.misfit += float64(count)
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
	transfer := program.Call{Count: count}
	if from.fits {
		transfer.From = from.at
	}
	if to.fits {
		transfer.To = to.at
	}
	if from.evidence != nil && from.fits {
		from.evidence.transfers = append(from.evidence.transfers, transfer)
		if callee := g.addresses[b.To.Name]; callee != 0 && g.isPLTEntry(b.To) {
			g.Calls = append(g.Calls, program.Call{From: from.at, To: callee, Count: count})
		}
	}
	if to.evidence != nil && to.fits && (to.evidence != from.evidence || !from.fits) {
		to.evidence.transfers = append(to.evidence.transfers, transfer)
		if transfer.From != 0 && g.p.FragmentAt(to.at).Start == to.at {
			g.Calls = append(g.Calls, transfer)
		}
	}
}

func (g *gatherer) addSample(s profile.Sample) {
	count := min(s.Count, maxCount/infer.SampleWeight)
	if count == 0 || s.At.Name == profile.Unknown {
		return
	}
	at := g.locate(s.At)
	at.tally(count)
	g.Total += float64(count)
	if at.fits {
		g.Matched += float64(count)
	}
	if at.fits && at.evidence != nil {
		at.evidence.samples = append(at.evidence.samples, sample{at.at, count})
	}
}

// maxMisfit is the share of a function's counts that may miss its instructions
// before the profile is taken to be of other code.
const maxMisfit = 0.1

// bytesPerTransfer guesses how much code runs between two records.
const bytesPerTransfer = 128

// weigher is the buffers of one thread.
type weigher struct {
	builder lift.Builder
	solver  infer.Solver
}

// weigh returns the function's counts.
func (e *evidence) weigh(p *program.Program, w *weigher) program.Heat {
	heat := program.Heat{Ran: true}
	if e.f.Treatment != program.Free || e.misfit > maxMisfit*(e.fit+e.misfit) || e.onlyEntered(p) {
		heat.Bytes = uint64(min(e.fit+e.misfit, maxCount)) * min(e.f.Size(), bytesPerTransfer)
		if len(e.samples) > 0 {
			heat.Bytes = uint64(min(e.fit+e.misfit, maxCount/infer.SampleWeight)) * infer.SampleWeight
		}
		return heat
	}
	heat.Graph = w.builder.Graph(p, e.f)
	heat.Graph.Weighted = true
	if len(e.transfers) > 0 {
		weighByTransfers(&heat, e.transfers)
	} else {
		e.calls = e.weighBySamples(&w.solver, p, &heat)
	}
	return heat
}

// onlyEntered tells a function that the profile did not look into. That no block
// of it has a record does not mean that none ran.
func (e *evidence) onlyEntered(p *program.Program) bool {
	return len(e.samples) == 0 && e.called == 0 && !slices.ContainsFunc(e.transfers, func(t program.Call) bool {
		from := p.FragmentAt(t.From)
		return from != nil && from.Func == e.f
	})
}
