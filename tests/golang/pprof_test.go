package golang

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	proto "github.com/google/pprof/profile"

	"github.com/gobolt/gobolt/rewrite"
	"github.com/gobolt/gobolt/tests/internal/harness"
)

const (
	book     = "example.com/ledger/book."
	scramble = book + "(*Mill).Scramble"
)

// external has C code beside Go's, no fixed address, and local symbols for Go's functions.
var external = variant{cgo: true, flags: []string{"-buildmode=pie", "-ldflags=-w -linkmode=external"}}

// profiled runs the ledger, and returns its CPU profile.
func profiled(t *testing.T, p harness.Program) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "cpu.pprof")
	if outcome := p.Command(path).Run(t); outcome.Exit != 0 {
		t.Fatal(outcome)
	}
	return path
}

// optimizedBy optimizes the ledger, and checks that it runs and that the profile put its hot functions together.
func optimizedBy(t *testing.T, original harness.Program, data string, flags ...string) (harness.Program, rewrite.ProfileResult) {
	t.Helper()
	var result rewrite.Result
	optimized := original.Derive(t, func(in, out string) { result = gobolt.Optimize(t, in, out, append(flags, "--data", data)...) })
	optimized.Expect(t, original.Output(t), "optimized")
	if result.Profile.Matched < 0.95 {
		t.Errorf("%.2f of the profile matched", result.Profile.Matched)
	}
	if samples := harness.SamplesOfEach(gobolt.Converted(t, original.Main(), data, flags...)); samples[scramble]+samples[book+"stir"] < 10 {
		t.Errorf("the samples lie in %v", samples)
	}
	// Only the stacks show this caller, and that it calls Scramble.
	at := addressesIn(t, optimized.Main())
	caller, callee, idle := at[book+"Balance"], at[scramble], at[book+"unused"]
	if distance := max(caller, callee) - min(caller, callee); distance > 4096 || max(caller, callee) >= idle {
		t.Errorf("Balance is at %#x, Scramble at %#x and unused at %#x", caller, callee, idle)
	}
	return optimized, *result.Profile
}

// C code stays below the new text, so pprof meets several mappings of the file.
func TestPprofDisassemblesTheOutput(t *testing.T) {
	t.Parallel()
	original := variant{cgo: true}.with("-ldflags=-linkmode=external").build(t, "ledger")
	optimized, _ := optimizedBy(t, original, profiled(t, original))
	listing := harness.Must(t, "go", "tool", "pprof", "-disasm", "Scramble", profiled(t, optimized)).Stdout
	if !regexp.MustCompile(`(?m)^ +\S+s +\S+s +[0-9a-f]+: [A-Z]+ `).MatchString(listing) {
		t.Errorf("no instruction has samples:\n%s", listing)
	}
}

func TestPprofProfilesOfEachBuild(t *testing.T) {
	t.Parallel()
	variants := []variant{external}
	for _, root := range roots(t)[1:] {
		variants = append(variants, variant{root: root})
	}
	forVariants(t, "ledger", variants, func(t *testing.T, original harness.Program) {
		optimized, fit := optimizedBy(t, original, profiled(t, original))
		if fit.Stale != nil {
			t.Errorf("the program's own profile is taken for stale: %+v", fit.Stale)
		}

		again := profiled(t, optimized)
		if _, fit := optimizedBy(t, original, again); fit.Stale != nil {
			t.Errorf("the output's profile was not mapped back: %+v", fit.Stale)
		}
		moved := filepath.Join(t.TempDir(), "moved")
		if err := os.Rename(optimized.Main(), moved); err != nil {
			t.Fatal(err)
		}
		named, byLine := gobolt.Converted(t, original.Main(), again, "--sampled-file", moved), gobolt.Converted(t, original.Main(), again)
		if !strings.Contains(named, "boltedcollection") || harness.SamplesOfEach(named)[scramble] != harness.SamplesOfEach(byLine)[scramble] {
			t.Errorf("the map gives\n%s\nand the lines\n%s", named, byLine)
		}
	})
}

