package coverage

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// leavingStatus is what testdata/leaving.cc exits with.
const leavingStatus = 7

// buildLeaving returns a folder with that program as "app".
func buildLeaving(t *testing.T, compiler string, flags ...string) string {
	t.Helper()
	dir := t.TempDir()
	runIn(t, dir, 0, append([]string{compiler, "-O0", testdata(t, "leaving.cc"), "-o", "app"}, flags...)...)
	return dir
}

// checkLeaving compares a tracefile with the comments in the source.
func checkLeaving(t *testing.T, tracefile string) traced {
	t.Helper()
	source := testdata(t, "leaving.cc")
	got := readTracefile(t, tracefile)[source]
	for i, line := range strings.Split(string(harness.ReadFile(t, source)), "\n") {
		_, comment, _ := strings.Cut(line, "  // ")
		want, err := strconv.ParseUint(comment, 10, 64)
		if count, listed := got.lines[i+1]; err == nil && (!listed || count != want) {
			t.Errorf("line %d has the count %d (listed: %v): %s", i+1, count, listed, line)
		}
	}
	return got
}

func TestCallsThatDoNotReturn(t *testing.T) {
	for _, c := range [][]string{{"g++", "-g"}, {"g++", "-gdwarf-4"}, {"clang++-19", "-g"}} {
		t.Run(strings.Join(c, ""), func(t *testing.T) {
			t.Parallel()
			dir := buildLeaving(t, c[0], c[1])
			out := coverIn(t, dir, leavingStatus, "app", "--run", "{}", "-o", "app.info", "--skip-funcs", "skipped")
			got := checkLeaving(t, filepath.Join(dir, "app.info"))
			if count, listed := got.functions["unused"]; !listed || count != 0 || got.functions["main"] != 1 {
				t.Errorf("the functions are %v", got.functions)
			}
			if _, listed := got.functions["skipped"]; listed {
				t.Error("a function without probes is said not to have run")
			}
			wantMatch(t, out.Stdout, `8/9 \(1 unknown\) .*leaving.cc\n`)
			wantMatch(t, out.Stdout, `(?s)could not be counted\n.* skipped\n`)
		})
	}
}

// A library calls its own functions through its PLT.
func TestCallsThatDoNotReturnInLibrary(t *testing.T) {
	t.Parallel()
	dir := buildLeaving(t, "g++", "-g", "-fPIC", "-shared")
	runIn(t, dir, 0, "g++", filepath.Join(dir, "app"), "-o", "host")
	coverIn(t, dir, leavingStatus, "app", "--run", "./host", "-o", "app.info")
	checkLeaving(t, filepath.Join(dir, "app.info"))
}

func TestDebugFileOfObjcopy(t *testing.T) {
	t.Parallel()
	dir := buildLeaving(t, "g++", "-g")
	runIn(t, dir, 0, "objcopy", "--only-keep-debug", "--compress-debug-sections", "app", "app.debug")
	runIn(t, dir, 0, "objcopy", "--strip-all", "app", "bare")
	runIn(t, dir, 0, "objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app")
	coverIn(t, dir, leavingStatus, "app", "--run", "./app", "-o", "found.info")
	checkLeaving(t, filepath.Join(dir, "found.info"))
	coverIn(t, dir, leavingStatus, "bare", "--debug-file", "app.debug", "--run", "./bare", "-o", "named.info")
	checkLeaving(t, filepath.Join(dir, "named.info"))
}

func TestDebianLibrary(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	out := coverIn(t, dir, 0, "/usr/lib/x86_64-linux-gnu/libc.so.6", "--run", "ls /", "-o", "libc.info")
	wantMatch(t, out.Stdout, `%.* malloc/malloc.c\n`)
	ran := 0
	for _, count := range readTracefile(t, filepath.Join(dir, "libc.info"))["malloc/malloc.c"].lines {
		ran += int(min(count, 1))
	}
	if ran < 100 {
		t.Errorf("only %d lines of malloc.c ran", ran)
	}
}

func TestWithoutDebugInformation(t *testing.T) {
	t.Parallel()
	dir := buildLeaving(t, "g++")
	out := coverIn(t, dir, leavingStatus, "app", "--run", "{}", "-o", "app.info")
	wantMatch(t, out.Stdout, `functions +blocks +branches`)
	wantMatch(t, out.Stdout, ` 0.0% 0/1 +0.0% 0/1 +- +unused\n`)
	wantMatch(t, out.Stdout, `100.0% 2/2 +throws\(int\)\n`)
	runIn(t, dir, 0, "genhtml", "--no-source", "app.info", "-o", "pages")
}

