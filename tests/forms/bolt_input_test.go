package forms

import (
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

func TestTheOutputOfLLVMBoltIsTaken(t *testing.T) {
	t.Parallel()
	const (
		llvmBolt = "/usr/lib/llvm-22/bin/llvm-bolt"
		layout   = "-reorder-blocks=ext-tsp -split-functions -split-all-cold -split-eh "
	)
	// llvm-bolt leaves the functions alone that gcc has split.
	built := harness.BuildSample(t, "exceptions.cc", "gcc -O2 bfd pie -fno-reorder-blocks-and-partition")
	want, counting, profile := built.Output(t), gobolt.Instrumented(t, built), built.Path("counts.fdata")
	counting.Expect(t, want, "instrumented")
	harness.WriteFile(t, profile, []byte(gobolt.Must(t, "profile", "merge", harness.ProfileOf(counting.Main())).Stdout))
	for name, flags := range map[string]string{
		"as rustc":         "-reorder-functions=cdsort -split-strategy=cdsplit -jump-tables=move -icf=all",
		"hot text and BAT": "-reorder-functions=cdsort -hot-text -enable-bat",
		"old text":         "-reorder-functions=cdsort -use-old-text -align-text=16 -no-huge-pages -lite=0",
		"in place":         "-relocs=0",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			original := built.Derive(t, func(in, out string) {
				harness.Must(t, slices.Concat([]string{llvmBolt, in, "-o", out, "-data", profile}, strings.Fields(layout+flags))...)
			})
			original.Expect(t, want, "as llvm-bolt wrote it")
			names := []string{"main", "by_type", "rethrows"}
			expectFree(t, original.Main(), names...)
			before := harness.Addresses(t, original, names)
			for _, rewritten := range gobolt.InEveryMode(t, original) {
				for name, at := range harness.Addresses(t, rewritten, names) {
					if at == before[name] {
						t.Errorf("%s did not move", name)
					}
				}
				if harness.ReadELF(t, rewritten.Main()).Section(".note.bolt_bat") != nil {
					t.Error("the stale table of addresses is still there")
				}
				rewritten.Derive(t, func(in, out string) { harness.Must(t, "strip", in, "-o", out) }).Expect(t, want, "stripped")
			}
		})
	}
}
