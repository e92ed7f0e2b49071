// Package exporting shows and compares profiles, and lets other tools judge the formats that gobolt writes for them.
package exporting

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

var gobolt harness.Gobolt

func TestMain(m *testing.M) { harness.Main(m, &gobolt) }

// compile builds a program from testdata.
func compile(t *testing.T, compiler string, args ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "app")
	harness.Must(t, append([]string{compiler, "-O2", "-o", path}, args...)...)
	return path
}

// count runs an instrumented copy of a program, and returns its profile.
func count(t *testing.T, program string, args ...string) string {
	t.Helper()
	counting := filepath.Join(t.TempDir(), "app.inst")
	gobolt.Must(t, "instrument", program, "-o", counting)
	harness.Must(t, append([]string{counting}, args...)...)
	return harness.ProfileOf(counting)
}

func decode[Result any](t *testing.T, args ...string) (result Result) {
	t.Helper()
	if err := json.Unmarshal([]byte(gobolt.Must(t, append(args, "--json")...).Stdout), &result); err != nil {
		t.Fatal(err)
	}
	return result
}

func expectMatch(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(text) {
			t.Errorf("nothing matches %q in:\n%s", pattern, text)
		}
	}
}
