package main

import (
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/gobolt/gobolt/tests/corpus"
)

// The compiler is shipped as -pgo builds it. prepare-go builds the plain one.
const (
	goCompiler      = "go-compile"
	plainGoCompiler = "go-compile-plain"
)

// More variants of the compilers.
const (
	fromPprof    = "gobolt from pprof"
	withPGO      = "-pgo"
	withPGOAndUs = "-pgo and gobolt"
)

// measureGo has no peer, as llvm-bolt's output of a Go program crashes.
func measureGo(all *bench) ([]table, error) {
	if !slices.Contains(all.tools, gobolt) {
		return nil, nil
	}
	if _, err := corpus.Output(all.corpus.Script("prepare-go", all.corpus.Dir)); err != nil {
		return nil, err
	}
	b := *all
	b.names, b.tools = []string{goCompiler, "hugo", "rclone", plainGoCompiler}, []string{gobolt}
	if err := b.optimizeAll(b.tools); err != nil {
		return nil, err
	}
	besidePGO, err := b.raceBesidePGO()
	if err != nil {
		return nil, err
	}
	b.names = b.names[:3]
	tables, err := b.tabulate(table{topic: "Go programs: instruction-cache misses", unit: "thousands", format: "%.1f", columns: b.variants()}, b.misses)
	if err != nil {
		return nil, err
	}
	speed := table{topic: "Go programs: run time", unit: b.raceUnit(), format: "%.3f", columns: b.tools}
	for _, name := range b.names {
		cells, err := b.race(name, 1, b.tools)
		if err != nil {
			return nil, err
		}
		speed.add(name, b.tools, cells)
	}
	cost, err := b.costByMegabyte()
	return append(tables, speed, besidePGO, cost), err
}

// raceBesidePGO compares all ways to make the compiler with the plain one.
func (b *bench) raceBesidePGO() (table, error) {
	t := table{topic: "Go's compiler beside -pgo", unit: b.raceUnit(), format: "%.3f", columns: []string{gobolt, fromPprof, withPGO, withPGOAndUs}, noRatios: true}
	for variant, source := range map[string]string{withPGO: b.binary(goCompiler, input), withPGOAndUs: b.binary(goCompiler, gobolt)} {
		os.Remove(b.binary(plainGoCompiler, variant))
		if err := os.Link(source, b.binary(plainGoCompiler, variant)); err != nil {
			return t, err
		}
	}
	if err := b.optimizeFromPprof(plainGoCompiler); err != nil {
		return t, err
	}
	cells, err := b.race(plainGoCompiler, 1, t.columns)
	if err == nil {
		t.add(plainGoCompiler, t.columns, cells)
	}
	return t, err
}

// optimizeFromPprof takes the compiler's own CPU profiles of several training runs, as each has few samples.
func (b *bench) optimizeFromPprof(name string) error {
	const runs = 10
	command := []string{b.path(gobolt), "optimize", b.binary(name, input), "-o", b.binary(name, fromPprof)}
	for i := range runs {
		dir := b.path("out", fmt.Sprint("pprof.", i))
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return err
		}
		training := b.corpus.Script("run-workload", name, "train", b.binary(name, input))
		training.Env = append(training.Env, "CPU_PROFILES="+dir)
		if _, err := corpus.Output(training); err != nil {
			return err
		}
		profiles, err := filepath.Glob(filepath.Join(dir, "*.pprof"))
		if err != nil {
			return err
		}
		for _, profile := range profiles {
			command = append(command, "--data", profile)
		}
	}
	return run(command...)
}

// costByMegabyte takes the time and the peak memory to optimize, beside those for clang.
func (b *bench) costByMegabyte() (table, error) {
	const reference = "clang"
	t := table{topic: "Go programs: cost of optimizing", unit: fmt.Sprintf("best of %d", b.runs), format: "%.1f", noRatios: true,
		columns: []string{"MB of code", "ms for each MB", "peak MiB for each MB", "size of the output, %"}}
	if err := b.corpus.Link(reference); err != nil {
		return t, err
	}
	with := *b
	with.names = append(slices.Clone(b.names), reference)
	timed, err := measureRewrite(&with)
	if err != nil {
		return t, err
	}
	for i, name := range with.names {
		megabytes, size, err := sizesOf(b.binary(name, input))
		if err != nil {
			return t, err
		}
		growth := absent
		if _, now, err := sizesOf(b.binary(name, gobolt)); name != reference && err == nil {
			growth = cell{value: 100 * now / size}
		}
		seconds, mebibytes := timed[0].rows[i].cells[0].value, timed[1].rows[i].cells[0].value
		t.rows = append(t.rows, row{name, []cell{{value: megabytes}, {value: 1000 * seconds / megabytes}, {value: mebibytes / megabytes}, growth}})
	}
	return t, nil
}

// sizesOf returns the megabytes of a file's text, and of all of it.
func sizesOf(path string) (text, all float64, err error) {
	f, err := elf.Open(path)
	if err != nil {
		return 0, 0, err
	}
	defer f.Close()
	info, err := os.Stat(path)
	if err != nil {
		return 0, 0, err
	}
	return float64(f.Section(".text").Size) / 1e6, float64(info.Size()) / 1e6, nil
}
