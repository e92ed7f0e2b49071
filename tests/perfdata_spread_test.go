package tests

import (
	"debug/elf"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/profile/perf/perftest"
	"github.com/gobolt/gobolt/rewrite"
	"github.com/gobolt/gobolt/tests/internal/harness"
)

const sampledPID = 7

// mapCode records that the first segment of code is mapped, as the kernel would.
func mapCode(t *testing.T, r *perftest.Recording, path string, base uint64) {
	file := harness.ReadELF(t, path)
	code := file.Progs[slices.IndexFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 })]
	lead := code.Vaddr % 4096
	r.Map(sampledPID, perftest.Mapping{Start: base + code.Vaddr - lead, Size: lead + code.Filesz, Offset: code.Off - lead, Path: path})
}

func sampleAt(r *perftest.Recording, address uint64, count int) {
	for range count {
		r.Sample(sampledPID, address)
	}
}

func writeRecording(t *testing.T, r *perftest.Recording) string {
	path := filepath.Join(t.TempDir(), "perf.data")
	harness.WriteFile(t, path, r.File())
	return path
}

func TestTimeInOtherFilesIsNamed(t *testing.T) {
	t.Parallel()
	const library, generated = 0x7f0000001000, 0x7f0000800000
	dir := t.TempDir()
	app, out := linkC(t, filepath.Join(dir, "app"), "bfd", "-no-pie", "testdata/hugify/main.c", "testdata/hugify/part.c"), filepath.Join(dir, "out")
	record := func(own int) string {
		r := perftest.New(false)
		mapCode(t, r, app, 0)
		r.Map(sampledPID, perftest.Mapping{Start: library, Size: 4096, Path: "/gone/libheavy\x1b.so"})
		sampleAt(r, harness.ReadELF(t, app).Symbol(t, "main").Value, own)
		sampleAt(r, library, 15)
		sampleAt(r, generated, 4)
		return writeRecording(t, r)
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

// A recording that attaches to a running process finds anonymous memory in place of the hot code.
func TestSamplesOnHugePagesOfARunningProcess(t *testing.T) {
	t.Parallel()
	for _, linker := range []string{"bfd", "lld"} {
		const base = 0x555555400000
		h := buildHugified(t, linker, "-pie -fPIE")
		main := base + harness.ReadELF(t, h.file).Symbol(t, "main").Value
		r := perftest.New(false)
		mapCode(t, r, h.file, base)
		hot := main &^ (hugePage - 1)
		for _, start := range []uint64{hot, hot + 4*hugePage} { // the second is generated code
			r.Map(sampledPID, perftest.Mapping{Start: start, Size: hugePage, Path: "//anon"})
		}
		sampleAt(r, main, 3)
		sampleAt(r, main+4*hugePage, 1)
		data := writeRecording(t, r)
		if got := samplesOfEach(converted(t, h.original, data)); fmt.Sprint(got) != "map[main:3]" {
			t.Errorf("%s: the samples are %v", linker, got)
		}
		if got := gobolt.Optimize(t, h.original, filepath.Join(t.TempDir(), "out"), "--data", data).Profile.Samples; got.InInput != 0.75 {
			t.Errorf("%s: the spread is %+v", linker, got)
		}
	}
}
