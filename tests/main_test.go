// Package tests tries the gobolt command on whole programs.
package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// gobolt is the command under test, built once.
var gobolt harness.Gobolt

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "gobolt-tests")
	if err == nil {
		defer os.RemoveAll(dir)
		gobolt, err = harness.BuildGobolt(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.RemoveAll(dir)
		os.Exit(1)
	}
	m.Run()
}

// build builds one variant of a sample, with its relocations kept.
func build(t *testing.T, sample, variant string) harness.Program {
	t.Helper()
	return harness.Native().Build(t, harness.ReadSample(t, filepath.Join("samples", sample)),
		harness.Variants(t, variant)[0], harness.KeepRelocations)
}

// forVariants runs check in parallel on each variant that the line describes.
func forVariants(t *testing.T, sample, line string, check func(*testing.T, harness.Program)) {
	for _, variant := range harness.Variants(t, line) {
		t.Run(sample+"/"+variant.String(), func(t *testing.T) {
			t.Parallel()
			source := harness.ReadSample(t, filepath.Join("samples", sample))
			check(t, harness.Native().Build(t, source, variant, harness.KeepRelocations))
		})
	}
}

// shuffled returns the program with all of its files shuffled.
func shuffled(t *testing.T, program harness.Program, seed int, flags ...string) harness.Program {
	t.Helper()
	return program.Derive(t, func(in, out string) {
		t.Helper()
		if result := gobolt.Shuffle(t, in, out, seed, flags...); result.Functions.Moved == 0 || result.Bytes.Moved == 0 {
			t.Errorf("seed %d moved nothing in %s: %+v", seed, filepath.Base(in), result.Reasons)
		}
	})
}
