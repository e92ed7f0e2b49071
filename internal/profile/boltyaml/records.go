package boltyaml

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/lines"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/attach"
	"github.com/gobolt/gobolt/internal/program"
)

// branch makes a record of the model.
func (t taken) branch(from, to addr.In) profile.Branch {
	return profile.Branch{From: from, To: to, Count: t.count, Mispredicted: t.mispredicted}
}

func takenOf(b profile.Branch) taken { return taken{b.Count, b.Mispredicted} }

// Records returns the counts as a profile of p, which it does not change.
// What does not fit p is left out, and named in the warnings.
func (d *Document) Records(pool parallel.Pool, p *program.Program) (*profile.Profile, error) {
	names := make([]string, len(d.functions))
	for i := range d.functions {
		names[i] = d.functions[i].symbol()
	}
	starts, sizes := attach.Addresses(p, names), symbolSizes(p.File)
	results := make([]translation, len(d.functions))
	callees := make(map[functionID]addr.In, len(starts))
	for i, start := range starts {
		if attach.IsPLTEntry(names[i]) {
			// Its counts are those of the calls to it, and start would be the function behind it.
			starts[i] = profile.Outside
			results[i].fit = fits
		} else if d.functions[i].id != 0 {
			callees[d.functions[i].id] = start
		}
	}
	err := parallel.EachWith(pool, len(results), func(c *code, i int) error {
		if frag := p.FragmentAt(starts[i]); starts[i] != profile.Outside && frag != nil && frag.Contains(starts[i]) {
			c.decode(p.Arch, frag, starts[i], sizes[starts[i]])
			t := translator{code: c, p: p, header: &d.header, f: &d.functions[i], callees: callees}
			results[i] = t.translate()
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	prof := collect(p, results)
	prof.Warnings = d.warnings(results)
	return prof, nil
}

// collect joins the functions' records. Entries that no call accounts for come from outside.
func collect(p *program.Program, results []translation) *profile.Profile {
	prof := new(profile.Profile)
	prof.Define(attach.Symbols(p))
	add := func(b profile.Branch) {
		if b.Count > 0 {
			prof.AddBranch(b)
		}
	}
	unexplained := map[addr.In]uint64{}
	for _, r := range results {
		for _, e := range r.entries {
			unexplained[e.At] = profile.AddCounts(unexplained[e.At], e.Count)
		}
	}
	for _, r := range results {
		for _, t := range r.edges {
			add(t)
		}
		for _, t := range r.calls {
			add(t)
			unexplained[t.To] -= min(unexplained[t.To], t.Count)
		}
		prof.Samples = append(prof.Samples, r.samples...)
	}
	for _, at := range slices.Sorted(maps.Keys(unexplained)) {
		add(profile.Branch{From: profile.Outside, To: at, Count: unexplained[at]})
	}
	return prof
}

func (d *Document) warnings(results []translation) []string {
	var total float64
	var losses [fits + 1]loss
	for i, r := range results {
		weight := d.functions[i].weight()
		total += weight
		losses[r.fit].add(d.functions[i].symbol(), weight)
	}
	var warnings []string
	if d.unknownKey != "" {
		warnings = append(warnings, d.unknownKey)
	}
	remedy := "only entries and calls are kept"
	if d.sampled {
		remedy = "the samples are spread evenly"
	}
	for fit, cause := range [...]string{
		missing: "the program has no function of this name",
		changed: "the blocks do not fit this build, so " + remedy,
	} {
		if l := &losses[fit]; l.weight > 0 {
			warnings = append(warnings, fmt.Sprintf("%s: %s: %s", d.name, cause, l.describe(total)))
		}
	}
	return warnings
}

// loss sums up the functions whose counts could not be used in full.
type loss struct {
	functions       int
	weight, largest float64
	example         string
}

func (l *loss) add(name string, weight float64) {
	if weight == 0 {
		return
	}
	l.functions++
	l.weight += weight
	if cmp.Or(cmp.Compare(weight, l.largest), cmp.Compare(l.example, name)) > 0 {
		l.largest = weight
		l.example = name
	}
}

func (l *loss) describe(total float64) string {
	which := lines.Quote(l.example)
	if l.functions > 1 {
		which += fmt.Sprintf(" and %d more", l.functions-1)
	}
	return fmt.Sprintf("%s, with %.3g%% of the counts", which, 100*l.weight/total)
}
