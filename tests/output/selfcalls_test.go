package output

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/profile/perf/perftest"
	"github.com/gobolt/gobolt/tests/internal/harness"
)

// What testdata/selfcalls prints.
const (
	interposed = "100 100 1 100 100 100 same\n"
	bound      = "1 1 1 100 100 100 same\n"
)

// selfCaller is a build of testdata/selfcalls. The program loads library, and original is a copy of that.
type selfCaller struct{ program, library, original string }

func buildSelfCaller(t *testing.T, linker, flags string) selfCaller {
	t.Helper()
	dir := t.TempDir()
	s := selfCaller{filepath.Join(dir, "main"), filepath.Join(dir, "libpart.so"), filepath.Join(dir, "original")}
	harness.LinkC(t, s.library, linker, append(strings.Fields(flags), "-shared", "-fPIC", "testdata/selfcalls/part.c")...)
	// With fixed addresses, the program's PLT entry is the address of a function that it takes.
	harness.LinkC(t, s.program, "bfd", "-fno-pie", "-no-pie", "testdata/selfcalls/main.c", "-L"+dir, "-lpart", "-Wl,-rpath,$ORIGIN")
	harness.WriteFile(t, s.original, harness.ReadFile(t, s.library))
	return s
}

func (s selfCaller) expect(t *testing.T, want string, env ...string) harness.Outcome {
	t.Helper()
	got := harness.Must(t, append(append([]string{"env"}, env...), s.program)...)
	if got.Stdout != want {
		t.Errorf("%v: printed %q, want %q", env, got.Stdout, want)
	}
	return got
}

// sampleCallers returns a recording with samples all over the callers, and none in their callees.
func (s selfCaller) sampleCallers(t *testing.T) string {
	const base = 0x7f0000000000
	r, file := perftest.New(false), harness.ReadELF(t, s.original)
	harness.MapCode(t, r, s.original, base)
	for n := range 8 {
		harness.SampleAt(r, base+file.Symbol(t, fmt.Sprint("caller", n)).Value, 50)
	}
	return harness.WriteRecording(t, r)
}

func TestCallsThroughTheOwnPLTOrderFunctions(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{"-fplt", "-fno-plt"} {
		s := buildSelfCaller(t, "bfd", flags)
		counts := s.original + ".profile"
		gobolt.Must(t, "instrument", s.original, "-o", s.library, "--instrumentation-file", counts)
		s.expect(t, interposed)
		fdata := harness.FileWith(t, []byte(gobolt.Converted(t, s.original, counts)))
		for kind, profile := range map[string]string{"counts": counts, "fdata": fdata, "samples": s.sampleCallers(t)} {
			gobolt.Optimize(t, s.original, s.library, "--data", profile)
			s.expect(t, interposed)
			file := harness.ReadELF(t, s.library)
			for n := range 8 {
				caller, callee := file.Symbol(t, fmt.Sprint("caller", n)).Value, file.Symbol(t, fmt.Sprint("callee", n)).Value
				if distance := max(caller, callee) - min(caller, callee); distance > 128 {
					t.Errorf("%s, %s: caller%d lies %d bytes from its callee", flags, kind, n, distance)
				}
			}
		}
	}
}

func TestBindSelf(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ linker, flags string }{
		{"bfd", "-Wl,-z,lazy"}, {"bfd", "-Wl,-z,now -fcf-protection -Wl,-z,ibtplt"}, {"bfd", "-fno-plt"}, {"lld", "-Wl,-z,now"}, {"mold", "-Wl,-z,lazy"},
	} {
		t.Run(c.linker+" "+c.flags, func(t *testing.T) {
			t.Parallel()
			s := buildSelfCaller(t, c.linker, c.flags)
			looksUp := func(want string) bool {
				return strings.Contains(s.expect(t, want, "LD_DEBUG=bindings").Stderr, "`callee3'")
			}
			if !looksUp(interposed) {
				t.Error("the input does not look up its own function")
			}
			if gobolt.Shuffle(t, s.original, s.library, 1, "--bind-self").Functions.Moved == 0 {
				t.Error("nothing moved")
			}
			if looksUp(bound) != (c.flags == "-fno-plt") {
				t.Error("want the look-ups of the PLT gone, and those of the GOT kept")
			}
			// This makes the loader bind lazily whatever the file asks for.
			s.expect(t, bound, "LD_PROFILE=absent.so")
			gobolt.Shuffle(t, s.library, s.library, 2)
			s.expect(t, bound)

			if c.flags != "-fno-plt" {
				harness.Must(t, "strip", s.original)
				gobolt.Shuffle(t, s.original, s.library, 1, "--bind-self", "--skip-funcs", "call_all,tail")
				harness.Must(t, "strip", s.library)
				s.expect(t, bound)
			}
		})
	}
}

func TestBindSelfIsVerified(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{"-Wl,-z,now", "-fno-plt"} {
		s := buildSelfCaller(t, "bfd", flags)
		gobolt.Shuffle(t, s.original, s.library, 1, "--bind-self")
		if got := gobolt.Must(t, "verify", s.original, s.library); !strings.Contains(got.Stdout+got.Stderr, "were bound") {
			t.Errorf("verify does not tell of the bound calls: %v", got)
		}
		flipper, file := harness.NewFlipper(t, s.original, s.library), harness.ReadELF(t, s.library)
		flipper.ExpectRejected(t, "a bound tail call", harness.BitsIn(addr.In(file.Symbol(t, "tail").Value)+2, 3), 8)
		if relocs := file.Section(".rela.plt"); flags != "-fno-plt" {
			flipper.ExpectRejected(t, "the PLT's relocations", harness.BitsIn(addr.In(relocs.Addr), relocs.Size), 40)
		}
	}
}

func TestBindSelfOnAArch64(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	library, program := filepath.Join(dir, "libpart.so"), filepath.Join(dir, "main")
	const compiler = "aarch64-linux-gnu-gcc"
	harness.Must(t, compiler, "-O2", "-shared", "-fPIC", "-Wl,-z,now", harness.KeepRelocations, "testdata/selfcalls/part.c", "-o", library)
	harness.Must(t, compiler, "-O2", "testdata/selfcalls/main.c", "-L"+dir, "-lpart", "-Wl,-rpath,$ORIGIN", "-o", program)
	gobolt.Shuffle(t, library, library, 1, "--bind-self")
	if got := harness.Must(t, "qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", program).Stdout; got != bound {
		t.Errorf("printed %q, want %q", got, bound)
	}
}
