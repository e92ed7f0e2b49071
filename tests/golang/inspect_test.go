package golang

import (
	"debug/buildinfo"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/profile/perf/perftest"
	"github.com/gobolt/gobolt/rewrite"
	"github.com/gobolt/gobolt/tests/internal/harness"
)

// The oldest release gives all instances of a generic function one name.
func TestNamesAndLines(t *testing.T) {
	t.Parallel()
	forVariants(t, "ledger", []variant{{root: debianRoot, flags: stripped.flags}, external}, func(t *testing.T, original harness.Program) {
		t.Run("inspect", func(t *testing.T) { checkOverview(t, original) })
		t.Run("text formats", func(t *testing.T) { checkTextFormats(t, original) })
		t.Run("address", func(t *testing.T) { checkAddresses(t, original) })
		t.Run("lists", func(t *testing.T) { checkFunctionLists(t, original) })
	})
}

func checkOverview(t *testing.T, p harness.Program) {
	var overview struct {
		Go struct {
			Version   string
			Mode      string `json:"build_mode"`
			Functions int
		}
		Advice []string
	}
	decodeJSON(t, &overview, "inspect", p.Main(), "--json")
	info, err := buildinfo.ReadFile(p.Main())
	if err != nil {
		t.Fatal(err)
	}
	listed := len(symbolTable(t, p.Main()).Funcs)
	if got := overview.Go; got.Version != info.GoVersion || got.Functions > listed || got.Functions < listed*9/10 {
		t.Errorf("got %+v, want %s and %d functions", got, info.GoVersion, listed)
	}
	if advice := strings.Join(overview.Advice, "\n"); strings.Contains(advice, "relocs") || strings.Contains(advice, "stripped") {
		t.Errorf("the advice is that for C: %s", advice)
	}
	if text := gobolt.Must(t, "inspect", p.Main(), "--disassemble", book+"Audit").Stdout; !strings.Contains(text, book+"depth") && !strings.Contains(text, book+"link") {
		t.Errorf("the calls have no names:\n%.2000s", text)
	}
}

// checkTextFormats takes a sample of perf's in every function through each format, and wants all to end where they began.
func checkTextFormats(t *testing.T, p harness.Program) {
	recording := perftest.New(false)
	harness.MapCode(t, recording, p.Main(), 0)
	for i, f := range symbolTable(t, p.Main()).Funcs {
		if !strings.HasPrefix(f.Name, "go:") && !strings.HasPrefix(f.Name, "go.") {
			harness.SampleAt(recording, f.Entry, 1+i%3)
		}
	}
	data := harness.WriteRecording(t, recording)
	want := gobolt.Converted(t, p.Main(), data)
	if !strings.Contains(want, scramble) || !strings.Contains(want, `struct\ {`) {
		t.Errorf("names are missing from:\n%.2000s", want)
	}
	for _, name := range []string{"p.fdata", "p.yaml", "p.profile"} {
		path := filepath.Join(t.TempDir(), name)
		gobolt.Must(t, "profile", "convert", p.Main(), data, "-o", path)
		// gobolt's format goes by address, so a name that led elsewhere shows.
		located := filepath.Join(t.TempDir(), "located.profile")
		if outcome := gobolt.Must(t, "profile", "convert", p.Main(), path, "-o", located); strings.Contains(outcome.Stderr, "warning") {
			t.Errorf("%s: %v", name, outcome)
		}
		got := gobolt.Converted(t, p.Main(), located)
		if !maps.Equal(samplesByName(got), samplesByName(want)) {
			t.Errorf("%s: %s", name, harness.FirstDifference(got, want))
		}
		if name != "p.fdata" {
			continue
		}
		if matched := gobolt.Optimize(t, p.Main(), filepath.Join(t.TempDir(), "out"), "--data", path).Profile.Matched; matched != 1 {
			t.Errorf("%v of the fdata matched", matched)
		}
	}
	if got, listed := len(samplesByName(want)), len(symbolTable(t, p.Main()).Funcs); got < listed-5 {
		t.Errorf("%d functions have only %d names", listed, got)
	}
}

