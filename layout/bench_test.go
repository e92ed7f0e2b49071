package layout

import "testing"

func BenchmarkOrderBlocks(b *testing.B) {
	many := func(functions, blocks int) []cfg {
		graphs := make([]cfg, functions)
		for i := range graphs {
			graphs[i] = structured(seeded(i), blocks)
		}
		return graphs
	}
	for _, c := range []struct {
		name   string
		graphs func() []cfg
	}{
		{"1000x10", func() []cfg { return many(1000, 10) }},
		{"1000x40", func() []cfg { return many(1000, 40) }},
		{"100x400", func() []cfg { return many(100, 400) }},
		{"1x100000", func() []cfg { return many(1, 100_000) }},
		{"tangled100000", func() []cfg { return []cfg{tangled(seeded(1), 100_000, 200_000)} }},
		{"interpreter200", func() []cfg { return []cfg{interpreter(seeded(1), 200)} }},
		{"hub50000", func() []cfg { return []cfg{hub(seeded(1), 50_000)} }},
	} {
		b.Run(c.name, func(b *testing.B) {
			graphs, blocks := c.graphs(), 0
			b.ReportAllocs()
			for b.Loop() {
				for _, g := range graphs {
					blocks += len(OrderBlocks(g.blocks, g.jumps))
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(blocks), "ns/block")
		})
	}
}

func BenchmarkOrderFunctions(b *testing.B) {
	for _, c := range []struct {
		name  string
		graph func() ([]Node, []Call)
	}{
		{"15000", func() ([]Node, []Call) { return program(seeded(1), 15_000, 60_000) }},
		{"500000", func() ([]Node, []Call) { return program(seeded(1), 500_000, 2_000_000) }},
		{"hub50000", func() ([]Node, []Call) { return hub(seeded(1), 50_000).asCalls() }},
	} {
		b.Run(c.name, func(b *testing.B) {
			functions, calls := c.graph()
			b.ReportAllocs()
			for b.Loop() {
				OrderFunctions(functions, calls)
			}
		})
	}
}
