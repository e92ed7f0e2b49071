package profiles

import (
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/profile/perf/perftest"
	"github.com/gobolt/gobolt/rewrite"
	"github.com/gobolt/gobolt/tests/internal/harness"
)

func TestTimeInOtherFilesIsNamed(t *testing.T) {
	t.Parallel()
	const library, generated = 0x7f0000001000, 0x7f0000800000
	dir := t.TempDir()
	app, out := harness.LinkC(t, filepath.Join(dir, "app"), "bfd", "-no-pie", "../startup/testdata/hugify/main.c", "../startup/testdata/hugify/part.c"), filepath.Join(dir, "out")
	record := func(own int) string {
		r := perftest.New(false)
		harness.MapCode(t, r, app, 0)
		r.Map(harness.SampledPID, perftest.Mapping{Start: library, Size: 4096, Path: "/gone/libheavy\x1b.so"})
		harness.SampleAt(r, harness.ReadELF(t, app).Symbol(t, "main").Value, own)
		harness.SampleAt(r, library, 15)
		harness.SampleAt(r, generated, 4)
		return harness.WriteRecording(t, r)
	}
	data := record(1)
	want := &rewrite.Samples{Total: 20, InInput: 0.05, Elsewhere: []rewrite.FileShare{{File: "/gone/libheavy\x1b.so", Share: 0.75}, {File: "[unknown]", Share: 0.2}}}
	if got := gobolt.Optimize(t, app, out, "--data", data).Profile.Samples; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	const told = `only 5.0% in the input; 75.0% in /gone/libheavy\x1b.so, 20.0% in [unknown]`
	mostlyOwn := record(20)
	for _, command := range [][]string{{"optimize", app, "-o", out, "--data"}, {"profile", "convert", app, "-o", "-"}, {app, "-aggregate-only", "-o", out + ".fdata", "-p"}} {
		if said := gobolt.Must(t, append(command, data)...).Stderr; !strings.Contains(said, told) {
			t.Errorf("%v says\n%s", command, said)
		}
		if said := gobolt.Must(t, append(command, mostlyOwn)...).Stderr; strings.Contains(said, "libheavy") {
			t.Errorf("with most samples in the input, %v says\n%s", command, said)
		}
	}
	shown := strings.Join(strings.Fields(gobolt.Must(t, "profile", "show", data).Stdout), " ")
	if want := `share samples file 75.0% 15 /gone/libheavy\x1b.so 20.0% 4 [unknown] 5.0% 1 ` + app; shown != want {
		t.Errorf("profile show says %q, want %q", shown, want)
	}
}
