package debuginfo

import (
	"bytes"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

const crashSource = "testdata/crash.c"

// shipped is crash.c as a distribution has it. No debug file is where it would be found.
type shipped struct{ dir, full, stripped, debug string }

func ship(t *testing.T, flags ...string) shipped {
	t.Helper()
	dir := t.TempDir()
	s := shipped{dir, filepath.Join(dir, "full"), filepath.Join(dir, "app"), filepath.Join(t.TempDir(), "app.debug")}
	harness.Must(t, append([]string{"gcc", "-O2", "-g", "-o", s.full, crashSource}, flags...)...)
	harness.Must(t, "objcopy", "--only-keep-debug", "--compress-debug-sections", s.full, s.debug)
	harness.Must(t, "objcopy", "--strip-all", "--add-gnu-debuglink="+s.debug, s.full, s.stripped)
	return s
}

func install(t *testing.T, path string, data []byte) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	harness.WriteFile(t, path, data)
}

func byBuildID(t *testing.T, root, file string) string {
	id := harness.BuildID(t, file)
	return fmt.Sprintf("%s/.build-id/%x/%x.debug", root, id[:1], id[1:])
}

// optimizeTrained trains a file, which splits churn.
func optimizeTrained(t *testing.T, in string, flags ...string) (out string) {
	t.Helper()
	out = in + ".opt"
	if result := gobolt.Optimize(t, in, out, append(flags, "--train", "{} >/dev/null", "--verify")...); result.Functions.Moved == 0 {
		t.Fatal("nothing moved")
	}
	return out
}

// marked returns crash.c:N for the line with a comment.
func marked(t *testing.T, comment string) string {
	before, _, _ := strings.Cut(string(harness.ReadFile(t, crashSource)), "// "+comment)
	return fmt.Sprintf("crash.c:%d", strings.Count(before, "\n")+1)
}

func expectAll(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func TestDebugFileIsFound(t *testing.T) {
	t.Parallel()
	s, root := ship(t), t.TempDir()
	good, other := harness.ReadFile(t, s.debug), harness.ReadFile(t, ship(t, "-O1").debug)
	hasNames := func() bool {
		return strings.Contains(gobolt.Must(t, "inspect", s.stripped, "--functions", "--debug-dir", root).Stdout, "churn")
	}
	// Each place is left with a bad file, which the search for the next must pass.
	for _, path := range []string{byBuildID(t, root, s.stripped), s.dir + "/app.debug", s.dir + "/.debug/app.debug", root + s.dir + "/app.debug"} {
		install(t, path, good)
		if !hasNames() {
			t.Errorf("%s was not found", path)
		}
		for _, args := range [][]string{
			{"optimize", s.stripped, "--shuffle", "1", "-o", path},
			{"optimize", s.stripped, "--shuffle", "1", "-o", s.dir + "/out", "--debug-out", path},
			{"instrument", s.stripped, "-o", s.dir + "/out", "--instrumentation-file", path},
		} {
			if got := gobolt.Try(t, append(args, "--debug-dir", root)...); got.Exit == 0 || !bytes.Equal(harness.ReadFile(t, path), good) {
				t.Errorf("%v: %v", args, got)
			}
		}
		for _, bad := range [][]byte{good[:len(good)/2], other} {
			install(t, path, bad)
			if hasNames() {
				t.Errorf("a bad %s was taken", path)
			}
		}
	}
	install(t, s.dir+"/app.debug", append(good, 0))
	if hasNames() {
		t.Error("a file with another CRC was taken")
	}
}

func TestInstalledNamesChangeNoRewrite(t *testing.T) {
	t.Parallel()
	s, with, without := ship(t), t.TempDir(), t.TempDir()
	install(t, byBuildID(t, with, s.stripped), harness.ReadFile(t, s.debug))
	var profiles []string
	for _, root := range []string{without, with} {
		gobolt.Must(t, "instrument", s.stripped, "-o", root+"/inst", "--debug-dir", root)
		harness.Must(t, root+"/inst")
		profiles = append(profiles, root+"/inst.profile")
	}
	expectAll(t, gobolt.Must(t, "profile", "show", profiles[1]).Stdout, "churn")
	var first []byte
	for _, root := range []string{without, with} {
		for _, data := range [][]string{{"-b", profiles[0]}, {"-b", profiles[1]}, {"-b", profiles[0], "-b", profiles[1]}} {
			result := gobolt.Optimize(t, s.stripped, root+"/out", append(data, "--debug-dir", root)...)
			out := harness.ReadFile(t, root+"/out")
			if first == nil {
				first = out
			}
			if result.Profile.Matched < 0.999 || !bytes.Equal(out, first) {
				t.Errorf("%v under %s: matched %v, or the output differs", data, root, result.Profile.Matched)
			}
		}
	}
}

func TestDebugOutInGDB(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"given", "own", "moved out", "folder", "folder without id"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			id := "-Wl,--build-id"
			if name == "folder without id" {
				id += "=none"
			}
			s := ship(t, id)
			root, file := s.dir+"/new/root/", s.dir+"/new.debug"
			var out string
			switch name {
			case "given":
				out = optimizeTrained(t, s.stripped, "--debug-file", s.debug, "--debug-out", file)
			case "own":
				out = optimizeTrained(t, s.full, "--debug-out", file)
				harness.Must(t, "strip", out)
			case "moved out":
				out = optimizeTrained(t, s.full, "--debug-out", file, "--strip-debug")
			default:
				install(t, s.dir+"/app.debug", harness.ReadFile(t, s.debug))
				out = optimizeTrained(t, s.stripped, "--debug-out", root)
			}
			if harness.ReadHeaders(t, out).Section(".debug_info") != nil {
				t.Error("the output has DWARF of its own")
			}
			got := harness.Command{Env: []string{harness.NoDebugServers}, Args: []string{"gdb", "-batch", "-nx", "-iex", "set debug-file-directory " + root,
				"-ex", "tbreak " + marked(t, "HOT"), "-ex", "break " + marked(t, "COLD"), "-ex", "run crash",
				"-ex", "continue", "-ex", "info symbol $pc", "-ex", "backtrace", out}}.Run(t)
			expectAll(t, got.Stdout, "// HOT", "// COLD", "churn[cold]", marked(t, "INLINED"), marked(t, "CALL"))
			if strings.Contains(got.Stderr, s.dir) {
				t.Errorf("gdb complains:\n%s", got.Stderr)
			}
		})
	}
}

