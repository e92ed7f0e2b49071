package report

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/tool/metrics"
)

// Layouts are what runs in the input, and in the output.
type Layouts struct{ Before, After metrics.Prediction }

// Describe compares the finished layout with the input's. matched is the share of the profile
// that fit, or 0 without one. The page holds names that lie in the input's mapping.
func (l Layouts) Describe(pool parallel.Pool, p *program.Program, moves program.Moves, m *addrmap.Map, matched float64) (*Page, error) {
	unmoved := addrmap.New(nil)
	hotBefore := hotSpots(l.Before, unmoved)
	hotAfter := hotSpots(l.After, m)
	split := map[addr.In]bool{}
	for i := range m.Fragments {
		if f := &m.Fragments[i]; f.Index > 0 {
			split[f.Owner] = true
		}
	}
	codeBefore, codeAfter := codeRanges(p, moves, m)
	page := &Page{Map: newHeatMap(codeBefore, codeAfter, hotBefore, hotAfter), Functions: make([]Function, len(p.Functions))}

	linesBefore := linesByFunction(hotBefore, len(p.Functions))
	linesAfter := linesByFunction(hotAfter, len(p.Functions))
	heat := make([]float64, len(p.Functions))
	total := totalHeat(hotBefore)
	for _, s := range hotBefore {
		heat[s.function] += s.heat() / total
	}
	err := parallel.EachWith(pool, len(p.Functions), func(_ *struct{}, i int) error {
		f := p.Functions[i]
		before, after := l.Before.Of(i), l.After.Of(i)
		page.Functions[i] = Function{
			Symbol: f.Name(), Name: demangled(f.Name()), Treatment: f.Treatment, Reason: f.Reason, Action: actionOn(moves[i], split[f.Entry()]),
			Size: f.Size(), From: Address(f.Entry()), To: Address(m.Entry(f.Entry())), Heat: float32(heat[i]),
			LinesBefore: linesBefore[i], LinesAfter: linesAfter[i], TakenBefore: before.TakenBranches(), TakenAfter: after.TakenBranches(),
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if matched > 0 {
		before, after := l.Before.Footprint(unmoved), l.After.Footprint(m)
		page.Profile = &Profile{
			Matched:       matched,
			HotBytes:      explainBytes(before, after, page.Functions),
			HotPages:      explainPages(before, after, page.Functions, hotBefore),
			TakenBranches: explainBranches(before, after),
		}
	}
	return page, nil
}

func actionOn(move program.Move, split bool) Action {
	switch {
	case move.Kind == program.Stays:
		return Stayed
	case move.Evicted:
		return MadeRoom
	case move.Kind == program.Whole:
		return MovedWhole
	case split:
		return Split
	}
	return LaidOut
}
