package profiles

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/gobolt/gobolt/rewrite"
	"github.com/gobolt/gobolt/tests/internal/harness"
)

// rebuilt returns both versions of rebuilt.c.
func rebuilt(t *testing.T, variant string, linkFlags ...string) (old, edited harness.Program) {
	t.Helper()
	sample := harness.Sample{Path: "testdata/rebuilt.c"}
	return harness.Native().Build(t, sample, harness.Variants(t, variant)[0], linkFlags...),
		harness.Native().Build(t, sample, harness.Variants(t, variant+" -DEDITED")[0], linkFlags...)
}

func countedProfile(t *testing.T, program harness.Program) string {
	t.Helper()
	counting := gobolt.Instrumented(t, program)
	counting.Output(t)
	return harness.ProfileOf(counting.Main())
}

func optimizedWith(t *testing.T, program harness.Program, profiles ...string) (optimized harness.Program, result rewrite.Result) {
	t.Helper()
	var flags []string
	for _, profile := range profiles {
		flags = append(flags, "--data", profile)
	}
	optimized = program.Derive(t, func(in, out string) { result = gobolt.Optimize(t, in, out, flags...) })
	optimized.Expect(t, program.Output(t), "optimized")
	return optimized, result
}

func TestProfileOfAnEarlierBuild(t *testing.T) {
	t.Parallel()
	for _, variant := range []string{"gcc -O1 bfd pie", "gcc -O2 bfd nopie", "clang -O2 lld pie"} {
		t.Run(variant, func(t *testing.T) {
			t.Parallel()
			old, edited := rebuilt(t, variant, harness.KeepRelocations)
			profile := countedProfile(t, old)
			carried := harness.ParseCounts(t, gobolt.Converted(t, edited.Main(), profile))
			for _, call := range [][2]string{{"main", "unchanged"}, {"main", "edited"}, {"main", "has_new_name"}, {"main", "pointed_to"}} {
				if got := carried.Calls(call[0], call[1]); got < 9990 || got > 10010 {
					t.Errorf("%s calls %s %d times, want about 10000", call[0], call[1], got)
				}
			}

			optimized, result := optimizedWith(t, edited, profile)
			if s := result.Profile.Stale; s == nil || s.Exact < 0.1 || s.Inferred == 0 || s.Lost > 0.01 || result.Profile.Matched < 0.99 {
				t.Errorf("want counts that match exactly, some inferred and none lost: %+v, matched %v", s, result.Profile.Matched)
			}
			if !harness.Moved(t, edited, optimized, "added") || harness.Moved(t, edited, optimized, "idle") && carried.Entries("idle") > 1 {
				t.Error("want added moved, and idle not taken for hot")
			}
			symbols := harness.ReadELF(t, optimized.Main()).Symtab
			for _, name := range []string{"unchanged", "edited", "has_new_name"} {
				if !slices.ContainsFunc(symbols, isColdFragmentOf(name)) {
					t.Errorf("the rare blocks of %s were not split off", name)
				}
			}
		})
	}
}

func TestProfileOfAnEarlierStrippedBuild(t *testing.T) {
	t.Parallel()
	old, edited := rebuilt(t, "gcc -O1 bfd pie", "-s")
	_, fresh := optimizedWith(t, edited, countedProfile(t, edited))
	_, stale := optimizedWith(t, edited, countedProfile(t, old))
	if fresh.Profile.Stale != nil || stale.Profile.Stale == nil || stale.Profile.Stale.Lost > 0.01 {
		t.Fatalf("the fresh profile gives %+v and the old one %+v", fresh.Profile.Stale, stale.Profile.Stale)
	}
	if got, want := stale.Profile.HotBytes.After, fresh.Profile.HotBytes.After; got > want+128 || got < want-128 {
		t.Errorf("%d hot bytes, where a fresh profile gives %d", got, want)
	}
}

func TestMergedAndConvertedProfilesKeepTheirHashes(t *testing.T) {
	t.Parallel()
	old, edited := rebuilt(t, "gcc -O1 bfd pie", harness.KeepRelocations)
	profile, dir := countedProfile(t, old), t.TempDir()
	want := gobolt.Converted(t, edited.Main(), profile)

	merged, fdata, back := filepath.Join(dir, "merged.profile"), filepath.Join(dir, "plain.fdata"), filepath.Join(dir, "back.profile")
	gobolt.Must(t, "profile", "merge", profile, "-o", merged)
	gobolt.Must(t, "profile", "merge", profile, "-o", fdata)
	gobolt.Must(t, "profile", "convert", old.Main(), fdata, "-o", back)
	for _, path := range []string{merged, back} {
		if got := gobolt.Converted(t, edited.Main(), path); got != want {
			t.Errorf("%s gives\n%s\nwant\n%s", filepath.Base(path), got, want)
		}
	}

	both := harness.ParseCounts(t, gobolt.Must(t, "profile", "convert", edited.Main(), profile, countedProfile(t, edited), "-o", "/dev/stdout").Stdout)
	if got := both.Calls("main", "unchanged"); got != 20000 {
		t.Errorf("the two builds add up to %d calls, want 20000", got)
	}
}

func TestSamplesOfAnEarlierBuild(t *testing.T) {
	t.Parallel()
	old, edited := rebuilt(t, "gcc -O1 bfd pie", harness.KeepRelocations)
	fdata, profile := filepath.Join(t.TempDir(), "samples.fdata"), filepath.Join(t.TempDir(), "samples.profile")
	harness.WriteFile(t, fdata, []byte("no_lbr\n1 edited 0 500\n1 renamed 0 300\n"))
	gobolt.Must(t, "profile", "convert", old.Main(), fdata, "-o", profile)
	if got := harness.SamplesOfEach(gobolt.Converted(t, edited.Main(), profile)); got["edited"] != 500 || got["has_new_name"] != 300 {
		t.Errorf("the samples are now %v", got)
	}
	if optimized, _ := optimizedWith(t, edited, profile); !harness.Moved(t, edited, optimized, "has_new_name") || harness.Moved(t, edited, optimized, "idle") {
		t.Error("want has_new_name moved and idle left alone")
	}
}
