package main

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gobolt/gobolt/tests/corpus"
)

// The two recordings of a workload. The dense one has ten times the samples.
const (
	densePeriod  = 20 * time.Microsecond
	sparsePeriod = 10 * densePeriod
)

func (b *bench) recording(name string, period time.Duration) string {
	return b.path("profiles", fmt.Sprintf("%s.%d.data", name, period.Microseconds()))
}

func (b *bench) convertCommand(name, tool string, period time.Duration, out string) []string {
	if tool == peer {
		return []string{corpus.Perf2bolt, b.binary(name, input), "--ba", "-p", b.recording(name, period), "-o", out}
	}
	return []string{b.path(gobolt), "profile", "convert", b.binary(name, input), b.recording(name, period), "-o", out, "--format", "fdata"}
}

// measurePerfData turns timer samples into fdata beside perf2bolt, and compares the counts.
func measurePerfData(b *bench) ([]table, error) {
	if !slices.Contains(b.tools, gobolt) {
		return nil, nil
	}
	agreement := table{topic: "Samples converted", unit: "llvm-bolt's by perf2bolt", format: "%.0f", columns: b.tools}
	growth := table{topic: "Peak memory to convert, by the number of samples", unit: "MiB resident", format: "%.1f", columns: []string{"a tenth", "all"}}
	for _, name := range b.names {
		var peaks []cell
		for _, period := range []time.Duration{sparsePeriod, densePeriod} {
			err := makeOnce(b.recording(name, period), func(path string) error { return b.corpus.Record(name, 3, period, path) })
			if err != nil {
				return nil, err
			}
			var peak cell
			for range b.runs {
				_, mebibytes, err := b.timeCommand(b.convertCommand(name, gobolt, period, b.path("out", "converted")))
				if err != nil {
					return nil, err
				}
				peak.value = max(peak.value, mebibytes)
			}
			peaks = append(peaks, peak)
		}
		growth.rows = append(growth.rows, row{name, peaks})
		totals, err := b.compareSamples(name)
		if err != nil {
			return nil, err
		}
		agreement.add(name, b.instrumenters(name), totals)
	}
	costs, err := b.timeTools("convert perf.data", b.instrumenters, func(name, tool, out string) []string {
		return b.convertCommand(name, tool, densePeriod, out)
	})
	return slices.Concat([]table{agreement}, costs, []table{growth}), err
}

// compareSamples returns each tool's total, and fails if they differ at any instruction. perf2bolt
// takes more than 8 GiB for the program that llvm-bolt cannot instrument either.
func (b *bench) compareSamples(name string) (totals []cell, err error) {
	starts, err := symbolStarts(b.binary(name, input))
	if err != nil {
		return nil, err
	}
	var all []map[samplePlace]int64
	for _, tool := range b.instrumenters(name) {
		out := b.path("out", name+"."+tool+".samples")
		if err := run(b.convertCommand(name, tool, densePeriod, out)...); err != nil {
			return nil, err
		}
		fdata, err := os.ReadFile(out)
		if err != nil {
			return nil, err
		}
		counts, total := samplesByPlace(string(fdata), starts)
		all, totals = append(all, counts), append(totals, cell{value: float64(total)})
	}
	if len(all[0]) == 0 || !maps.Equal(all[0], all[len(all)-1]) {
		return nil, fmt.Errorf("the counts are missing or differ in %s", b.path("out", name+".*.samples"))
	}
	return totals, nil
}

// A samplePlace is an address, or an offset in a PLT entry. The tools may pick different names for one address.
type samplePlace struct {
	stub string
	at   uint64
}

func samplesByPlace(fdata string, starts map[string]uint64) (counts map[samplePlace]int64, total int64) {
	counts = map[samplePlace]int64{}
	for line := range strings.Lines(fdata) {
		var name string
		var place samplePlace
		var count int64
		if _, err := fmt.Sscanf(line, "1 %s %x %d", &name, &place.at, &count); err != nil {
			continue
		}
		// perf2bolt makes up a name for the head of the PLT, which is no function and has no place in a layout.
		if strings.HasPrefix(name, "__BOLT_PSEUDO_") {
			continue
		}
		start, isSymbol := starts[name]
		if !isSymbol {
			if _, err := fmt.Sscanf(name, "sub_%x", &start); err != nil {
				place.stub = name
			}
		}
		place.at += start
		counts[place] += count
		total += count
	}
	return counts, total
}

// symbolStarts returns the addresses of the names that fdata uses: the Nth local symbol of a name is name/N.
func symbolStarts(binary string) (map[string]uint64, error) {
	file, err := elf.Open(binary)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	symbols, err := file.Symbols()
	if errors.Is(err, elf.ErrNoSymbols) {
		symbols, err = file.DynamicSymbols()
	}
	slices.SortStableFunc(symbols, func(a, b elf.Symbol) int { return cmp.Compare(a.Value, b.Value) })
	starts, locals := map[string]uint64{}, map[string]int{}
	for _, s := range symbols {
		if elf.ST_BIND(s.Info) == elf.STB_LOCAL {
			locals[s.Name]++
			s.Name = fmt.Sprintf("%s/%d", s.Name, locals[s.Name])
		}
		starts[s.Name] = s.Value
	}
	return starts, err
}
