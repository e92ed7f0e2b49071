package startup

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/profile/perf/perftest"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/tests/internal/harness"
)

const hugePage = 2 << 20

// pageUse is what testdata/hugify prints: its result, its bytes of anonymous code, those of
// them on huge pages, all that it has mapped, where it was loaded, and its bytes on huge pages of files.
type pageUse struct{ result, copied, huge, mapped, base, shared int64 }

func runForPages(t *testing.T, args ...string) (use pageUse) {
	t.Helper()
	got := harness.Must(t, args...)
	if _, err := fmt.Sscan(got.Stdout, &use.result, &use.copied, &use.huge, &use.mapped, &use.base, &use.shared); err != nil || got.Stderr != "" {
		t.Fatalf("printed %q and %q", got.Stdout, got.Stderr)
	}
	return use
}

// hugified is a build of testdata/hugify, whose file was rewritten in place.
type hugified struct {
	original, file, program string
	before                  pageUse
}

func buildHugified(t *testing.T, linker, flags string) hugified {
	t.Helper()
	const main = "testdata/hugify/main.c"
	dir, args := t.TempDir(), append(strings.Fields(flags), "testdata/hugify/part.c")
	h := hugified{original: filepath.Join(dir, "original"), program: filepath.Join(dir, "main")}
	if slices.Contains(args, "-shared") {
		h.file = harness.LinkC(t, filepath.Join(dir, "libpart.so"), linker, append(args, "-fPIC")...)
		harness.LinkC(t, h.program, "bfd", main, "-L"+dir, "-lpart", "-Wl,-rpath,$ORIGIN")
	} else {
		h.file = harness.LinkC(t, h.program, linker, append(args, main)...)
	}
	h.before = runForPages(t, h.program)
	harness.WriteFile(t, h.original, harness.ReadFile(t, h.file))
	if got := gobolt.Must(t, h.original, "-o", h.file, "-hugify", "-verify"); strings.Contains(got.Stderr, "-hugify") {
		t.Error(got.Stderr)
	}
	if was, now := len(harness.ReadFile(t, h.original)), len(harness.ReadFile(t, h.file)); now > 2*was+64<<10 {
		t.Errorf("the file grew from %d to %d bytes", was, now)
	}
	return h
}

func (h hugified) expect(t *testing.T, copied int64, args ...string) pageUse {
	t.Helper()
	use := runForPages(t, args...)
	if use.result != h.before.result || use.copied != copied {
		t.Errorf("%v: got %+v, want the result %d and %d bytes copied", args, use, h.before.result, copied)
	}
	return use
}

func buildRestrict(t *testing.T) string {
	t.Helper()
	return harness.LinkC(t, filepath.Join(t.TempDir(), "restrict"), "bfd", "testdata/hugify/restrict.c")
}

// systemHugePage is the size of the huge page that a process gets by asking, or 0.
func systemHugePage() int64 {
	const dir = "/sys/kernel/mm/transparent_hugepage/"
	setting, err := os.ReadFile(dir + "hugepages-2048kB/enabled")
	if err != nil || bytes.Contains(setting, []byte("[inherit]")) {
		setting, err = os.ReadFile(dir + "enabled")
	}
	if err != nil || bytes.Contains(setting, []byte("[never]")) {
		return 0
	}
	return hugePage
}

func TestHugify(t *testing.T) {
	t.Parallel()
	restrict, available := buildRestrict(t), systemHugePage()
	t.Logf("the system's huge pages have %d bytes", available)
	for _, c := range []struct{ linker, flags string }{
		{"bfd", "-pie -g"}, {"lld", "-no-pie"}, {"mold", "-pie"}, {"bfd", "-static"}, {"bfd", "-shared"}, {"lld", "-shared"},
	} {
		t.Run(c.linker+" "+c.flags, func(t *testing.T) {
			t.Parallel()
			h := buildHugified(t, c.linker, c.flags)
			if use := h.expect(t, available, h.program); use.huge != available {
				t.Errorf("%d bytes are on huge pages, want %d", use.huge, available)
			}
			h.expect(t, hugePage, restrict, "pretend", h.program)
			limit := len(harness.ReadFile(t, h.file))
			harness.Must(t, "strip", h.file)
			h.expect(t, hugePage, restrict, "pretend", h.program)
			if size := len(harness.ReadFile(t, h.file)); size > limit {
				t.Errorf("stripped, the output has %d bytes, want at most %d", size, limit)
			}
		})
	}
}

func TestHugifyGivesWay(t *testing.T) {
	t.Parallel()
	h, restrict := buildHugified(t, "bfd", "-pie"), buildRestrict(t)
	for rules, copied := range map[string]int64{"pretend": hugePage, "no-huge-pages": 0, "madvise": 0,
		"pretend,mmap": 0, "pretend,mprotect": 0, "pretend,no-new-code": 0, "pretend,mremap": 0} {
		if added := h.expect(t, copied, restrict, rules, h.program).mapped - h.before.mapped; added > hugePage*5/4 {
			t.Errorf("%s: %d more bytes stay mapped than in the original", rules, added)
		}
	}
	h.expect(t, hugePage, restrict, "pretend,munmap", h.program)
	h.expect(t, 0, restrict, "pretend", h.program, "breakpoint")
}