func TestSeveralFilesAndThreshold(t *testing.T) {
	t.Parallel()
	dir := buildLeaving(t, "g++", "-g")
	harness.WriteFile(t, filepath.Join(dir, "idle.c"), []byte("int main(void) {\n  return 0;\n}\n"))
	runIn(t, dir, 0, "gcc", "-g", "idle.c", "-o", "idle")
	both := []string{"app", "idle", "--run", "./app || true", "--fail-under"}
	out := coverIn(t, dir, 0, append(both, "50")...)
	wantMatch(t, out.Stdout, ` 0.0% 0/3 +- +idle.c\n`)
	wantMatch(t, out.Stderr, `idle: the command never ran it`)
	wantMatch(t, coverIn(t, dir, 1, append(both, "99")...).Stderr, `is under 99%`)
	coverIn(t, dir, 1, append(both, "1", "--exclude", "testdata")...)
	coverIn(t, dir, 1, append(both, "1", "--include", "i*.c")...)
	coverIn(t, dir, 1, "idle", "--run", "true", "--fail-under", "1")
	coverIn(t, dir, 128+9, "idle", "--run", "{}; kill -9 $$")
}

func TestReplacesOnlyItsOwnKind(t *testing.T) {
	t.Parallel()
	dir := buildLeaving(t, "g++", "-g")
	for _, name := range []string{"report.info", "report.xml"} {
		harness.WriteFile(t, filepath.Join(dir, "my-"+name), []byte("<project>notes</project>\n"))
		wantMatch(t, coverIn(t, dir, 1, "app", "--run", "{}", "-o", "my-"+name).Stderr, "would replace")
		for range 2 {
			coverIn(t, dir, leavingStatus, "app", "--run", "{}", "-o", name)
		}
	}
	coverIn(t, dir, 2, "app", "--run", "{}", "-o", "app")
}

func TestConvertTakesOnlyExactCounts(t *testing.T) {
	t.Parallel()
	dir := buildLeaving(t, "g++", "-g")
	convert := func(status int, args ...string) string {
		return runIn(t, dir, status, append([]string{string(gobolt), "profile", "convert"}, args...)...).Stderr
	}
	runIn(t, dir, 0, string(gobolt), "instrument", "app", "-o", "counting", "--skip-funcs", "skipped")
	runIn(t, dir, leavingStatus, "./counting")
	convert(0, "app", "counting.profile", "-o", "app.lcov")
	checkLeaving(t, filepath.Join(dir, "app.lcov"))

	// A merge and a conversion keep the returns, and what had no probes.
	runIn(t, dir, 0, string(gobolt), "profile", "merge", "counting.profile", "-o", "merged.profile")
	convert(0, "app", "merged.profile", "-o", "converted.profile")
	convert(0, "app", "converted.profile", "-o", "again.lcov")
	if _, listed := checkLeaving(t, filepath.Join(dir, "again.lcov")).functions["skipped"]; listed {
		t.Error("after a merge, a function without probes is said not to have run")
	}
	convert(0, "app", "counting.profile", "-o", "text.fdata")
	convert(0, "app", "text.fdata", "-o", "text.profile")
	wantMatch(t, convert(1, "app", "text.profile", "-o", "no.info"), "which functions had probes")

	harness.WriteFile(t, filepath.Join(dir, "samples"), []byte("no_lbr cpu-clock:u\n1 main 0 5\n"))
	wantMatch(t, convert(1, "app", "samples", "-o", "no.info"), "of samples")
	other := filepath.Join(buildLeaving(t, "g++", "-g", "-fstack-protector-all"), "app")
	wantMatch(t, convert(1, other, "counting.profile", "-o", "no.xml"), "another build")
}

// clang then gives an absolute name beside the folder that it ran in.
func TestSourceOutsideTheBuildFolder(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	runIn(t, dir, 0, "clang++-19", "-g", "-fdebug-compilation-dir=/elsewhere", testdata(t, "leaving.cc"), "-o", "app")
	coverIn(t, dir, leavingStatus, "app", "--run", "{}", "-o", "app.info")
	checkLeaving(t, filepath.Join(dir, "app.info"))
}
