package counting

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

const asNobody = "setpriv --reuid 65534 --regid 65534 --clear-groups"

// trainingPlace is a setting in which gobolt may find itself.
type trainingPlace struct {
	trainingTree
	prefix []string // goes before gobolt's command line
	mounts bool
	user   string
}

// inEachPlace runs check in a tree that all users may write to. Only root can try the places of other users.
func inEachPlace(t *testing.T, check func(*testing.T, trainingPlace)) {
	t.Parallel()
	confine := filepath.Join(t.TempDir(), "no_namespaces")
	harness.Must(t, "gcc", "testdata/train/no_namespaces.c", "-o", confine)
	self := strings.TrimSpace(harness.Must(t, "id", "-u").Stdout)
	places := map[string]trainingPlace{
		"namespace": {mounts: true, user: self},
		"container": {prefix: []string{confine}, user: self},
	}
	if os.Geteuid() == 0 {
		const noexec = `for d in "$TMPDIR" /var/tmp; do mount --bind $d $d && mount -o remount,bind,noexec $d || exit; done; exec "$@"`
		places["user"] = trainingPlace{prefix: strings.Fields(asNobody), mounts: true, user: "65534"}
		places["user_noexec"] = trainingPlace{prefix: slices.Concat([]string{"unshare", "-m", "sh", "-c", noexec, "sh"}, strings.Fields(asNobody)), mounts: true, user: "65534"}
		places["root_that_cannot_mount"] = trainingPlace{prefix: strings.Fields("setpriv --bounding-set -sys_admin"), mounts: true, user: self}
	}
	for name, place := range places {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			place.trainingTree = newTrainingTree(t)
			harness.Must(t, "cp", string(gobolt), place.path("gobolt"))
			harness.Must(t, "mkdir", place.path("tmp"), place.path("bin"))
			harness.Must(t, "chmod", "777", filepath.Dir(place.path("")), place.path(""), place.path("tmp"), place.path("bin"))
			check(t, place)
		})
	}
}

// command optimizes in to the file "out".
func (p trainingPlace) command(in, script string) harness.Command {
	return harness.Command{Dir: p.path(""), Env: []string{"TMPDIR=" + p.path("tmp"), "PATH=" + os.Getenv("PATH") + ":" + p.path("bin")},
		Args: slices.Concat(p.prefix, []string{p.path("gobolt"), "optimize", in, "-o", "out", "--train", script})}
}

func (p trainingPlace) expectTrained(t *testing.T, in, script string) (stdout string) {
	t.Helper()
	got := p.command(in, script).Run(t)
	if got.Exit != 0 {
		t.Fatalf("--train %q: %v", script, got)
	}
	before, after := harness.ReadELF(t, p.path(in)), harness.ReadELF(t, p.path("out"))
	if before.Symbol(t, "trained").Value == after.Symbol(t, "trained").Value {
		t.Errorf("--train %q: the function that ran did not move", script)
	}
	expectEmpty(t, p.path("tmp"))
	return got.Stdout
}

func TestTrainingReachesTheProgram(t *testing.T) {
	inEachPlace(t, func(t *testing.T, p trainingPlace) {
		p.link(t, "bin/app", "testdata/train/main.c")
		harness.Must(t, "mkdir", p.path("far"))
		harness.Must(t, "ln", p.path("bin/app"), p.path("far/hard"))
		harness.Must(t, "ln", "-s", "app", p.path("bin/soft"))
		scripts := map[string]string{"id -u; {}": p.user + "\napp 48\n", "bin/app": "app 48\n", "bin/soft": "soft 48\n", "env -i {}": "app 48\n", `cd / && "$(command -v app)"`: "app 48\n"}
		scripts["cd far && ./hard"] = "hard 48\n"
		if p.mounts {
			scripts["cd bin && env -i ./a*p"] = "app 48\n"
		}
		if p.user == "0" {
			scripts[asNobody+" {}"] = "app 48\n"
		}
		for script, want := range scripts {
			if got := p.expectTrained(t, "bin/app", script); got != want {
				t.Errorf("--train %q printed %q, want %q", script, got, want)
			}
		}
	})
}

