package harness

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// BuildSample builds one variant of a sample, with its relocations kept.
func BuildSample(t *testing.T, sample, variant string) Program {
	t.Helper()
	return Native().Build(t, ReadSample(t, SamplePath(sample)),
		Variants(t, variant)[0], KeepRelocations)
}

// ForVariants runs check in parallel on each variant that the line describes.
func ForVariants(t *testing.T, sample, line string, check func(*testing.T, Program)) {
	for _, variant := range Variants(t, line) {
		t.Run(sample+"/"+variant.String(), func(t *testing.T) {
			t.Parallel()
			source := ReadSample(t, SamplePath(sample))
			check(t, Native().Build(t, source, variant, KeepRelocations))
		})
	}
}

// LinkC builds C sources into out, with relocations kept. Debian keeps ld.lld off the path.
func LinkC(t *testing.T, out, linker string, args ...string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(out), 0o755); err != nil {
		t.Fatal(err)
	}
	Must(t, slices.Concat([]string{"gcc", "-O2", "-o", out, KeepRelocations, "-fuse-ld=" + linker, "-B/usr/lib/llvm-19/bin"}, args)...)
	return out
}

// StripApart splits a file as a distribution does.
func StripApart(t *testing.T, full string) (stripped, debug string) {
	t.Helper()
	stripped, debug = full+".stripped", full+".debug"
	Must(t, "objcopy", "--only-keep-debug", full, debug)
	Must(t, "strip", "-o", stripped, full)
	return stripped, debug
}

// FileWith returns the path of a new file with these contents.
func FileWith(t *testing.T, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "input")
	WriteFile(t, path, data)
	return path
}
