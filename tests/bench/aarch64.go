package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gobolt/gobolt/rewrite"
	"github.com/gobolt/gobolt/tests/corpus"
)

const emulator = "qemu-aarch64 -L /usr/aarch64-linux-gnu"

// measureAArch64 optimizes lua and sqlite for that machine with both tools, from one profile, and traces the outputs in an emulator.
func measureAArch64(b *bench) ([]table, error) {
	cross := *b
	cross.corpus.Dir = b.path("aarch64")
	cross.outPrefix = "aarch64-"
	cross.names = slices.DeleteFunc([]string{"lua", "sqlite"}, func(name string) bool { return !slices.Contains(b.names, name) })
	free := table{topic: "AArch64: code bytes that are free", format: "%.2f%%", columns: []string{gobolt}}
	taken := table{topic: "AArch64: taken branches", unit: "thousands", format: "%.1f", columns: b.variants()}
	hot := table{topic: "AArch64: hot bytes", unit: "KiB in the cache lines that ran", format: "%.1f", columns: b.variants()}
	command := func(name, tool, out string) []string {
		return cross.optimizeCommand(name, tool, cross.profile(name), out)
	}
	for _, name := range cross.names {
		if err := cross.prepareAArch64(name); err != nil {
			return nil, err
		}
		takenRow, hotRow, want := row{program: name}, row{program: name}, []byte(nil)
		for _, variant := range b.variants() {
			if variant != input {
				out := cross.binary(name, variant)
				optimize := command(name, variant, out)
				if variant == gobolt {
					optimize = append(optimize, "--stats", out+".json")
				}
				if err := run(optimize...); err != nil {
					return nil, err
				}
			}
			seen, got, err := cross.traceAArch64(name, variant)
			if err != nil {
				return nil, err
			} else if variant == input {
				want = got
			} else if !bytes.Equal(got, want) {
				return nil, fmt.Errorf("%s prints other results than its input", cross.binary(name, variant))
			}
			takenRow.cells = append(takenRow.cells, cell{value: float64(seen.taken) / 1000})
			hotRow.cells = append(hotRow.cells, cell{value: float64(len(seen.lines)) * 64 / 1024})
		}
		percent, err := corpus.FreePercent(cross.binary(name, gobolt) + ".json")
		if err != nil {
			return nil, err
		}
		free.rows = append(free.rows, row{name, []cell{{value: percent}}})
		taken.rows, hot.rows = append(taken.rows, takenRow), append(hot.rows, hotRow)
	}
	times, err := cross.timeTools("optimize for AArch64", b.optimizers, command)
	if err != nil {
		return nil, err
	}
	return []table{free, taken, hot, times[0]}, nil
}

// stats returns what gobolt said of a variant that it made.
func (b *bench) stats(name, variant string) (result rewrite.Result, err error) {
	text, err := os.ReadFile(b.binary(name, variant) + ".json")
	if err != nil {
		return result, err
	}
	return result, json.Unmarshal(text, &result)
}

// prepareAArch64 links a program from Debian's archive, and counts its training.
func (b *bench) prepareAArch64(name string) error {
	root, archive := filepath.Join(b.corpus.Dir, "root"), map[string]string{"lua": "liblua5.4", "sqlite": "libsqlite3"}[name]
	if err := run(filepath.Join(b.corpus.Scripts, "../fetch-arm64"), root, archive+"-dev"); err != nil {
		return err
	}
	err := run("aarch64-linux-gnu-gcc", "-O2", "-fno-pie", "-no-pie", "-Wl,--emit-relocs", "-I"+root+"/usr/include", "-I"+root+"/usr/include/lua5.4",
		"-I"+root+"/usr/include/aarch64-linux-gnu", filepath.Join(b.corpus.Scripts, "drivers", name+".c"),
		root+"/usr/lib/aarch64-linux-gnu/"+archive+".a", "-lm", "-o", b.binary(name, input))
	if err != nil {
		return err
	}
	counted := b.binary(name, "profile")
	if err := b.countInto(name, counted, corpus.Workload{Input: "train", Scale: 0.05, Runner: strings.Fields(emulator)}); err != nil {
		return err
	}
	return run(b.path(gobolt), "profile", "merge", counted, "-o", b.profile(name))
}

// footprint is what a run did in the program's own code.
type footprint struct {
	taken int
	lines map[uint64]bool
}

// traceAArch64 runs a small eval workload with the emulator's log of each block that it translates and enters.
func (b *bench) traceAArch64(name, variant string) (footprint, []byte, error) {
	const belowLibraries = "0+0x10000000"
	seen := footprint{lines: map[uint64]bool{}}
	cmd := b.corpus.Script("run-workload", name, "eval", b.binary(name, variant))
	cmd.Env = append(cmd.Env, "SCALE=0.003", "RUNNER="+emulator+" -d in_asm,exec,nochain -dfilter "+belowLibraries)
	printed, err := readErrors(cmd, func(log *bufio.Scanner) {
		ends := map[uint64]uint64{} // of the blocks
		var start, next uint64
		for log.Scan() {
			switch line := log.Text(); {
			case strings.HasPrefix(line, "IN:"):
				start = 0
			case strings.HasPrefix(line, "0x"):
				at, _ := strconv.ParseUint(line[2:strings.IndexByte(line, ':')], 16, 64)
				if start == 0 {
					start = at
				}
				ends[start], seen.lines[at/64] = at+4, true
			case strings.HasPrefix(line, "Trace"):
				_, fields, _ := strings.Cut(line, "/")
				at, _ := strconv.ParseUint(fields[:strings.IndexByte(fields, '/')], 16, 64)
				if at != next {
					seen.taken++
				}
				next = ends[at]
			}
		}
	})
	return seen, printed, err
}

// readErrors runs a command, gives its standard error to read, and returns its output.
func readErrors(cmd *exec.Cmd, read func(*bufio.Scanner)) ([]byte, error) {
	var out bytes.Buffer
	cmd.Stdout = &out
	log, err := cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	read(bufio.NewScanner(log))
	err = cmd.Wait()
	return out.Bytes(), err
}
