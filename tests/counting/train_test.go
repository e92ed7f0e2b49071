package counting

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// trainingTree is a folder with base/libbase.so, which all else finds by $ORIGIN/../base.
type trainingTree string

func newTrainingTree(t *testing.T) trainingTree {
	t.Helper()
	tree := trainingTree(t.TempDir())
	harness.LinkC(t, tree.path("base/libbase.so"), "bfd", "-shared", "-fPIC", "testdata/train/base.c")
	return tree
}

func (tree trainingTree) path(name string) string { return filepath.Join(string(tree), name) }

// link builds a file that holds the functions trained and untrained.
func (tree trainingTree) link(t *testing.T, name string, args ...string) {
	t.Helper()
	harness.LinkC(t, tree.path(name), "bfd", append(args, "testdata/train/part.c", "-L"+tree.path("base"), "-lbase", "-Wl,-rpath,$ORIGIN/../base")...)
}

func expectEmpty(t *testing.T, dir string) {
	t.Helper()
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("temporary files are left: %v %v", left, err)
	}
}

// train optimizes in to the file "out", and checks that the input and the temporary folder are as before.
func (tree trainingTree) train(t *testing.T, in, command string, flags ...string) harness.Outcome {
	t.Helper()
	temporary, before := t.TempDir(), harness.ReadFile(t, tree.path(in))
	outcome := harness.Command{Dir: string(tree), Env: []string{"TMPDIR=" + temporary},
		Args: slices.Concat([]string{string(gobolt), "optimize", in, "-o", "out", "--train", command}, flags)}.Run(t)
	if !bytes.Equal(before, harness.ReadFile(t, tree.path(in))) {
		t.Error("the input changed")
	}
	expectEmpty(t, temporary)
	return outcome
}

// expectTrained trains, and expects just the code that ran to move.
func (tree trainingTree) expectTrained(t *testing.T, in, command string, flags ...string) (stdout string) {
	t.Helper()
	got := tree.train(t, in, command, flags...)
	if got.Exit != 0 || !strings.HasSuffix(got.Stdout, " 48\n") {
		t.Fatalf("--train %q printed %q: %v", command, got.Stdout, got)
	}
	before, after := harness.ReadELF(t, tree.path(in)), harness.ReadELF(t, tree.path("out"))
	for name, want := range map[string]bool{"trained": true, "untrained": false} {
		if moved := before.Symbol(t, name).Value != after.Symbol(t, name).Value; moved != want {
			t.Errorf("--train %q: %s moved: %v", command, name, moved)
		}
	}
	return got.Stdout
}

func TestTrainProgram(t *testing.T) {
	t.Parallel()
	tree := newTrainingTree(t)
	tree.link(t, "bin/app", "testdata/train/main.c")
	if err := os.Symlink("bin/app", tree.path("alias")); err != nil {
		t.Fatal(err)
	}
	for in, want := range map[string]string{"bin/app": "app 48\n", "alias": "alias 48\n"} {
		if got := tree.expectTrained(t, in, "cd / && {}"); got != want {
			t.Errorf("%s printed %q, want %q", in, got, want)
		}
	}
	harness.WriteFile(t, tree.path("bin/optimized"), harness.ReadFile(t, tree.path("out")))
	if got := harness.Must(t, tree.path("bin/optimized")).Stdout; got != "optimized 48\n" {
		t.Errorf("the output printed %q", got)
	}

	harness.WriteFile(t, tree.path("more.fdata"), []byte("0 [unknown] 0 1 untrained 0 0 100\n"))
	if got := tree.train(t, "bin/app", "{}", "--data", "more.fdata"); got.Exit != 0 {
		t.Fatal(got)
	}
	before, after := harness.ReadELF(t, tree.path("bin/app")), harness.ReadELF(t, tree.path("out"))
	for _, name := range []string{"trained", "untrained"} {
		if before.Symbol(t, name).Value == after.Symbol(t, name).Value {
			t.Errorf("with --data too, %s did not move", name)
		}
	}
}

