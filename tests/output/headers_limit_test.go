package output

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// withSegments builds a program with that many variables far apart, so that each has a segment of its own.
func withSegments(t *testing.T, count int) (path string, headers int) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "program")
	source := []byte("int main(void) { return 0; }\n")
	args := []string{"gcc", "-no-pie", "-Wl,--emit-relocs", "-o", path, path + ".c"}
	for i := range count {
		source = fmt.Appendf(source, "__attribute__((section(\".far%d\"))) int far%[1]d = 1;\n", i)
		args = append(args, fmt.Sprintf("-Wl,--section-start=.far%d=%#x", i, (16+i)<<20))
	}
	harness.WriteFile(t, path+".c", source)
	harness.Must(t, args...)
	return path, len(harness.ReadHeaders(t, path).Progs)
}

func TestProgramHeadersMustFitInAPage(t *testing.T) {
	t.Parallel()
	const most, some = 73, 40
	roomy, headers := withSegments(t, some)
	if result := gobolt.Shuffle(t, roomy, roomy+".out", 1); result.Functions.Moved == 0 {
		t.Errorf("nothing moved in a file with %d program headers", headers)
	}
	harness.Must(t, roomy+".out")

	full, headers := withSegments(t, some+most-headers)
	if headers != most {
		t.Fatalf("the sample has %d program headers, and not %d", headers, most)
	}
	harness.Must(t, full)
	want := fmt.Sprint("run no file with more than ", most)
	if outcome := gobolt.OverExisting(t, "a full table", full, "--shuffle", "1"); outcome.Exit == 0 || !strings.Contains(outcome.Stderr, want) {
		t.Errorf("want a refusal with %q, got %v", want, outcome)
	}
}
