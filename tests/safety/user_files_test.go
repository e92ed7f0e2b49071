package safety

import (
	"bytes"
	"context"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gobolt/gobolt/rewrite"
	"github.com/gobolt/gobolt/tests/internal/harness"
)

func noErrors(t *testing.T, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

// contentsBelow returns every file and folder below a folder.
func contentsBelow(t *testing.T, dir string) map[string]string {
	t.Helper()
	contents := map[string]string{}
	noErrors(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		contents[path] = ""
		if err == nil && entry.Type().IsRegular() {
			contents[path] = string(harness.ReadFile(t, path))
		}
		return err
	}))
	return contents
}

func TestFailedCommandsChangeNoFile(t *testing.T) {
	t.Parallel()
	program := harness.BuildSample(t, "switches.c", "gcc -O2 bfd pie -gdwarf-5 -gsplit-dwarf")
	if parts, _ := filepath.Glob(program.Path("*.dwo")); len(parts) == 0 {
		t.Fatal("the build has no .dwo file for a failed command to harm")
	}
	counting := gobolt.Instrumented(t, program)
	counting.Output(t)
	gobolt.Must(t, "profile", "convert", program.Main(), harness.ProfileOf(counting.Main()), "-o", program.Path("app.fdata"))
	harness.WriteFile(t, program.Path("notes.txt"), []byte("my notes\n"))
	harness.WriteFile(t, program.Path("ci.yaml"), []byte("---\njobs: []\n"))
	before := contentsBelow(t, program.Dir)
	for _, line := range []string{
		"optimize APP -o APP --data app.fdata --report page.html --stats /dev/full",
		"optimize APP -o APP --data app.fdata --report /dev/full --stats stats.json",
		"optimize APP -o /dev/full --data app.fdata --report page.html --stats stats.json",
		"optimize APP -o out --data app.fdata --stats notes.txt",
		"optimize APP -o out --data app.fdata --report notes.txt",
		"instrument APP -o APP --stats /dev/full",
		"APP -o /dev/full -data app.fdata -w copy.yaml",
		"APP -o out -data app.fdata -w ci.yaml",
		"APP -aggregate-only -p app.fdata -o new.fdata -w /dev/full",
		"APP -aggregate-only -p app.fdata -o notes.txt",
		"profile merge app.fdata -o notes.txt",
		"profile merge app.fdata -o APP",
		"profile convert APP app.fdata -o ci.yaml",
	} {
		args := strings.Fields(string(gobolt) + " " + strings.ReplaceAll(line, "APP", program.Main()))
		if got := (harness.Command{Args: args, Dir: program.Dir}).Run(t); got.Exit != 1 {
			t.Errorf("%s: %v", line, got)
		}
		if !maps.Equal(before, contentsBelow(t, program.Dir)) {
			t.Fatalf("%s: changed or left a file", line)
		}
	}
	for range 2 { // the second time over its own files
		gobolt.Must(t, "profile", "convert", program.Main(), program.Path("app.fdata"), "-o", program.Path("copy.yaml"))
		gobolt.Must(t, "profile", "merge", program.Path("app.fdata"), "-o", program.Path("app.fdata"))
		gobolt.Must(t, "optimize", program.Main(), "-o", program.Path("out"), "--shuffle", "1", "--stats", program.Path("stats"), "--report", program.Path("page"))
	}
}

func TestKillLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	program := harness.BuildSample(t, "switches.c", "gcc -O2 bfd pie")
	pipe := filepath.Join(t.TempDir(), "profile")
	noErrors(t, unix.Mkfifo(pipe, 0o600))
	before := contentsBelow(t, program.Dir)
	cmd := exec.Command(string(gobolt), "optimize", program.Main(), "-o", program.Main(), "--data", pipe, "--report", program.Path("page.html"))
	noErrors(t, cmd.Start())
	// This returns once gobolt reads the profile, and so has begun its outputs.
	writer, err := os.OpenFile(pipe, os.O_WRONLY, 0)
	noErrors(t, err, cmd.Process.Kill())
	defer writer.Close()
	if cmd.Wait() == nil || !maps.Equal(before, contentsBelow(t, program.Dir)) {
		t.Error("gobolt ended by itself, or left a file")
	}
}

func TestInputThatChangesIsAnError(t *testing.T) {
	t.Parallel()
	original := harness.ReadFile(t, harness.BuildSample(t, "broad.c", "gcc -O2 bfd pie -g").Main())
	for what, change := range map[string]func(path string) error{
		"emptied":  func(path string) error { return os.Truncate(path, 0) },
		"halved":   func(path string) error { return os.Truncate(path, int64(len(original)/2)) },
		"grown":    func(path string) error { return os.Truncate(path, int64(len(original)+1)) },
		"relinked": func(path string) error { return os.Rename(harness.FileWith(t, []byte("newer")), path) },
	} {
		for step := range 6 {
			path := harness.FileWith(t, original)
			var changed map[string]string
			_, err := rewrite.Optimize(context.Background(), rewrite.Options{Input: path, Output: path, Shuffle: true, Verify: true, Threads: 4,
				Progress: func(p rewrite.Progress) {
					if p.Done == step {
						noErrors(t, change(path))
						changed = contentsBelow(t, filepath.Dir(path))
					}
				}})
			if err == nil || !strings.HasPrefix(err.Error(), path+": ") || !strings.Contains(err.Error(), "while it was being") {
				t.Errorf("%s at step %d: got %v", what, step, err)
			}
			if !maps.Equal(changed, contentsBelow(t, filepath.Dir(path))) {
				t.Errorf("%s at step %d: the folder changed", what, step)
			}
		}
	}
}