func TestTrainOddNames(t *testing.T) {
	t.Parallel()
	tree := newTrainingTree(t)
	for _, in := range []string{"a b:c/app", "bin/it's \"$(touch mark)\" `touch mark`;*\\\n{}é"} {
		tree.link(t, in, "testdata/train/main.c")
		if got, want := tree.expectTrained(t, in, "{}"), filepath.Base(in)+" 48\n"; got != want {
			t.Errorf("printed %q, want %q", got, want)
		}
		for _, command := range []string{`"{}"`, `'{}'`, `sh -c '{} x'`, `sh -c "{} x"`, `echo "$("{}")"`, `: \' && {}`} {
			tree.expectTrained(t, in, command)
		}
	}
	if _, err := os.Stat(tree.path("mark")); err == nil {
		t.Error("the shell ran a part of the file's name")
	}
}

func TestTrainLibrary(t *testing.T) {
	t.Parallel()
	const soname, linked = "-Wl,-soname,libpart.so", "-lpart -Wl,-rpath,$ORIGIN/../lib"
	for _, c := range []struct{ name, library, program, command string }{
		{"unfound", soname, "-lpart", "bin/app"},
		{"search_path", soname, "-lpart", "LD_LIBRARY_PATH=lib bin/app"},
		{"runpath", soname, linked + ",--enable-new-dtags", "bin/app"},
		{"rpath", soname, linked + ",--disable-new-dtags", "bin/app"},
		{"rpath_without_soname", "", linked + ",--disable-new-dtags", "bin/app"},
		{"dlopen_copy", "", "-DLOAD", "bin/app {}"},
		{"dlopen_original", soname, "-DLOAD", "bin/app lib/libpart.so"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			tree := newTrainingTree(t)
			tree.link(t, "lib/libpart.so", strings.Fields("-shared -fPIC "+c.library)...)
			harness.LinkC(t, tree.path("bin/app"), "bfd", append([]string{"testdata/train/main.c", "-L" + tree.path("lib")}, strings.Fields(c.program)...)...)
			tree.expectTrained(t, "lib/libpart.so", c.command)
		})
	}
}

func TestTrainErrors(t *testing.T) {
	t.Parallel()
	tree := newTrainingTree(t)
	tree.link(t, "bin/app", "testdata/train/main.c")
	tree.link(t, "lib/libpart.so", "-shared", "-fPIC")
	harness.WriteFile(t, tree.path("out"), []byte("old"))
	for _, c := range []struct{ in, command, want string }{
		{"bin/app", "{}; exit 3", "command failed: exit status 3"},
		{"bin/app", "{}; kill -KILL $$", "command failed: signal: killed"},
		{"bin/app", "test -x {}", "never ran"},
		{"lib/libpart.so", "bin/app", "never ran"},
	} {
		if got := tree.train(t, c.in, c.command); got.Exit != 1 || !strings.Contains(got.Stderr, c.want) {
			t.Errorf("--train %q: %v, want %q", c.command, got, c.want)
		}
		if string(harness.ReadFile(t, tree.path("out"))) != "old" {
			t.Fatalf("--train %q changed the output", c.command)
		}
	}
}

func TestTrainInterrupted(t *testing.T) {
	t.Parallel()
	tree, temporary := newTrainingTree(t), t.TempDir()
	tree.link(t, "bin/app", "testdata/train/main.c")
	cmd := exec.CommandContext(t.Context(), string(gobolt), "optimize", "bin/app", "-o", "out", "--train", "{}; sleep 100; echo survived")
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = string(tree), append(os.Environ(), "TMPDIR="+temporary), &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	stdout := bufio.NewReader(pipe)
	if _, err := stdout.ReadString('\n'); err != nil {
		t.Errorf("the command printed nothing: %v", err)
	}
	cmd.Process.Signal(syscall.SIGTERM)
	rest, _ := io.ReadAll(stdout)
	if err := cmd.Wait(); err == nil || len(rest) > 0 || stderr.String() != "gobolt: interrupted\n" {
		t.Errorf("got %v, %q and %q", err, rest, stderr.String())
	}
	expectEmpty(t, temporary)
	if _, err := os.Stat(tree.path("out")); err == nil {
		t.Error("an output was written")
	}
}
