package main

import "testing"

func TestMarkdownAddsRatiosAndGeometricMeans(t *testing.T) {
	got := table{topic: "Time", format: "%.0f", columns: []string{"old", "new"}, rows: []row{
		{"a", []cell{{value: 2}, {value: 1}}},
		{"only new", []cell{absent, {value: 100}}},
		{"b", []cell{medianOf([]float64{33, 30, 32}), {value: 4}}},
	}}.markdown()
	const want = `### Time

| Program | old | new | new / old |
|---|--:|--:|--:|
| a | 2 | 1 | 0.500 |
| b | 32 (30–33) | 4 | 0.125 |
| **Geometric mean** | 8 | 2 | 0.250 |
| only new | – | 100 | – |
`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestKeptCut(t *testing.T) {
	for want, misses := range map[string][]cell{
		"75%":            {{value: 100}, {value: 60}, {value: 200}, {value: 140}},
		"-25%":           {{value: 100}, {value: 60}, {value: 100}, {value: 110}},
		"no cut to keep": {{value: 100}, {value: 110}, {value: 100}, {value: 120}},
	} {
		if got := keptCut(misses); got != want {
			t.Errorf("keptCut(%v) = %q, want %q", misses, got, want)
		}
	}
}
