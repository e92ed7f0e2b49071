package safety

import (
	"debug/elf"
	"encoding/binary"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

var damages = flag.Int("damages", 150, "how many damaged copies of each file are tried")

func TestUnsuitableFilesAreRefused(t *testing.T) {
	t.Parallel()
	source := harness.FileWith(t, []byte("void _start(void) { for (;;); }"))
	compiled := func(flags string) string {
		out := filepath.Join(t.TempDir(), "input")
		harness.Must(t, slices.Concat([]string{"clang-19", "-xc", source, "-o", out, "-nostdlib", "-static", "-fuse-ld=lld"}, strings.Fields(flags))...)
		return out
	}
	for _, c := range []struct{ what, path, cause string }{
		{"an empty file", harness.FileWith(t, nil), "empty|ELF"},
		{"a script", harness.FileWith(t, []byte("#!/bin/sh\necho hello\n")), "script|ELF"},
		{"an object file", compiled("-c"), "object"},
		{"a 32-bit program", compiled("--target=i386-linux-gnu -Wl,-q"), "32"},
		{"an x32 program", compiled("--target=x86_64-linux-gnux32 -Wl,-q"), "32"},
		{"a RISC-V program", compiled("--target=riscv64-linux-gnu -Wl,-q"), "(?i)machine|risc"},
		{"a big-endian program", compiled("--target=powerpc64-linux-gnu -Wl,-q"), "(?i)machine|endian|ppc"},
		{"a directory", t.TempDir(), "directory|regular"},
		{"a missing file", filepath.Join(t.TempDir(), "missing"), "no such file"},
	} {
		outcome := gobolt.OverExisting(t, c.what, c.path, "--shuffle", "1")
		before, after, named := strings.Cut(outcome.Stderr, c.path)
		if outcome.Exit == 0 || !named || !regexp.MustCompile(c.cause).MatchString(before+after) {
			t.Errorf("%s: want an error with the path and %q, got %v", c.what, c.cause, outcome)
		}
	}
}

func TestUselessProfilesAreRefused(t *testing.T) {
	t.Parallel()
	program := harness.BuildSample(t, "broad.c", "gcc -O2 bfd pie")
	for what, profile := range map[string]string{
		"another program's": harness.FileWith(t, []byte("1 elsewhere 4 1 elsewhere 10 0 500\n")),
		"empty":             harness.FileWith(t, nil),
		"cut short":         harness.FileWith(t, []byte("1 main 0 1 classify 0 0 5\n1 main 4 1")),
		"not a profile":     program.Main(),
		"missing":           filepath.Join(t.TempDir(), "missing"),
	} {
		outcome := gobolt.OverExisting(t, what, program.Main(), "--data", profile)
		if outcome.Exit == 0 || !strings.Contains(outcome.Stderr, profile) {
			t.Errorf("%s: want an error that names the profile, got %v", what, outcome)
		}
	}
}

func TestTruncatedFilesAreRefused(t *testing.T) {
	t.Parallel()
	harness.ForVariants(t, "broad.c", "gcc -O2 bfd|lld pie", func(t *testing.T, program harness.Program) {
		whole := harness.ReadFile(t, program.Main())
		lengths := []int{1, 3, 4, 5, 16, 63, 64, 65, 120, len(whole) - 64, len(whole) - 1}
		for length := 200; length < len(whole); length += len(whole) / 40 {
			lengths = append(lengths, length)
		}
		for _, length := range lengths {
			what := fmt.Sprintf("%d of %d bytes", length, len(whole))
			if gobolt.OverExisting(t, what, harness.FileWith(t, whole[:length]), "--shuffle", "1").Exit == 0 {
				t.Errorf("%s: accepted", what)
			}
		}
	})
}

func TestDamagedFilesCauseNoCrash(t *testing.T) {
	t.Parallel()
	check := func(t *testing.T, program harness.Program) {
		whole := harness.ReadFile(t, program.Main())
		regions := damageRegions(harness.ReadELF(t, program.Main()), whole)
		for seed := range *damages {
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			damaged, region := slices.Clone(whole), regions[seed%len(regions)]
			what := region.name
			for range 1 + random.IntN(4) {
				offset := region.offset + random.Uint64N(region.size)
				damaged[offset] = []byte{0, 0x7f, 0x80, 0xff, damaged[offset] ^ 1<<random.IntN(8)}[random.IntN(5)]
				what += fmt.Sprintf(" [%#x]=%#x", offset, damaged[offset])
			}
			gobolt.OverExisting(t, what, harness.FileWith(t, damaged), "--shuffle", "1")
		}
	}
	harness.ForVariants(t, "exceptions.cc", "gcc -O2 bfd pie -Wl,-z,pack-relative-relocs", check)
	harness.ForVariants(t, "crel.c", "clang -O2 lld nopie", check)
}

type region struct {
	name         string
	offset, size uint64
}

// damageRegions lists the parts of a file that gobolt parses. The headers, on
// which everything else depends, come up several times.
func damageRegions(file harness.ELF, whole []byte) []region {
	var header elf.Header64
	size, _ := binary.Decode(whole, binary.LittleEndian, &header) // ReadELF has accepted it
	regions := slices.Repeat([]region{
		{"ELF header", 0, uint64(size)},
		{"program headers", header.Phoff, uint64(header.Phnum * header.Phentsize)},
		{"section headers", header.Shoff, uint64(header.Shnum * header.Shentsize)},
	}, 5)
	for _, section := range file.Sections {
		if section.Type != elf.SHT_NOBITS && section.FileSize > 0 {
			regions = append(regions, region{section.Name, section.Offset, section.FileSize})
		}
	}
	return regions
}