func TestTrainingReachesTheLibrary(t *testing.T) {
	inEachPlace(t, func(t *testing.T, p trainingPlace) {
		p.link(t, "lib/libpart.so", "-shared", "-fPIC", "testdata/train/tls.c")
		harness.LinkC(t, p.path("bin/app"), "bfd", "testdata/train/main.c", "-L"+p.path("lib"), "-lpart", "-Wl,-rpath,$ORIGIN/../lib")
		harness.LinkC(t, p.path("bin/lost"), "bfd", "testdata/train/main.c", "-L"+p.path("lib"), "-lpart")
		p.expectTrained(t, "lib/libpart.so", "bin/app")
		p.expectTrained(t, "lib/libpart.so", "bin/lost")
		if p.user == "0" {
			p.expectTrained(t, "lib/libpart.so", asNobody+" bin/app")
		}
		if p.mounts {
			p.expectTrained(t, "lib/libpart.so", "env -i bin/app")
		}

		musl := func(args ...string) {
			harness.Must(t, append([]string{"musl-gcc", "-O2", harness.KeepRelocations}, args...)...)
		}
		harness.Must(t, "mkdir", "-p", p.path("musl/private"))
		musl("-shared", "-fPIC", "testdata/train/base.c", "-o", p.path("musl/private/libbase.so"))
		musl("-shared", "-fPIC", "testdata/train/part.c", "-o", p.path("musl/libpart.so"), "-L"+p.path("musl/private"), "-lbase", "-Wl,-rpath,$ORIGIN/private")
		musl("testdata/train/main.c", "-o", p.path("musl/app"), "-L"+p.path("musl"), "-lpart", "-Wl,-rpath,$ORIGIN,-rpath-link,"+p.path("musl/private"))
		p.expectTrained(t, "musl/libpart.so", "musl/app")
	})
}

func TestTrainingKeepsWhatItWrites(t *testing.T) {
	inEachPlace(t, func(t *testing.T, p trainingPlace) {
		p.link(t, "bin/app", "testdata/train/main.c")
		for _, name := range []string{"log", "log.1", "state"} {
			harness.WriteFile(t, p.path("bin/app."+name), []byte("old "+name))
		}
		const script = `{} > {}.results; mkdir {}.d; printf deep > {}.d/file; printf up > "$(dirname {})/../above"
			mv {}.log.1 {}.log.2; mv {}.log {}.log.1; printf fresh > {}.log; printf new > {}.next; mv -f {}.next {}.state; exit 1`
		if got := p.command("bin/app", script).Run(t); !strings.Contains(got.Stderr, "command failed") {
			t.Fatal(got)
		}
		for name, want := range map[string]string{"bin/app.results": "app 48\n", "bin/app.d/file": "deep", "above": "up",
			"bin/app.log": "fresh", "bin/app.log.1": "old log", "bin/app.log.2": "old log.1", "bin/app.state": "new"} {
			if got := string(harness.ReadFile(t, p.path(name))); got != want {
				t.Errorf("%s holds %q, want %q", name, got, want)
			}
		}
		expectEmpty(t, p.path("tmp"))
	})
}

func TestKilledTrainingLeavesNothing(t *testing.T) {
	inEachPlace(t, func(t *testing.T, p trainingPlace) {
		p.link(t, "bin/app", "testdata/train/main.c")
		original := harness.ReadFile(t, p.path("bin/app"))
		command := p.command("bin/app", "{}; read -r _")
		cmd := exec.CommandContext(t.Context(), command.Args[0], command.Args[1:]...)
		cmd.Dir, cmd.Env = command.Dir, append(os.Environ(), command.Env...)
		stdin, _ := cmd.StdinPipe()
		defer stdin.Close()
		stdout, _ := cmd.StdoutPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
			t.Errorf("the command printed nothing: %v", err)
		}
		if !slices.Equal(harness.ReadFile(t, p.path("bin/app")), original) {
			t.Error("other processes see the copy")
		}
		cmd.Process.Kill()
		cmd.Wait()
		for range 3000 {
			if left, _ := os.ReadDir(p.path("tmp")); len(left) == 0 {
				break
			}
			time.Sleep(10 * time.Millisecond)
		}
		expectEmpty(t, p.path("tmp"))
	})
}

func TestTrainTheLoader(t *testing.T) {
	t.Parallel()
	tree := newTrainingTree(t)
	tree.link(t, "bin/app", "testdata/train/main.c")
	harness.Must(t, "musl-gcc", "testdata/train/main.c", "testdata/train/part.c", "testdata/train/base.c", "-o", tree.path("bin/musl"))
	for loader, program := range map[string]string{"/lib64/ld-linux-x86-64.so.2": "bin/app", "/lib/ld-musl-x86_64.so.1": "bin/musl"} {
		// A loader can also be run as a command, which is how ldd works.
		program, out := tree.path(program), tree.path("loader")
		if result := gobolt.Optimize(t, loader, out, "--train", program+" && {} "+program); result.Functions.Moved == 0 {
			t.Errorf("%s: nothing moved", loader)
		}
		if got := harness.Must(t, out, program).Stdout; !strings.HasSuffix(got, " 48\n") {
			t.Errorf("under the optimized %s the program printed %q", loader, got)
		}
	}
}
