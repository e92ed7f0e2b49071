package golang

import (
	"bytes"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

func expectRefusal(t *testing.T, path, want string) {
	t.Helper()
	if outcome := gobolt.OverExisting(t, want, path, "--shuffle", "1"); outcome.Exit == 0 || !strings.Contains(outcome.Stderr, want) {
		t.Errorf("want a refusal with %q, got %v", want, outcome)
	}
}

func TestUnknownReleasesAreRefused(t *testing.T) {
	t.Parallel()
	data := harness.ReadFile(t, stripped.build(t, "assembly").Main())
	release := runtime.Version()[:len("go1.26")]
	for claimed, want := range map[string]string{
		"go1.99": "only Go 1.18 to",
		"go1.17": "only Go 1.18 to",
		"devel ": "only Go 1.18 to",
		"go1.19": "are not those of Go 1.19",
		"go1.22": "are not those of Go 1.22",
		"go1.27": "are not those of Go 1.27",
	} {
		if claimed != release {
			expectRefusal(t, harness.FileWith(t, bytes.ReplaceAll(data, []byte(release), []byte(claimed))), want)
		}
	}
	expectRefusal(t, harness.FileWith(t, bytes.ReplaceAll(data, []byte("-buildmode=exe"), []byte("-buildmode=new"))), `-buildmode="new"`)
}

func TestUnknownFIPSBoundsAreRefused(t *testing.T) {
	t.Parallel()
	const startOfCode = 56
	path := variant{}.build(t, "stress").Main()
	data := harness.ReadFile(t, path)
	data[sectionOf(t, path, ".go.fipsinfo").Offset+startOfCode] ^= 1
	expectRefusal(t, harness.FileWith(t, data), "FIPS module")
}

func TestPluginIsRefusedButItsHostIsNot(t *testing.T) {
	t.Parallel()
	v := variant{cgo: true}
	part := v.with("-buildmode=plugin").make(t, filepath.Join("testdata", "plugin"), "build", "./part")
	expectRefusal(t, part.Main(), `-buildmode="plugin"`)

	original := v.build(t, "plugin")
	shuffled := gobolt.Shuffled(t, original, 1)
	checkAllMoved(t, original, shuffled)
	if outcome := shuffled.Command(part.Main()).Run(t); outcome.Stdout != "1m30s\n" {
		t.Errorf("printed %q: %v", outcome.Stdout, outcome)
	}
}
