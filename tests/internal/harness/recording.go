package harness

import (
	"bytes"
	"debug/elf"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gobolt/gobolt/internal/profile/perf/perftest"
)

// SampledPID is the process of a made-up recording.
const SampledPID = 7

// MapCode records that the first segment of code is mapped, as the kernel would.
func MapCode(t *testing.T, r *perftest.Recording, path string, base uint64) {
	file, err := elf.NewFile(bytes.NewReader(ReadFile(t, path)))
	if err != nil {
		t.Fatal(err)
	}
	code := file.Progs[slices.IndexFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 })]
	lead := code.Vaddr % 4096
	r.Map(SampledPID, perftest.Mapping{Start: base + code.Vaddr - lead, Size: lead + code.Filesz, Offset: code.Off - lead, Path: path})
}

// SampleAt records that many samples at an address.
func SampleAt(r *perftest.Recording, address uint64, count int) {
	for range count {
		r.Sample(SampledPID, address)
	}
}

// WriteRecording returns the path of a new perf.data file.
func WriteRecording(t testing.TB, r *perftest.Recording) string {
	path := filepath.Join(t.TempDir(), "perf.data")
	WriteFile(t, path, r.File())
	return path
}