// editedLedger returns the folder of a copy of the ledger, with texts replaced in all of its files.
func editedLedger(t *testing.T, oldNew ...string) string {
	t.Helper()
	dir := copySample(t, "ledger")
	for _, name := range []string{"go.mod", "main.go", "book/hot.go", "book/audit.go"} {
		path := filepath.Join(dir, name)
		harness.WriteFile(t, path, []byte(strings.NewReplacer(oldNew...).Replace(string(harness.ReadFile(t, path)))))
	}
	return dir
}

func TestPprofProfiles(t *testing.T) {
	t.Parallel()
	original := stripped.build(t, "ledger")
	data := profiled(t, original)
	own := harness.SamplesOfEach(gobolt.Converted(t, original.Main(), data))[scramble]
	changed := func(t *testing.T, change func(*proto.Profile)) string {
		parsed, err := proto.ParseData(harness.ReadFile(t, data))
		if err != nil {
			t.Fatal(err)
		}
		change(parsed)
		var plain bytes.Buffer
		if err := parsed.WriteUncompressed(&plain); err != nil {
			t.Fatal(err)
		}
		return harness.FileWith(t, plain.Bytes())
	}

	t.Run("a later build", func(t *testing.T) {
		// All lines move, and stir is no longer inlined.
		later := stripped.make(t, editedLedger(t, "type scrambler", "\n\n\ntype scrambler", "func stir", "//go:noinline\nfunc stir"), "build", ".")
		if _, fit := optimizedBy(t, later, data); fit.Stale == nil || fit.Stale.Inferred < 0.5 {
			t.Errorf("the shares are %+v", fit.Stale)
		}
		samples := harness.SamplesOfEach(gobolt.Converted(t, later.Main(), data))
		if samples[book+"stir"] == 0 || samples[book+"stir"]+samples[scramble] != own {
			t.Errorf("the %d samples of Scramble went to %v", own, samples)
		}
	})
	t.Run("no addresses", func(t *testing.T) {
		optimizedBy(t, original, changed(t, func(p *proto.Profile) {
			p.Mapping = nil
			for _, l := range p.Location {
				l.Address, l.Mapping = 0, nil
			}
		}))
	})
	t.Run("merged and shown", func(t *testing.T) {
		merged := filepath.Join(t.TempDir(), "merged.pprof")
		gobolt.Must(t, "profile", "merge", data, data, "-o", merged)
		if got := harness.SamplesOfEach(gobolt.Converted(t, original.Main(), merged))[scramble]; got != 2*own {
			t.Errorf("%d samples twice make %d", own, got)
		}
		var summary rewrite.ProfileSummary
		decodeJSON(t, &summary, "profile", "show", "--json", data)
		if want := (rewrite.FunctionCount{Name: scramble, Count: uint64(own)}); summary.Functions[0] != want {
			t.Errorf("the hottest is %+v, want %+v", summary.Functions[0], want)
		}
	})
	t.Run("refused", func(t *testing.T) {
		whole := harness.ReadFile(t, data)
		for want, file := range map[string]string{
			"not of CPU time": data + ".heap",
			"cut short":       harness.FileWith(t, whole[:len(whole)/2]),
			"has no samples":  changed(t, func(p *proto.Profile) { p.Sample = nil }),
			"of another program": changed(t, func(p *proto.Profile) {
				for _, f := range p.Function {
					f.SystemName = strings.Replace(f.SystemName, "ledger", "diary", 1)
					f.SystemName = strings.Replace(f.SystemName, "main.profile", "main.write", 1)
				}
			}),
		} {
			if outcome := gobolt.OverExisting(t, want, original.Main(), "--data", file); !strings.Contains(outcome.Stderr, want) {
				t.Errorf("want %q, got %v", want, outcome)
			}
		}
	})
}