// samplesByName reads fdata that has one record for each function, whose name may hold spaces.
func samplesByName(fdata string) map[string]string {
	counts := map[string]string{}
	for _, record := range regexp.MustCompile(`(?m)^1 (.*) \w+ (\d+)$`).FindAllStringSubmatch(fdata, -1) {
		counts[record[1]] = record[2]
	}
	return counts
}

// checkAddresses asks for each byte of a function, and lets debug/gosym judge the lines.
func checkAddresses(t *testing.T, original harness.Program) {
	shuffled := gobolt.Shuffled(t, original, 1).Main()
	table := symbolTable(t, original.Main())
	args := []string{"address", shuffled, "--json"}
	f := table.LookupFunc(scramble)
	for offset := range (f.End - f.Entry) / 2 {
		args = append(args, fmt.Sprintf("%s+%#x", scramble, offset))
	}
	stirred, stirring := lineWith(t, "testdata/ledger/book/hot.go", "stirred"), lineWith(t, "testdata/ledger/book/hot.go", "stirring")
	for _, flags := range [][]string{nil, {"--original", original.Main()}} {
		var mapping rewrite.AddressMapping
		decodeJSON(t, &mapping, slices.Concat(args, flags)...)
		sawInlined := false
		for _, a := range mapping.Addresses {
			if a.Kind != "moved" || a.Function != scramble {
				continue
			}
			pc, _ := strconv.ParseUint(a.Original, 0, 64)
			if file, line, _ := table.PCToLine(pc); len(a.Frames) == 0 || a.Frames[0].File != file || a.Frames[0].Line != line {
				t.Fatalf("%+v is at %s:%d", a, file, line)
			}
			file := a.Frames[0].File
			sawInlined = sawInlined || slices.Equal(a.Frames, []rewrite.SourceFrame{{Function: book + "stir", File: file, Line: stirred}, {Function: scramble, File: file, Line: stirring}})
		}
		if !sawInlined || len(mapping.Warnings) > 0 {
			t.Errorf("with %q, no inlined frame is among %+v", flags, mapping)
		}
	}
}

// checkFunctionLists gives names as they are, though they would be no regular expressions.
func checkFunctionLists(t *testing.T, original harness.Program) {
	before := addressesIn(t, original.Main())
	skipped := []string{scramble}
	for name := range before {
		if strings.HasPrefix(name, book+"pair[") && !strings.Contains(name, "[int") {
			skipped = append(skipped, name)
		}
	}
	var result rewrite.Result
	shuffled := original.Derive(t, func(in, out string) {
		result = gobolt.Shuffle(t, in, out, 1, "--skip-funcs", strings.Join(skipped, ","))
	})
	shuffled.Expect(t, original.Output(t), "shuffled")
	after := addressesIn(t, shuffled.Main())
	for _, name := range skipped {
		if after[name] != before[name] {
			t.Errorf("%s moved", name)
		}
	}
	if len(skipped) < 2 || after[book+"Balance"] == before[book+"Balance"] || len(result.Warnings) > 0 {
		t.Errorf("skipping %q left Balance in place, or warned: %q", skipped, result.Warnings)
	}
}

func TestBisectNamesAMethod(t *testing.T) {
	t.Parallel()
	p := stripped.build(t, "ledger")
	// The test objects if one function is no longer at its place.
	test := fmt.Sprintf(`{} >/dev/null && '%s' inspect {} --functions | grep -q '^%#x .*Scramble$'`, gobolt, addressesIn(t, p.Main())[scramble])
	want := "--skip-funcs '" + regexp.QuoteMeta(scramble) + "'\n"
	if outcome := gobolt.Must(t, "bisect", p.Main(), "--shuffle", "1", "--funcs", `example\.com/.*`, "--test", test); outcome.Stdout != want {
		t.Errorf("got %q, want %q\n%s", outcome.Stdout, want, outcome.Stderr)
	}
}