func TestDebugOutWithoutInformation(t *testing.T) {
	t.Parallel()
	s := ship(t)
	got := gobolt.Try(t, "optimize", s.stripped, "-o", s.dir+"/out", "--shuffle", "1", "--debug-out", s.dir+"/out.debug")
	expectAll(t, got.Stderr, "has no debug information for --debug-out")
	gobolt.Shuffle(t, s.stripped, s.dir+"/other", 1, "--debug-out", s.dir+"/out.d/")
	if left, _ := filepath.Glob(s.dir + "/out*"); len(left) > 0 {
		t.Errorf("wrote %v", left)
	}
}

func TestAddedCodeIsNotTakenForVariables(t *testing.T) {
	t.Parallel()
	s := ship(t)
	out := optimizeTrained(t, s.stripped, "--debug-file", s.debug, "--debug-out", s.dir+"/new.debug")
	f := harness.ReadHeaders(t, out)
	if bss, code := f.Section(".bss"), f.Sections[slices.Index(f.Sections, f.Section(".bss"))+1]; code.Flags&elf.SHF_EXECINSTR == 0 || code.Offset < bss.Offset+bss.Size {
		t.Errorf("the code at offset %#x lies in .bss, which ends at %#x", code.Offset, bss.Offset+bss.Size)
	}
	if !*withPerf {
		return
	}
	data := s.dir + "/perf.data"
	harness.Must(t, "perf", "record", "-q", "--no-buildid", "-e", "cpu-clock:u", "-F", "1000", "-o", data, out, "spin")
	report := harness.Command{Args: []string{"perf", "report", "-i", data, "--stdio", "-q", "--sort", "symbol,srcline"}, Env: []string{harness.NoDebugServers}}.Run(t)
	expectAll(t, report.Stdout, "churn", marked(t, "HOT"))
	if strings.Contains(report.Stdout, "zeroed") {
		t.Errorf("variables have samples:\n%s", report.Stdout)
	}
}

// dwz names the shared file by a path from the old debug file.
func TestDebugOutKeepsSharedDWARF(t *testing.T) {
	t.Parallel()
	s := ship(t)
	harness.Must(t, "cp", s.full, s.dir+"/twin")
	harness.Must(t, "dwz", "-m", s.dir+"/shared.debug", "-M", "shared.debug", s.full, s.dir+"/twin")
	harness.Must(t, "objcopy", "--only-keep-debug", s.full, s.dir+"/app.debug")
	harness.Must(t, "objcopy", "--strip-all", "--add-gnu-debuglink="+s.dir+"/app.debug", s.full, s.stripped)
	root := t.TempDir()
	out := optimizeTrained(t, s.stripped, "--debug-out", root)
	expectAll(t, gobolt.Must(t, "address", out, "churn.cold+0x0", "--debug-dir", root).Stdout, "check at ", marked(t, "COLD"))
	got := harness.Command{Env: []string{harness.NoDebugServers}, Args: []string{"gdb", "-batch", "-nx", "-iex", "set debug-file-directory " + root,
		"-ex", "break trace", "-ex", "run crash", "-ex", "backtrace", out}}.Run(t)
	expectAll(t, got.Stdout, "check (", marked(t, "COLD"))
}
