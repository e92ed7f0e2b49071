package report

import (
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/metrics"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
)

// Baseline is what a report needs of the input's layout.
type Baseline struct {
	metrics metrics.Baseline
	hot     []spot
}

// Before notes where the code that ran lies in the input. No pass may have run yet.
func Before(p *program.Program, measured metrics.Baseline) Baseline {
	return Baseline{measured, hotSpots(p, addrmap.New(nil))}
}

// Describe compares the finished layout with the input's. matched is the share of the profile
// that fit, or 0 without one. The page holds names that lie in the input's mapping.
func (base Baseline) Describe(pool parallel.Pool, p *program.Program, m *addrmap.Map, matched float64) (*Page, error) {
	hot := hotSpots(p, m)
	codeBefore, codeAfter := codeRanges(p, m)
	page := &Page{Map: newHeatMap(codeBefore, codeAfter, base.hot, hot), Functions: make([]Function, len(p.Functions))}

	linesBefore, linesAfter := linesByFunction(base.hot, len(p.Functions)), linesByFunction(hot, len(p.Functions))
	heat, total := make([]float64, len(p.Functions)), totalHeat(base.hot)
	for _, s := range base.hot {
		heat[s.function] += s.heat() / total
	}
	err := parallel.EachWith(pool, len(p.Functions), func(_ *struct{}, i int) error {
		f := p.Functions[i]
		before, after := base.metrics.Function(p, f)
		page.Functions[i] = Function{
			Symbol: f.Name(), Name: demangled(f.Name()), Treatment: f.Treatment, Reason: f.Reason, Action: actionOn(f),
			Size: f.Size(), From: Address(f.Entry()), To: Address(m.Entry(f.Entry())), Heat: float32(heat[i]),
			LinesBefore: linesBefore[i], LinesAfter: linesAfter[i], TakenBefore: before.TakenBranches(), TakenAfter: after.TakenBranches(),
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if matched > 0 {
		before, after := base.metrics.Footprint, base.metrics.After(p, m)
		page.Profile = &Profile{
			Matched:       matched,
			HotBytes:      explainBytes(before, after, page.Functions),
			HotPages:      explainPages(before, after, page.Functions, base.hot),
			TakenBranches: explainBranches(before, after),
		}
	}
	return page, nil
}

func actionOn(f *program.Function) Action {
	switch {
	case !f.Moves:
		return Stayed
	case f.Evicted:
		return MadeRoom
	case !f.Reshaped():
		return MovedWhole
	case len(f.Layout) > 1:
		return Split
	}
	return LaidOut
}