func TestHugifyUnaligned(t *testing.T) {
	t.Parallel()
	restrict := buildRestrict(t)
	for flags, pages := range map[string]int64{"-pie": 1, "-pie -DBIG": 2} {
		h := buildHugified(t, "bfd", flags)
		h.expect(t, pages*hugePage, restrict, "pretend", h.program)

		// Old loaders ignore the alignment.
		const table, entrySize, alignField = 64, 56, 48
		first := slices.IndexFunc(harness.ReadELF(t, h.file).Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_LOAD })
		data := harness.ReadFile(t, h.file)
		binary.LittleEndian.PutUint64(data[table+first*entrySize+alignField:], 4096)
		harness.WriteFile(t, h.file, data)
		for range 3 {
			use, want := runForPages(t, restrict, "pretend", h.program), pages*hugePage
			if use.base%hugePage != 0 {
				want -= hugePage
			}
			if use.result != h.before.result || use.copied != want {
				t.Errorf("%s: got %+v, want the result %d and %d bytes copied", flags, use, h.before.result, want)
			}
		}
	}
}

func TestHugifyIsVerified(t *testing.T) {
	t.Parallel()
	h := buildHugified(t, "bfd", "-pie")
	flipper := harness.NewFlipper(t, h.original, h.file)
	copied, _ := flipper.InstructionBits(t)
	flipper.ExpectRejected(t, "moved instructions", copied, 20)
	hook := harness.ReadELF(t, h.file).Symbol(t, "__gobolt_hugify")
	flipper.ExpectRejected(t, "the hook's last jump", harness.BitsIn(addr.In(hook.Value+hook.Size-3), 3), 8)
}

func TestHugifyRefusals(t *testing.T) {
	t.Parallel()
	h := buildHugified(t, "bfd", "-pie")
	out := h.file + ".out"
	hookless := harness.LinkC(t, h.file+".so", "bfd", "-shared", "-nostartfiles", "testdata/hugify/part.c")
	for _, c := range []struct {
		args []string
		want string
	}{
		{[]string{"optimize", h.file, "--shuffle", "1"}, "was optimized with --hugify"},
		{[]string{"instrument", h.file}, "was optimized with --hugify"},
		{[]string{"optimize", hookless, "--shuffle", "1", "--hugify"}, "--hugify needs a start-up hook"},
	} {
		got := gobolt.Try(t, append(c.args, "-o", out)...)
		if _, err := os.Stat(out); got.Exit != 1 || !strings.Contains(got.Stderr, c.want) || err == nil {
			t.Errorf("%v: %v, want %q and no output", c.args, got, c.want)
		}
	}
	if got := gobolt.Must(t, h.original, "-o", out, "-hugify", "-skip-funcs=.*"); !strings.Contains(got.Stderr, "no hot code moved") {
		t.Errorf("with nothing to move: %s", got.Stderr)
	}
	h.expect(t, 0, out)
}

func TestHugifyAArch64(t *testing.T) {
	t.Parallel()
	restrict, moved := buildRestrict(t), regexp.MustCompile(`mremap\(.*= [^-]`)
	const guarded = " -nostdlib -ffreestanding -mbranch-protection=standard"
	for _, c := range []struct{ sample, variant string }{
		{"../aarch64/testdata/guarded.c", "gcc -O2 bfd static" + guarded},
		{"../aarch64/testdata/guarded.c", "gcc -O2 lld static -DFAR" + guarded},
		{harness.SamplePath("exceptions.cc"), "gcc -O2 bfd pie -std=c++14"},
	} {
		t.Run(c.variant, func(t *testing.T) {
			t.Parallel()
			original := harness.AArch64().Build(t, harness.Sample{Path: c.sample}, harness.Variants(t, c.variant)[0], harness.KeepRelocations)
			want, program := original.Output(t), gobolt.Shuffled(t, original, 1, "--hugify")
			program.Expect(t, want, "as the emulator is")
			run := func(cpu string, args ...string) harness.Outcome {
				command := program.Command(args...)
				command.Args = slices.Concat([]string{restrict, "pretend"}, command.Args)
				command.Args[slices.Index(command.Args, "-cpu")+1], command.Env = cpu, append(command.Env, "QEMU_STRACE=1")
				return command.Run(t)
			}
			for _, cpu := range []string{"max", "cortex-a57"} { // with and without BTI
				if got := run(cpu); got.Exit != 0 || got.Stdout != want || !moved.MatchString(got.Stderr) {
					t.Errorf("on %s: %s, printed %q after %s", cpu, got.Status, got.Stdout, got.Stderr)
				}
			}
			if !strings.HasSuffix(c.variant, guarded) {
				return
			}
			if got := run("max", "astray"); !moved.MatchString(got.Stderr) || !strings.Contains(got.Stderr, "Illegal instruction") {
				t.Errorf("a call past a landing pad gives %v", got)
			}
		})
	}
}

// A recording that attaches to a running process finds anonymous memory in place of the hot code.
func TestSamplesOnHugePagesOfARunningProcess(t *testing.T) {
	t.Parallel()
	for _, linker := range []string{"bfd", "lld"} {
		const base = 0x555555400000
		h := buildHugified(t, linker, "-pie -fPIE")
		main := base + harness.ReadELF(t, h.file).Symbol(t, "main").Value
		r := perftest.New(false)
		harness.MapCode(t, r, h.file, base)
		hot := main &^ (hugePage - 1)
		for _, start := range []uint64{hot, hot + 4*hugePage} { // the second is generated code
			r.Map(harness.SampledPID, perftest.Mapping{Start: start, Size: hugePage, Path: "//anon"})
		}
		harness.SampleAt(r, main, 3)
		harness.SampleAt(r, main+4*hugePage, 1)
		data := harness.WriteRecording(t, r)
		if got := harness.SamplesOfEach(gobolt.Converted(t, h.original, data)); fmt.Sprint(got) != "map[main:3]" {
			t.Errorf("%s: the samples are %v", linker, got)
		}
		if got := gobolt.Optimize(t, h.original, filepath.Join(t.TempDir(), "out"), "--data", data).Profile.Samples; got.InInput != 0.75 {
			t.Errorf("%s: the spread is %+v", linker, got)
		}
	}
}
