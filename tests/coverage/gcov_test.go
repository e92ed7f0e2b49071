package coverage

import (
	"encoding/json"
	"flag"
	"path/filepath"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

var level = flag.String("level", "", "for measuring: compare a plain build with this flag, such as -O2, with gcov at -O0")

// gcovReport is the part of gcov's JSON that is compared.
type gcovReport struct {
	Files []struct {
		File      string
		Functions []struct {
			Name  string
			Count uint64 `json:"execution_count"`
		}
		Lines []struct {
			Number int `json:"line_number"`
			Count  uint64
		}
	}
}

// One run of one build gives both reports.
func TestAgreesWithGcov(t *testing.T) {
	const gtest = "/usr/src/googletest/googletest"
	for _, c := range []struct{ compiler, library, workload, arguments string }{
		{"gcc", testdata(t, "stb_library.c"), testdata(t, "stb_workload.c"), ""},
		{"g++", gtest + "/src/gtest-all.cc", testdata(t, "gtest_workload.cc"), "--gtest_output=xml:tests.xml --gtest_shuffle --gtest_random_seed=1"},
	} {
		t.Run(c.compiler, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			runIn(t, dir, 0, c.compiler, "-O0", "-g", "--coverage", "-fPIC", "-I"+gtest, "-I"+gtest+"/include", "-c", c.library, "-o", "library.o")
			// Otherwise the workload's copies of inline functions would run in place of the library's.
			runIn(t, dir, 0, c.compiler, "--coverage", "-shared", "-Wl,-Bsymbolic-functions", "library.o", "-o", "library.so", "-lm")
			runIn(t, dir, 0, c.compiler, "-I"+gtest+"/include", c.workload, filepath.Join(dir, "library.so"), "-o", "workload")
			coverIn(t, dir, 0, "library.so", "--run", "./workload "+c.arguments, "-o", "ours.info")
			if *level != "" {
				runIn(t, dir, 0, c.compiler, *level, "-g", "-fPIC", "-I"+gtest, "-I"+gtest+"/include", "-shared", "-Wl,-Bsymbolic-functions", c.library, "-o", "library.so", "-lm")
				coverIn(t, dir, 0, "library.so", "--run", "./workload "+c.arguments, "-o", "ours.info")
			}
			var theirs gcovReport
			if err := json.Unmarshal([]byte(runIn(t, dir, 0, "gcov", "--json-format", "--stdout", "library.o").Stdout), &theirs); err != nil {
				t.Fatal(err)
			}
			compareWithGcov(t, readTracefile(t, filepath.Join(dir, "ours.info")), theirs, aliasesIn(t, filepath.Join(dir, "library.so")))
		})
	}
}

// aliasesIn gives each function all of its names, as a constructor has two.
func aliasesIn(t *testing.T, path string) map[string][]string {
	symbols, err := harness.ReadELF(t, path).Symbols()
	if err != nil {
		t.Fatal(err)
	}
	byAddress := map[uint64][]string{}
	for _, s := range symbols {
		byAddress[s.Value] = append(byAddress[s.Value], s.Name)
	}
	aliases := map[string][]string{}
	for _, s := range symbols {
		if s.Value != 0 {
			aliases[s.Name] = byAddress[s.Value]
		}
	}
	return aliases
}

func compareWithGcov(t *testing.T, ours map[string]traced, theirs gcovReport, aliases map[string][]string) {
	entries := map[string]uint64{}
	for _, file := range ours {
		for name, count := range file.functions {
			for _, alias := range aliases[name] {
				entries[alias] = count
			}
		}
	}
	var functions, equal, lines, ran, agreed int
	for _, file := range theirs.Files {
		for _, f := range file.Functions {
			if aliases[f.Name] == nil {
				continue // it exists only inlined
			}
			functions++
			if count, listed := entries[f.Name]; listed && count == f.Count {
				equal++
			} else {
				t.Logf("%s: entered %d times (listed: %v), but gcov has %d", f.Name, count, listed, f.Count)
			}
		}
		counts := map[int]uint64{}
		for _, line := range file.Lines {
			counts[line.Number] += line.Count
		}
		for number, want := range counts {
			got, listed := ours[filepath.Clean(file.File)].lines[number]
			if !listed {
				continue
			}
			lines++
			if want > 0 {
				ran++
			}
			if (got > 0) == (want > 0) {
				agreed++
			} else {
				t.Logf("%s:%d: ran %d times, but gcov has %d", file.File, number, got, want)
			}
		}
	}
	t.Logf("%d of %d functions are equal; %d of %d lines agree, of which %d ran", equal, functions, agreed, lines, ran)
	if functions < 200 || ran < 1000 || equal < functions || 100*agreed < 99*lines {
		t.Error("want hundreds of functions, all equal, and a thousand lines that ran, with 99% agreeing")
	}
}
