package modes

import (
	"flag"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

var (
	seeds  = flag.Int("seeds", 2, "how many times each variant of a sample is shuffled")
	stride = flag.Int("stride", 3, "modes other than shuffle take one in this many variants of a sample")
)

// A mode is one thing that gobolt does to every sample.
type mode struct {
	name      string
	linkFlags []string
	check     func(*testing.T, harness.Sample, harness.Program)
}

func modes() []mode {
	return []mode{
		{"shuffle", []string{harness.KeepRelocations}, checkShuffles},
		{"instrument", []string{harness.KeepRelocations}, checkInstrumented},
		{"shipped", nil, checkShipped},
	}
}

func TestSamples(t *testing.T) {
	t.Parallel()
	toolchains := []harness.Toolchain{harness.Native(), harness.AArch64(), harness.AArch64("-mbranch-protection=standard")}
	for turn, toolchain := range toolchains {
		for _, sample := range harness.ReadSamples(t) {
			variants := slices.DeleteFunc(slices.Clone(sample.Variants), func(v harness.Variant) bool { return !toolchain.Builds(sample, v) })
			for m, mode := range modes() {
				for i, variant := range variants {
					// The emulated toolchains take turns, and each begins with the first variant.
					if toolchain.PortableOnly && i > 0 && (i+turn+m)%*stride != 0 || !toolchain.PortableOnly && mode.name != "shuffle" && i%*stride != 0 {
						continue
					}
					name := fmt.Sprintf("%s/%v/%s/%s", filepath.Base(sample.Path), variant, mode.name, toolchain.Name)
					t.Run(name, func(t *testing.T) {
						t.Parallel()
						mode.check(t, sample, toolchain.Build(t, sample, variant, mode.linkFlags...))
					})
				}
			}
		}
	}
}

// checkShuffles shuffles the program with several seeds. Each result must behave
// like the original: as it is, stripped, and shuffled once more.
func checkShuffles(t *testing.T, sample harness.Sample, original harness.Program) {
	want := original.Output(t)
	for _, name := range sample.Sections {
		if harness.ReadELF(t, original.Main()).Section(name) == nil {
			t.Fatalf("the original has no section %s", name)
		}
	}
	before := harness.Addresses(t, original, slices.Concat(sample.Moves, sample.Stays, sample.Free))
	strippers := harness.Strippers(original.Toolchain)
	for seed := 1; seed <= *seeds; seed++ {
		when := fmt.Sprint("seed ", seed)
		once := gobolt.Shuffled(t, original, seed)
		once.Expect(t, want, when)
		harness.CheckStripped(t, strippers[(seed+int(crc32.ChecksumIEEE([]byte(t.Name()))))%len(strippers)], original, once, want)
		twice := gobolt.Shuffled(t, once, seed+100)
		twice.Expect(t, want, fmt.Sprint(when, " and then ", seed+100))
		if seed == 1 {
			harness.CheckReadelf(t, original, once, twice)
			checkMoves(t, sample, before, once)
		}
	}
	checkFree(t, sample, original, want)
}

// checkInstrumented wants the program to behave like the original when it is
// instrumented, then stripped, and when it is optimized from its own counts.
func checkInstrumented(t *testing.T, _ harness.Sample, original harness.Program) {
	want := original.Command().Run(t)
	counting := gobolt.Instrumented(t, original)
	if got := counting.Command().Run(t); got.Stdout != want.Stdout || got.Exit != 0 || strings.Contains(got.Stderr, "gobolt") {
		t.Fatalf("instrumented: %v\nprinted %.500q\nwant %v\nand %.500q", got, got.Stdout, want, want.Stdout)
	}
	// A main that is not free may be counted only by what it calls.
	if counts := gobolt.Counts(t, harness.ProfileOf(counting.Main())); len(counts) == 0 || counts.Entries("main") == 0 && harness.Moved(t, original, counting, "main") {
		t.Error("main was not counted")
	}

	strippers := harness.Strippers(original.Toolchain)
	strip := strippers[int(crc32.ChecksumIEEE([]byte(t.Name())))%len(strippers)]
	harness.CheckStripped(t, strip, original, counting, want.Stdout)

	original.Derive(t, func(in, out string) {
		result := gobolt.Optimize(t, in, out, "--use-old-text", "--data", harness.ProfileOf(counting.Path(filepath.Base(in))))
		if result.Functions.Moved == 0 || result.Profile.Matched < 0.99 {
			t.Errorf("%s: %d functions moved, by %+v", filepath.Base(in), result.Functions.Moved, *result.Profile)
		}
	}).Expect(t, want.Stdout, "optimized from its counts")
}

// checkShipped takes a program without relocations, with its symbols and then
// stripped, through a shuffle, instrumentation, and optimization by its own counts.
func checkShipped(t *testing.T, _ harness.Sample, linked harness.Program) {
	want := linked.Output(t)
	stripped := linked.Derive(t, func(in, out string) { harness.Must(t, linked.Toolchain.Binutils+"strip", in, "-o", out) })
	for name, original := range map[string]harness.Program{"with symbols": linked, "stripped": stripped} {
		once := gobolt.Shuffled(t, original, 1)
		once.Expect(t, want, name+", shuffled")
		once.Derive(t, func(in, out string) { gobolt.Shuffle(t, in, out, 2) }).Expect(t, want, name+", shuffled twice")
		counting := gobolt.Instrumented(t, original)
		counting.Expect(t, want, name+", instrumented")
		original.Derive(t, func(in, out string) {
			// Only moved code counts, so counts show that it ran.
			result := gobolt.Optimize(t, in, out, "--data", harness.ProfileOf(counting.Path(filepath.Base(in))))
			if result.Profile.Matched < 0.99 {
				t.Errorf("%s: %s: %+v", name, filepath.Base(in), *result.Profile)
			}
		}).Expect(t, want, name+", optimized")
	}
}

func checkMoves(t *testing.T, sample harness.Sample, before map[string]uint64, rewritten harness.Program) {
	t.Helper()
	for name, address := range harness.Addresses(t, rewritten, sample.Moves) {
		if address == before[name] {
			t.Errorf("%s did not move", name)
		}
	}
	for name, address := range harness.Addresses(t, rewritten, sample.Stays) {
		if address != before[name] {
			t.Errorf("%s moved from %#x to %#x", name, before[name], address)
		}
	}
}

// checkFree tells that a function is free by skipping it, which must lower the
// count of free bytes. That also mixes moved code with code that stays.
func checkFree(t *testing.T, sample harness.Sample, original harness.Program, want string) {
	t.Helper()
	if len(sample.Free) == 0 {
		return
	}
	freeBytes := func(flags ...string) (total uint64) {
		original.Derive(t, func(in, out string) {
			total += gobolt.Shuffle(t, in, out, 1, flags...).Bytes.Free
		}).Expect(t, want, fmt.Sprint("seed 1 with ", flags))
		return total
	}
	all := freeBytes()
	for _, name := range sample.Free {
		if freeBytes("--skip-funcs", name) >= all {
			t.Errorf("%s is not free", name)
		}
	}
}

func TestAArch64Samples(t *testing.T) {
	t.Parallel()
	samples := []harness.Sample{harness.ReadSample(t, harness.SamplePath("tls.c"))}
	samples[0].Variants = slices.Concat(harness.Variants(t, "gcc -O2 bfd|lld pie -fPIC"), harness.Variants(t, "gcc -O2 bfd nopie -fPIC -mtls-dialect=trad"),
		harness.Variants(t, "clang -O2 lld nopie -fPIC"))
	signed := harness.ReadSample(t, harness.SamplePath("exceptions.cc"))
	signed.Variants = harness.Variants(t, "gcc|clang -O2 lld pie -mbranch-protection=pac-ret+leaf+b-key -march=armv8.3-a")
	samples = append(samples, signed)
	for _, name := range []string{"fields.c", "exclusive.c", "erratum.c"} {
		samples = append(samples, harness.ReadSample(t, filepath.Join("../aarch64/testdata", name)))
	}
	// The large model does not name a table by its page, so a switch moves whole.
	large := harness.ReadSample(t, "../aarch64/testdata/fields.c")
	large.Variants = slices.Concat(harness.Variants(t, "gcc -O2 bfd nopie -mcmodel=large"), harness.Variants(t, "clang -O2 lld nopie -mcmodel=large"))
	large.Free = slices.DeleteFunc(large.Free, func(name string) bool { return name == "word_cases" })
	for _, sample := range append(samples, large) {
		for _, variant := range sample.Variants {
			for _, mode := range modes() {
				t.Run(filepath.Base(sample.Path)+"/"+variant.String()+"/"+mode.name, func(t *testing.T) {
					t.Parallel()
					mode.check(t, sample, harness.AArch64().Build(t, sample, variant, mode.linkFlags...))
				})
			}
		}
	}
}
