package application

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/rewrite"
	"github.com/gobolt/gobolt/tests/internal/harness"
)

const asNobody = "setpriv --reuid 65534 --regid 65534 --clear-groups"

// installation is a folder, open to all users, with an application and a copy of gobolt.
type installation struct {
	dir string
	// prefix goes before gobolt's command line.
	prefix []string
}

// workload runs a program with a linked and a loaded library, and a static program with no environment.
const workload = "bin/app lib/plugin.so && env -i bin/static"

var workloadFiles = []string{"bin/app", "bin/static", "lib/liblinked.so.1.2", "lib/plugin.so"}

func newInstallation(t *testing.T) installation {
	t.Helper()
	in := installation{dir: t.TempDir()}
	harness.Must(t, "mkdir", in.path("tmp"))
	harness.Must(t, "cp", string(gobolt), in.path("gobolt"))
	harness.Must(t, "chmod", "777", filepath.Dir(in.dir), in.dir, in.path("tmp"))
	return in
}

func newApplication(t *testing.T) installation {
	t.Helper()
	in := newInstallation(t)
	link := func(name string, args ...string) {
		harness.LinkC(t, in.path(name), "bfd", append([]string{"testdata/part.c"}, args...)...)
	}
	link("lib/liblinked.so.1.2", "-shared", "-fPIC", "-DENTRY=linked", "-Wl,-soname,liblinked.so.1")
	harness.Must(t, "ln", "-s", "liblinked.so.1.2", in.path("lib/liblinked.so.1"))
	link("lib/plugin.so", "-shared", "-fPIC", "-DENTRY=loaded")
	link("bin/app", "-DPROGRAM", "-Wl,--no-as-needed,-rpath,$ORIGIN/../lib", in.path("lib/liblinked.so.1"))
	link("bin/static", "-DPROGRAM", "-DSTATIC", "-static")
	return in
}

func (in installation) path(name string) string { return filepath.Join(in.dir, name) }

// copyOf returns the path of a file's copy in the folder "fast".
func (in installation) copyOf(name string) string {
	return filepath.Join(in.path("fast"), in.path(name))
}

func (in installation) command(args ...string) harness.Command {
	return harness.Command{Dir: in.dir, Env: []string{"TMPDIR=" + in.path("tmp"), "PATH=" + in.dir + ":" + os.Getenv("PATH")},
		Args: slices.Concat(in.prefix, []string{in.path("gobolt")}, args)}
}

// try runs gobolt, which must leave no temporary file.
func (in installation) try(t *testing.T, args ...string) harness.Outcome {
	t.Helper()
	outcome := in.command(args...).Run(t)
	left, _ := filepath.Glob(in.path("tmp/*"))
	staged, _ := filepath.Glob(in.path(".gobolt*"))
	if len(left)+len(staged) > 0 {
		t.Errorf("temporary files are left: %v %v", left, staged)
	}
	return outcome
}

func (in installation) must(t *testing.T, args ...string) harness.Outcome {
	t.Helper()
	outcome := in.try(t, args...)
	if outcome.Exit != 0 {
		t.Fatalf("gobolt %q: %s\n%s", args, outcome.Status, outcome.Stderr)
	}
	return outcome
}

// expectError runs gobolt, which must end with a line that has the given text.
func (in installation) expectError(t *testing.T, want string, args ...string) (line string) {
	t.Helper()
	got := in.try(t, args...)
	lines := strings.Split(strings.TrimSpace(got.Stderr), "\n")
	line = lines[len(lines)-1]
	if got.Exit == 0 || !strings.Contains(line, want) {
		t.Errorf("gobolt %q: %s, %q; want an error with %q", args, got.Status, line, want)
	}
	return line
}

func (in installation) expectMissing(t *testing.T, names ...string) {
	t.Helper()
	for _, name := range names {
		if _, err := os.Lstat(in.path(name)); err == nil {
			t.Errorf("%s was written", name)
		}
	}
}

// optimizeAll writes the folder "fast", and returns what became of each file, by its name in the installation or else its path.
func (in installation) optimizeAll(t *testing.T, flags ...string) map[string]rewrite.FileResult {
	t.Helper()
	var result rewrite.AllResult
	stats := in.must(t, append([]string{"optimize", "--all", "-o", "fast", "--verify", "--stats", "-"}, flags...)...).Stdout
	if err := json.Unmarshal([]byte(stats), &result); err != nil {
		t.Fatal(err)
	}
	files := map[string]rewrite.FileResult{}
	for _, f := range result.Files {
		files[strings.TrimPrefix(f.Path, in.dir+"/")] = f
	}
	return files
}

func moved(t *testing.T, original, rewritten, function string) bool {
	t.Helper()
	return harness.ReadELF(t, original).Symbol(t, function).Value != harness.ReadELF(t, rewritten).Symbol(t, function).Value
}

// expectCopies wants just these of the workload's files to have a copy, in which what ran has moved.
func (in installation) expectCopies(t *testing.T, names ...string) {
	t.Helper()
	for _, name := range workloadFiles {
		_, err := os.Stat(in.copyOf(name))
		if want := slices.Contains(names, name); (err == nil) != want {
			t.Errorf("%s has a copy: %t", name, !want)
		} else if want && !moved(t, in.path(name), in.copyOf(name), "busy") {
			t.Errorf("%s: the function that ran did not move", name)
		}
	}
}
