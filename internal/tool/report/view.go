package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/program"
)

// The methods in this file are what the template asks of a page.

// examplesShown is how many functions stand beside a figure or a reason. The table has them all.
const examplesShown = 5

// Label is the name by which people know the function.
func (f *Function) Label() string { return cmp.Or(f.Name, f.Symbol) }

// Share is Heat as the template's functions take it.
func (f *Function) Share() float64 { return float64(f.Heat) }

// Relative is the change as a percentage.
func (f Figure) Relative() string {
	if f.Before == 0 || f.Before == f.After {
		return "±0%"
	}
	return strings.Replace(fmt.Sprintf("%+.1f%%", 100*(float64(f.After)/float64(f.Before)-1)), "-", "−", 1)
}

// Width is the length of a bar for n, as a percentage of the longest.
func (f Figure) Width(n uint64) float64 {
	return math.Round(1000*float64(n)/float64(max(f.Before, f.After, 1))) / 10
}

// gain is one figure with the functions that did most for it.
type gain struct {
	Title, Meaning string
	Figure
	Leaders []Cause
	Note    string
}

// Gains are the three figures of a page that has a profile.
func (p *Page) Gains() []gain {
	return []gain{
		{"Hot bytes", "64-byte cache lines with code that ran", p.Profile.HotBytes,
			p.leaders(func(f *Function) int64 { return lineSize * difference(f.LinesBefore, f.LinesAfter) }), ""},
		{"Hot pages", "4 KiB pages with code that ran", p.Profile.HotPages, nil,
			"The total is counted. How it divides is an estimate, from the size of the functions that ran."},
		{"Taken branches", "direct jumps that are taken", p.Profile.TakenBranches,
			p.leaders(func(f *Function) int64 { return difference(f.TakenBefore, f.TakenAfter) }), ""},
	}
}

func (p *Page) leaders(change func(*Function) int64) (leaders []Cause) {
	for i := range p.Functions {
		if f := &p.Functions[i]; change(f) < 0 {
			leaders = append(leaders, Cause{f.Label(), change(f)})
		}
	}
	slices.SortStableFunc(leaders, func(a, b Cause) int { return cmp.Compare(a.Change, b.Change) })
	return leaders[:min(len(leaders), examplesShown)]
}

// group is functions that have a treatment, or have it for one reason.
type group struct {
	program.Verdict
	Count, Bytes uint64
	Heat         float64
	Examples     []*Function
}

func (g *group) add(f *Function) {
	g.Count++
	g.Bytes += f.Size
	g.Heat += f.Share()
}

// Cure alternates between prose and code.
func (g *group) Cure() []string { return strings.Split(g.Reason.Cure(), "`") }

// Others is the number of functions that are not among the examples.
func (g *group) Others() uint64 { return g.Count - uint64(len(g.Examples)) }

// Treatments counts the functions of each treatment.
func (p *Page) Treatments() []*group {
	var groups []*group
	for t := range program.Pinned + 1 {
		groups = append(groups, &group{Verdict: program.Verdict{Treatment: t}})
	}
	for i := range p.Functions {
		groups[p.Functions[i].Treatment].add(&p.Functions[i])
	}
	return groups
}

// HeldBack groups the functions that ran and were not free, hottest first. Without a profile it takes all, largest first.
func (p *Page) HeldBack() (groups []*group) {
	var held []*Function
	for i := range p.Functions {
		if f := &p.Functions[i]; f.Treatment != program.Free && (f.Heat > 0 || p.Profile == nil) {
			held = append(held, f)
		}
	}
	slices.SortStableFunc(held, func(a, b *Function) int { return cmp.Or(cmp.Compare(b.Heat, a.Heat), cmp.Compare(b.Size, a.Size)) })
	byVerdict := map[program.Verdict]*group{}
	for _, f := range held {
		verdict := program.Verdict{Treatment: f.Treatment, Reason: f.Reason}
		g := byVerdict[verdict]
		if g == nil {
			g = &group{Verdict: verdict}
			byVerdict[verdict] = g
			groups = append(groups, g)
		}
		g.add(f)
		if len(g.Examples) < examplesShown {
			g.Examples = append(g.Examples, f)
		}
	}
	slices.SortStableFunc(groups, func(a, b *group) int { return cmp.Or(cmp.Compare(b.Heat, a.Heat), cmp.Compare(b.Bytes, a.Bytes)) })
	return groups
}
