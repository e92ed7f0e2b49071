// Package metrics says what a profile predicts for a layout.
package metrics

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/program"
)

const (
	lineSize = 64
	pageSize = 4096
)

// Footprint is what the code that ran costs in one layout.
type Footprint struct {
	// HotBytes is the size of the cache lines that hold it, and HotPages the number of pages.
	HotBytes, HotPages uint64
	Executed
}

// Baseline is the input's layout.
type Baseline struct {
	Footprint
	executed map[*program.Function]Executed
}

// Before measures the input's layout. No pass may have run yet.
func Before(p *program.Program) Baseline {
	base := Baseline{executed: map[*program.Function]Executed{}}
	base.Footprint = measure(p, addrmap.New(nil), func(f *program.Function) Executed {
		base.executed[f] = executedInInput(p, f)
		return base.executed[f]
	})
	return base
}

// After measures the output's layout.
func (base Baseline) After(p *program.Program, m *addrmap.Map) Footprint {
	return measure(p, m, func(f *program.Function) Executed {
		if !f.Reshaped() {
			return base.executed[f]
		}
		return executedInLayout(p, f)
	})
}

func measure(p *program.Program, m *addrmap.Map, executed func(*program.Function) Executed) Footprint {
	var result Footprint
	var lines []addr.Out
	touch := func(r addr.Range) {
		if r.Size() == 0 {
			return
		}
		last := m.Exact(r.End - 1)
		if s, moved := m.SpanAt(r.End - 1); moved && s.Kind != addrmap.Copied {
			last = s.OutRange().End - 1
		}
		for line := m.Exact(r.Start) / lineSize; line <= last/lineSize; line++ {
			if len(lines) == 0 || lines[len(lines)-1] != line {
				lines = append(lines, line)
			}
		}
	}
	for _, f := range p.Functions {
		if f.Weighted {
			result.add(executed(f))
			for i := range f.Blocks {
				if f.Blocks[i].Count > 0 {
					touch(f.Blocks[i].Code())
				}
			}
		} else if f.Ran {
			start := m.Entry(f.Entry())
			for line := start / lineSize; line <= (start+addr.Out(f.Parts[0].Size())-1)/lineSize; line++ {
				lines = append(lines, line)
			}
		}
	}
	slices.Sort(lines)
	lines = slices.Compact(lines)
	result.HotBytes = uint64(len(lines)) * lineSize
	result.HotPages = uint64(len(slices.CompactFunc(lines, func(a, b addr.Out) bool { return a/(pageSize/lineSize) == b/(pageSize/lineSize) })))
	return result
}
