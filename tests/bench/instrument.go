package main

import (
	"fmt"
	"os"

	"github.com/gobolt/gobolt/tests/corpus"
)

// probeScale keeps a race of instrumented programs short, yet long beside the
// time that they take to open or write their profiles.
const probeScale = 0.25

// instrumentCommand returns the command line that instruments a program as out.
func (b *bench) instrumentCommand(name, tool, out string) []string {
	if tool == peer {
		return []string{corpus.LLVMBolt, b.binary(name, input), "-o", out, "-instrument", "-instrumentation-file=" + out + ".profile"}
	}
	return []string{b.path(gobolt), "instrument", b.binary(name, input), "-o", out}
}

// measureInstrument takes each tool's wall time and peak memory to instrument.
func measureInstrument(b *bench) ([]table, error) {
	return b.timeTools("instrument", b.instrumenters, b.instrumentCommand)
}

// measureProbes takes the CPU time that each tool's instrumentation adds.
func measureProbes(b *bench) ([]table, error) {
	unit := fmt.Sprintf("multiples of the input's; median and range of %d rounds", b.rounds)
	t := table{topic: "Run time that probes add", unit: unit, format: "%.2f", columns: b.tools}
	for _, name := range b.names {
		var variants []string
		for _, tool := range b.instrumenters(name) {
			variant := tool + "-instrumented"
			out := b.binary(name, variant)
			if err := os.RemoveAll(out + ".profile"); err != nil { // it may be another build's
				return nil, err
			}
			if err := run(b.instrumentCommand(name, tool, out)...); err != nil {
				return nil, err
			}
			variants = append(variants, variant)
		}
		if len(variants) == 0 {
			continue
		}
		shares, err := b.race(name, probeScale, variants)
		if err != nil {
			return nil, err
		}
		var added []cell
		for _, share := range shares {
			var rounds []float64
			for _, round := range share.rounds {
				rounds = append(rounds, round-1)
			}
			added = append(added, medianOf(rounds))
		}
		t.add(name, b.instrumenters(name), added)
	}
	return []table{t}, nil
}
