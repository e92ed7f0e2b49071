package verify

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// recklessEdits turn off the rewriter's defences against code that is more than code.
var recklessEdits = []struct{ file, old, new string }{
	{"internal/lift/safeguards.go", "l.keepPrefixData()", ""},
	{"internal/lift/safeguards.go", "l.pinReturnAddresses(stored)", ""},
	{"internal/lift/safeguards.go", "l.pinComparedLabels()", ""},
	{"internal/lift/safeguards.go", "l.restrictByUse(uses)", ""},
	{"internal/lift/safeguards.go", "l.freezeCopyableRanges(stored, marks)", "_ = marks"},
	{"internal/lift/scan.go", "s.noteHiddenRefs(r)", "_ = r"},
	{"internal/lift/switches.go", "maxMarkers = 1 << 10", "maxMarkers = 0"},
	{"emit/oldcode.go", "m.EntryThunks[frag.Start] = frag.Start.Unmoved()", ""},
}

// buildReckless builds gobolt with those edits laid over its source.
func buildReckless(t *testing.T) harness.Gobolt {
	dir := t.TempDir()
	overlay := map[string]string{}
	for _, edit := range recklessEdits {
		path, err := filepath.Abs(filepath.Join("../..", edit.file))
		if err != nil {
			t.Fatal(err)
		}
		edited := filepath.Join(dir, filepath.Base(path))
		from := path
		if overlay[path] != "" {
			from = edited
		}
		source := string(harness.ReadFile(t, from))
		if !strings.Contains(source, edit.old) {
			t.Fatalf("%s no longer has %q", edit.file, edit.old)
		}
		if err := os.WriteFile(edited, []byte(strings.Replace(source, edit.old, edit.new, 1)), 0o644); err != nil {
			t.Fatal(err)
		}
		overlay[path] = edited
	}
	encoded, err := json.Marshal(map[string]map[string]string{"Replace": overlay})
	if err != nil {
		t.Fatal(err)
	}
	list, command := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "gobolt")
	if err := os.WriteFile(list, encoded, 0o644); err != nil {
		t.Fatal(err)
	}
	harness.Must(t, "go", "build", "-overlay", list, "-o", command, "github.com/gobolt/gobolt/cmd/gobolt")
	return harness.Gobolt(command)
}

// Without its defences gobolt breaks each of these programs, and verify must say why.
func TestVerifyCatchesRecklessRewrites(t *testing.T) {
	t.Parallel()
	reckless := buildReckless(t)
	for _, c := range []struct {
		sample, variant, finding string
		linkFlags                []string
	}{
		{"prefix_data.c", "gcc -O2 bfd pie", "without the data that lay before it", nil},
		{"return_table.c", "gcc -O2 bfd nopie -DRELATIVE=0", "return address", nil},
		{"return_table.c", "gcc -O2 bfd pie -DRELATIVE=1", "return address", nil},
		{"copied_code.c", "gcc -O2 bfd nopie", "which the program may copy", nil},
		{"patched_entries.c", "gcc -O2 bfd nopie", "read or written", nil},
		{"table_markers.c", "gcc -O2 bfd nopie", "the jump table goes on", nil},
		{"hidden_references.c", "gcc -O2 bfd pie", "bytes that do not decode", []string{harness.KeepRelocations}},
		{"base_and_offset.c", "gcc -O2 bfd pie", "offset", []string{harness.KeepRelocations}},
	} {
		t.Run(c.sample+"/"+c.variant, func(t *testing.T) {
			t.Parallel()
			sample := harness.ReadSample(t, harness.SamplePath(c.sample))
			original := harness.Native().Build(t, sample, harness.Variants(t, c.variant)[0], c.linkFlags...)
			broken := original.Derive(t, func(in, out string) { reckless.Must(t, "optimize", in, "-o", out, "--shuffle", "1") })
			if broken.Command().Run(t).Exit == 0 {
				t.Error("the reckless rewrite works, so the sample shows nothing")
			}
			got := gobolt.Try(t, "verify", original.Main(), broken.Main())
			if got.Exit != 1 || !strings.Contains(got.Stdout+got.Stderr, c.finding) {
				t.Errorf("verify: %v\n%s\nwant a difference with %q", got, got.Stdout, c.finding)
			}
		})
	}
}
