package main

import (
	"strings"
	"testing"
)

func TestSummaryPairsRoundsAndDropsTheMostFlatteringRow(t *testing.T) {
	race := table{topic: runTimeUsual, columns: []string{peer, gobolt}}
	race.add("lua", race.columns, []cell{medianOf([]float64{1, 2, 4}), medianOf([]float64{1, 2, 4})})
	race.add("libperl", []string{gobolt}, []cell{medianOf([]float64{9, 9, 9})})
	race.add("clang", race.columns, []cell{medianOf([]float64{4, 4, 4}), medianOf([]float64{1, 1, 4})})
	samples := table{topic: missesFromSamples, columns: []string{input, gobolt, sampled}, rows: []row{
		{"lua", []cell{{value: 100}, {value: 50}, {value: 50}}},
		{"zstd", []cell{{value: 100}, {value: 50}, {value: 98}}},
	}}
	oneTool := table{topic: "Time to optimize", columns: []string{gobolt}, rows: []row{{"lua", []cell{{value: 1}}}}}

	got := summarize([]table{samples, oneTool, race})
	const want = `|
| Run time of the output, defaults | 0.500 (0.500–1.000) | 0.250 (clang) | 1.000 (lua) | 1.000 (no clang) | 0.97; none above 1.00 |
| Run time of clang, defaults | 0.250 (0.250–1.000) | – | – | – | 0.98 |
| Share of gobolt's own cut in misses that timer samples keep | 0.600 | 1.000 (lua) | 0.040 (zstd) | 0.040 (no lua) | at least 0.80 |

`
	if !strings.HasSuffix(got, "--:"+want) {
		t.Errorf("got\n%s\nwant it to end in\n%s", got, want)
	}
}