const (
	otherUser  = 12345
	capability = "security.capability"
)

// attributes is what a file has besides its content.
type attributes struct {
	mode, user, group uint32
	extended          string
}

func attributesOf(t *testing.T, path string) attributes {
	t.Helper()
	var info unix.Stat_t
	noErrors(t, unix.Stat(path, &info))
	a := attributes{mode: info.Mode &^ unix.S_IFMT, user: info.Uid, group: info.Gid}
	for _, name := range []string{"user.origin", "system.posix_acl_access", capability} {
		value := make([]byte, 256)
		if n, err := unix.Getxattr(path, name, value); err == nil {
			a.extended += name + "=" + string(value[:n]) + "\n"
		}
	}
	return a
}

// privilegedProgram returns a set-ID program of another user, in a folder that all can write to.
func privilegedProgram(t *testing.T) string {
	if os.Geteuid() != 0 {
		t.Skip("only root can give files away")
	}
	dir, err := os.MkdirTemp("", "gobolt-test")
	noErrors(t, err, os.Chmod(dir, 0o777))
	t.Cleanup(func() { os.RemoveAll(dir) })
	path := filepath.Join(dir, "app")
	harness.WriteFile(t, path, harness.ReadFile(t, harness.BuildSample(t, "switches.c", "gcc -O2 bfd pie").Main()))
	const (
		bindService = "\x01\x00\x00\x02" + "\x00\x04\x00\x00" + "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"
		noID        = "\xff\xff\xff\xff"
		// The owner, the user 7, the group, the mask and the others.
		accessList = "\x02\x00\x00\x00" + "\x01\x00\x07\x00" + noID + "\x02\x00\x04\x00\x07\x00\x00\x00" +
			"\x04\x00\x05\x00" + noID + "\x10\x00\x05\x00" + noID + "\x20\x00\x05\x00" + noID
	)
	noErrors(t, os.Chown(path, otherUser, otherUser), unix.Setxattr(path, "system.posix_acl_access", []byte(accessList), 0), unix.Chmod(path, 0o6755),
		unix.Setxattr(path, "user.origin", []byte("build 7"), 0), unix.Setxattr(path, capability, []byte(bindService), 0))
	return path
}

func TestOwnerAndAttributesAreKept(t *testing.T) {
	t.Parallel()
	path := privilegedProgram(t)
	want := attributesOf(t, path)
	for _, out := range []string{path + ".opt", path} {
		gobolt.Shuffle(t, path, out, 1)
		harness.Must(t, out)
		if got := attributesOf(t, out); got != want {
			t.Errorf("%s has %#v, want %#v", out, got, want)
		}
	}
}

func expectUnprivileged(t *testing.T, path string) {
	t.Helper()
	if got := attributesOf(t, path); got.mode != 0o755 || strings.Contains(got.extended, capability) {
		t.Errorf("%s has %#v", path, got)
	}
}

func TestPrivilegesNeverPassToAnotherOwner(t *testing.T) {
	t.Parallel()
	path := privilegedProgram(t)
	tool, before := filepath.Join(filepath.Dir(path), "gobolt"), harness.ReadFile(t, path)
	harness.WriteFile(t, tool, harness.ReadFile(t, string(gobolt)))
	asThirdUser := func(out string) (string, error) {
		cmd := exec.Command(tool, "optimize", path, "-o", out, "--shuffle", "1")
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: otherUser + 1, Gid: otherUser + 1}}
		said, err := cmd.CombinedOutput()
		return string(said), err
	}
	if said, err := asThirdUser(path + ".opt"); err != nil || !strings.Contains(said, "set-ID") {
		t.Fatalf("%v: %s", err, said)
	}
	expectUnprivileged(t, path+".opt")
	if said, err := asThirdUser(path); err == nil || !strings.Contains(said, "set-ID") || !bytes.Equal(before, harness.ReadFile(t, path)) {
		t.Errorf("in place: %v: %s", err, said)
	}
}

func TestInstrumentedCopyIsPrivilegedOnlyWithAPrivateProfile(t *testing.T) {
	t.Parallel()
	path := privilegedProgram(t)
	gobolt.Must(t, "instrument", path, "-o", path+".inst")
	expectUnprivileged(t, path+".inst")
	if got := gobolt.Try(t, "instrument", path, "-o", path); got.Exit != 1 {
		t.Errorf("in place: %v", got)
	}
	private := t.TempDir()
	noErrors(t, os.Chmod(private, 0o700))
	gobolt.Must(t, "instrument", path, "-o", path+".inst", "--instrumentation-file", filepath.Join(private, "profile"))
	if got, want := attributesOf(t, path+".inst"), attributesOf(t, path); got != want {
		t.Errorf("got %#v, want %#v", got, want)
	}
}
