package modes

import (
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

var csmithPrograms = flag.Int("csmith", 4, "how many Csmith programs are tried")

func TestCsmith(t *testing.T) {
	t.Parallel()
	variants := slices.Concat(
		harness.Variants(t, "gcc|clang -O0|-O1|-O2|-O3|-Os bfd|lld|mold pie|nopie|static|static-pie|shared"),
		harness.Variants(t, "gcc|clang -O0|-O1|-O2|-O3|-Os gold pie|nopie|static|shared"),
	)
	// The step shares no factor with the number of variants, so all come up,
	// and it is long enough for neighbours to differ in most respects.
	const step = 83
	for i := range *csmithPrograms {
		variant := variants[i*step%len(variants)]
		t.Run(fmt.Sprintf("%d/%v", i, variant), func(t *testing.T) {
			t.Parallel()
			sample, program := csmithProgram(t, i, variant)
			checkShuffles(t, sample, program)
			checkInstrumented(t, sample, program)
		})
	}
}

// csmithProgram builds the first program of a run of seeds that ends quickly.
// Csmith does not promise that its programs end at all.
func csmithProgram(t *testing.T, run int, variant harness.Variant) (harness.Sample, harness.Program) {
	const seedsPerRun = 20
	dir := t.TempDir() // csmith leaves a file in its working folder
	sample := harness.Sample{
		Path:  filepath.Join(dir, "random.c"),
		Flags: []string{"-w", "-I/usr/include/csmith"},
		Moves: []string{"main"},
	}
	for seed := run*seedsPerRun + 1; seed <= (run+1)*seedsPerRun; seed++ {
		generate := harness.Command{Args: []string{"csmith", "--seed", fmt.Sprint(seed), "-o", sample.Path}, Dir: dir}
		if outcome := generate.Run(t); outcome.Exit != 0 {
			t.Fatalf("csmith: %v", outcome)
		}
		program := harness.Native().Build(t, sample, variant, harness.KeepRelocations)
		trial := program.Command()
		trial.Limit = time.Second
		if trial.Run(t).Exit == 0 {
			t.Logf("csmith --seed %d", seed)
			return sample, program
		}
	}
	t.Fatalf("none of %d programs ran to its end", seedsPerRun)
	return sample, harness.Program{}
}
