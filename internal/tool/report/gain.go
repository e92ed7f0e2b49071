package report

import "github.com/gobolt/gobolt/internal/tool/metrics"

func difference(before, after uint64) int64 { return int64(after - before) }

// explainBytes divides the gain between the cache lines that each function saves by itself, and those that neighbours now share.
func explainBytes(before, after metrics.Footprint, functions []Function) Figure {
	var inside int64
	for i := range functions {
		inside += lineSize * difference(functions[i].LinesBefore, functions[i].LinesAfter)
	}
	return Figure{before.HotBytes, after.HotBytes, []Cause{
		{"Packing each function's hot blocks", inside},
		{"Sharing lines with neighbours", difference(before.HotBytes, after.HotBytes) - inside},
	}}
}

// explainPages divides the gain between gathering and splitting, by estimating
// the pages of a layout in which the hot functions lie together but are not split.
func explainPages(before, after metrics.Footprint, functions []Function, hotBefore []spot) Figure {
	var stayed cellSet
	for _, s := range hotBefore {
		if functions[s.function].Action == Stayed {
			stayed.add(s.OutRange, pageSize)
		}
	}
	var moved uint64
	anySplit := false
	for i := range functions {
		if f := &functions[i]; f.LinesBefore > 0 && f.Action != Stayed {
			moved += f.Size
			anySplit = anySplit || f.Action == Split
		}
	}
	gathered := after.HotPages
	if anySplit {
		// Whole functions may touch fewer pages than they fill, as they did in the input.
		gathered = max(gathered, min(before.HotPages, uint64(len(stayed.sorted()))+(moved+pageSize-1)/pageSize))
	}
	return Figure{before.HotPages, after.HotPages, []Cause{
		{"Gathering the functions that ran", difference(before.HotPages, gathered)},
		{"Splitting off their cold blocks", difference(gathered, after.HotPages)},
	}}
}

func explainBranches(before, after metrics.Footprint) Figure {
	return Figure{before.TakenBranches(), after.TakenBranches(), []Cause{
		{"Forward branches", difference(before.Forward.Taken, after.Forward.Taken)},
		{"Backward branches", difference(before.Backward.Taken, after.Backward.Taken)},
		{"Unconditional jumps", difference(before.Jumps, after.Jumps)},
	}}
}
