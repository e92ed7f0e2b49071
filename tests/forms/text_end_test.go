package forms

import (
	"encoding/binary"
	"regexp"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

const allBelowTextEnd = "100 1 1 1\n"

func TestMovedCodeLiesBelowTextEnd(t *testing.T) {
	t.Parallel()
	for _, build := range []struct {
		tc      harness.Toolchain
		variant string
	}{
		{harness.Native(), "gcc -O2 bfd pie"},
		{harness.Native(), "gcc -O2 bfd static-pie"},
		{harness.Native(), "gcc -O2 gold nopie"},
		{harness.Native(), "gcc -O2 lld pie -fPIC -Wl,--no-relax,-E,-z,pack-relative-relocs"},
		{harness.Native(), "gcc -O2 mold nopie"},
		{harness.AArch64(), "gcc -O2 bfd pie"},
		{harness.AArch64(), "gcc -O2 bfd nopie"},
		{harness.AArch64(), "clang -O2 lld pie"},
	} {
		for _, link := range []string{harness.KeepRelocations, "-s"} {
			t.Run(build.tc.Name+" "+build.variant+" "+link, func(t *testing.T) {
				t.Parallel()
				original := buildForm(t, build.tc, "text_end.c", build.variant, link)
				original.Expect(t, allBelowTextEnd, "as built")
				once := gobolt.InEveryMode(t, original)[0]
				once.Derive(t, func(in, out string) { gobolt.Shuffle(t, in, out, 2) }).Expect(t, allBelowTextEnd, "shuffled twice")
			})
		}
	}
}

func TestTextEndThatCannotRiseStays(t *testing.T) {
	t.Parallel()
	for _, variant := range []string{"pie -DBOUNDS_DATA", "pie -DREADS_TEXT", "nopie -DREADS_TEXT", "pie -mcmodel=large -DHIDDEN"} {
		withAndWithoutRelocations(t, variant, func(t *testing.T, linkFlags ...string) {
			original := buildForm(t, harness.Native(), "text_end.c", "gcc -O2 bfd "+variant, linkFlags...)
			rewritten := original.Derive(t, func(in, out string) { gobolt.Shuffle(t, in, out, 1) })
			rewritten.Expect(t, allBelowTextEnd, "shuffled")
		})
	}
}

func TestGprofCountsMovedCalls(t *testing.T) {
	t.Parallel()
	withAndWithoutRelocations(t, "gcc", func(t *testing.T, linkFlags ...string) {
		rewritten := gobolt.Shuffled(t, buildForm(t, harness.Native(), "text_end.c", "gcc -O2 bfd pie -pg", linkFlags...), 1)
		rewritten.Expect(t, allBelowTextEnd, "shuffled")
		flat := harness.Must(t, "gprof", "-b", "-p", rewritten.Main(), rewritten.Path("gmon.out")).Stdout
		if !regexp.MustCompile(` 100 .* between\n`).MatchString(flat) {
			t.Errorf("gprof does not count 100 calls:\n%s", flat)
		}
	})
}

func TestVerifyFindsAStaleTextEnd(t *testing.T) {
	t.Parallel()
	built := buildForm(t, harness.Native(), "text_end.c", "gcc -O2 bfd nopie", harness.KeepRelocations)
	stripped := built.Derive(t, func(in, out string) { harness.Must(t, "strip", in, "-o", out) })
	was := harness.ReadELF(t, built.Main()).Symbol(t, "etext").Value
	for _, original := range []harness.Program{built, stripped} {
		rewritten := gobolt.Shuffled(t, original, 1)
		for section, want := range map[string]string{".text.gobolt": "became", ".data": "pointer to", ".symtab": "etext is at"} {
			if section == ".symtab" && original.Dir == stripped.Dir {
				continue
			}
			stale := altered(t, rewritten, func(f rawFile) {
				raised := binary.LittleEndian.Uint32(f.at(harness.ReadELF(t, built.Main()).Symbol(t, "stored").Value))
				for rest := f.section(section); len(rest) >= 4; rest = rest[1:] {
					if binary.LittleEndian.Uint32(rest) == raised {
						binary.LittleEndian.PutUint32(rest, uint32(was))
					}
				}
			})
			expectDifference(t, original, stale, want)
		}
	}
}
