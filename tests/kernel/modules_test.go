package kernel

import (
	"bytes"
	"debug/elf"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/profile/perf/perftest"
	"github.com/gobolt/gobolt/rewrite"
	"github.com/gobolt/gobolt/tests/internal/harness"
)

var everyModule = flag.String("every-module", "", "shuffle and verify all modules of the Debian kernel of this `series`")

// debianModules returns the path of each module of Debian's kernel, by its name.
func debianModules(t *testing.T, series string) map[string]string {
	paths := map[string]string{}
	err := filepath.WalkDir(filepath.Dir(filepath.Dir(shippedImage(t, series))), func(path string, d fs.DirEntry, err error) error {
		if name, is := strings.CutSuffix(strings.TrimSuffix(filepath.Base(path), ".xz"), ".ko"); is {
			paths[name] = path
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return paths
}

func TestModulesShuffle(t *testing.T) {
	series, names := "6.12", []string{"kvm", "aesni-intel"} // these have exception tables, .noinstr.text and assembly
	if *everyModule != "" {
		series = *everyModule
	}
	paths := debianModules(t, series)
	if *everyModule != "" {
		names = slices.Sorted(maps.Keys(paths))
	}
	var moved, total uint64
	out := filepath.Join(t.TempDir(), "out.ko")
	for _, name := range names {
		result, err := rewrite.Optimize(t.Context(), rewrite.Options{Input: paths[name], Output: out, Shuffle: true, Seed: 1, Verify: true})
		if err != nil {
			t.Error(err)
			continue
		}
		moved += result.Bytes.Moved
		total += result.Bytes.Total
	}
	t.Logf("%d modules: %d of %d bytes of code moved", len(names), moved, total)
	if float64(moved) < minMovedShare*float64(total) {
		t.Error("too little code moved")
	}
}

// The lab's module faults, and patches its own static key and static call, all in code that has moved.
func TestLabModule(t *testing.T) {
	dir, files := realKernel(t), t.TempDir()
	if code := gobolt.Shuffle(t, filepath.Join(dir, "module/lab.ko"), filepath.Join(files, "lab.ko"), 1).Bytes; 2*code.Moved < code.Total {
		t.Errorf("only %d of %d bytes moved", code.Moved, code.Total)
	}
	archive := harness.Must(t, "sh", "-c", `cd "$0" && echo lab.ko | cpio -o -H newc --quiet`, files).Stdout
	harness.WriteFile(t, filepath.Join(files, "initramfs.cpio"), append(harness.ReadFile(t, filepath.Join(dir, "initramfs.cpio")), archive...))
	boot(t, files, filepath.Join(dir, "vmlinux"), []string{"APPEND=lab.only=module"})
}

func TestModuleCompression(t *testing.T) {
	in := debianModules(t, "6.12")["vfat"]
	plain := filepath.Join(t.TempDir(), "vfat.ko")
	if warnings := gobolt.Shuffle(t, in, plain, 1).Warnings; !strings.Contains(fmt.Sprint(warnings), "signature") {
		t.Errorf("no warning tells of the signature: %q", warnings)
	}
	for suffix, tool := range map[string]string{".xz": "xz", ".zst": "zstd", ".gz": "gzip"} {
		gobolt.Shuffle(t, in, plain+suffix, 1)
		if harness.Must(t, tool, "-dc", plain+suffix).Stdout != string(harness.ReadFile(t, plain)) {
			t.Errorf("%s unpacks another module", tool)
		}
		gobolt.Must(t, "verify", in, plain+suffix)
		gobolt.Shuffle(t, plain+suffix, filepath.Join(t.TempDir(), "again.ko"), 2)
		packed := harness.ReadFile(t, plain+suffix)
		mustRefuse(t, harness.FileWith(t, packed[:len(packed)/2]), "truncated")
	}
	whole := harness.ReadFile(t, plain)
	mustRefuse(t, harness.FileWith(t, whole[:len(whole)/2]), "truncated")
}

// A field without its relocation is right only at the addresses at which it was made.
func TestVerifyMissesNoModuleRelocation(t *testing.T) {
	in, out := debianModules(t, "6.12")["vfat"], filepath.Join(t.TempDir(), "vfat.ko")
	gobolt.Shuffle(t, in, out, 1)
	good := harness.ReadFile(t, out)
	f, err := elf.NewFile(bytes.NewReader(good))
	if err != nil {
		t.Fatal(err)
	}
	const relocSize, typeOffset = 24, 8
	for _, s := range f.Sections {
		if s.Type != elf.SHT_RELA {
			continue
		}
		bad := bytes.Clone(good)
		bad[s.Offset+s.Size/relocSize/2*relocSize+typeOffset] = byte(elf.R_X86_64_NONE)
		if err := os.WriteFile(out, bad, 0o666); err != nil {
			t.Fatal(err)
		}
		if got := gobolt.Try(t, "verify", in, out); got.Exit != 1 {
			t.Errorf("verify misses the loss of an entry of %s: %v", s.Name, got)
		}
	}
}

func TestSamplesOfAModule(t *testing.T) {
	const base, size = 0xffffffffc0345000, 1 << 20
	in, out := debianModules(t, "6.12")["vfat"], filepath.Join(t.TempDir(), "vfat.ko")
	gobolt.Shuffle(t, in, out, 1)
	r := perftest.New(false)
	r.MapModule("[vfat]", base, size)
	r.Sample(0, base+harness.ReadELF(t, out).Symbol(t, "vfat_mkdir").Value)
	fdata := gobolt.Must(t, "profile", "convert", in, harness.FileWith(t, r.File()), "--sampled-file", out, "-o", "-").Stdout
	if !strings.Contains(strings.ReplaceAll(fdata, "/1 ", " "), "\n1 vfat_mkdir 0 1\n") {
		t.Errorf("want a sample at the entry of vfat_mkdir, got\n%s", fdata)
	}
}

func TestModuleCountsNeedTheRunningKernel(t *testing.T) {
	out := filepath.Join(t.TempDir(), "vfat.ko.xz")
	gobolt.Must(t, "instrument", debianModules(t, "6.12")["vfat"], "-o", out, "--verify")
	if got := gobolt.Try(t, "profile", "collect", out, harness.FileWith(t, make([]byte, 4096))); got.Exit != 1 || !strings.Contains(got.Stderr, "a module's counts") {
		t.Errorf("want the module's own refusal of a saved dump, got %v", got)
	}
}
