package application

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

const (
	ready = "test -e ready"
	load  = "echo >requests && head -n 1 answers && rm ready"
)

func newServer(t *testing.T) installation {
	t.Helper()
	in := newInstallation(t)
	harness.LinkC(t, in.path("server"), "bfd", "testdata/server.c")
	harness.Must(t, "mkfifo", "-m", "666", in.path("requests"), in.path("answers"))
	return in
}

// running returns the servers that were started and are still alive.
func (in installation) running(t *testing.T) (alive []string) {
	t.Helper()
	for pid := range strings.FieldsSeq(string(harness.ReadFile(t, in.path("pids")))) {
		if stat, _ := os.ReadFile("/proc/" + pid + "/stat"); bytes.Contains(stat, []byte("(server) ")) && !bytes.Contains(stat, []byte(") Z ")) {
			alive = append(alive, pid)
		}
	}
	return alive
}

func TestServerIsStartedLoadedAndStopped(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ prefix, flags, command string }{
		"in the foreground":   {"", "server", "{}"},
		"daemon":              {"", "server", "./server daemon"},
		"all files":           {"", "--all --only server", "./server daemon"},
		"without a namespace": {"./no_namespaces", "server", "{} daemon"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in := newServer(t)
			harness.Must(t, "gcc", "../counting/testdata/train/no_namespaces.c", "-o", in.path("no_namespaces"))
			in.prefix = strings.Fields(c.prefix)
			got := in.must(t, append([]string{"optimize", "-o", "fast", "--train", c.command, "--ready", ready, "--load", load}, strings.Fields(c.flags)...)...)
			if alive := in.running(t); len(alive) > 0 || got.Stdout == "" {
				t.Errorf("the servers %v are left, and the load printed %q", alive, got.Stdout)
			}
			out := in.path("fast")
			if name == "all files" {
				out = in.copyOf("server")
			}
			if !moved(t, in.path("server"), out, "serve") || moved(t, in.path("server"), out, "start_up") {
				t.Error("want the work to count, and not the start-up")
			}
		})
	}
}

func TestServerErrors(t *testing.T) {
	t.Parallel()
	for want, flags := range map[string][]string{
		`not ready within 1s (the last try said "not yet")`: {"--train", "{} daemon", "--ready", "echo not yet; false", "--load", load, "--timeout", "1"},
		"the load failed: it did not end within 1s":         {"--train", "{} daemon", "--load", "sleep 100", "--timeout", "1s"},
		"command failed: it did not end within 1s":          {"--train", "{} daemon; sleep 100", "--timeout", "1s", "--allow-failure"},
		"the load failed: exit status 4":                    {"--train", "{}", "--ready", ready, "--load", "exit 4"},
		"ended before it was ready (exit status 5)":         {"--train", ": >pids; exit 5", "--ready", "sleep 0.1; false", "--load", load},
		"the server failed: exit status 137":                {"--train", "{}; exit", "--ready", ready, "--load", "kill -KILL $(cat pids); sleep 1"},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			in := newServer(t)
			harness.WriteFile(t, in.path("pids"), nil)
			in.expectError(t, want, append([]string{"optimize", "server", "-o", "out"}, flags...)...)
			in.expectMissing(t, "out")
			if alive := in.running(t); len(alive) > 0 {
				t.Errorf("the servers %v are left", alive)
			}
		})
	}
}

func eventually(condition func() bool) bool {
	for range 3000 {
		if condition() {
			return true
		}
		time.Sleep(10 * time.Millisecond)
	}
	return false
}

func TestNoServerOutlivesGobolt(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		in := newServer(t)
		command := in.command("optimize", "--all", "-o", "fast", "--train", "trap '' TERM INT; ./server daemon", "--ready", ready, "--load", "touch loading; sleep 100")
		cmd := exec.CommandContext(t.Context(), command.Args[0], command.Args[1:]...)
		cmd.Dir, cmd.Env = command.Dir, append(os.Environ(), command.Env...)
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		if !eventually(func() bool { return syscall.Access(in.path("loading"), 0) == nil }) || len(in.running(t)) != 1 {
			t.Errorf("%v: the load did not start on a server", signal)
		}
		cmd.Process.Signal(signal)
		cmd.Wait()
		stopped := func() bool { return len(in.running(t)) == 0 }
		if !stopped() && (signal != syscall.SIGKILL || !eventually(stopped)) {
			t.Errorf("%v: the server is left", signal)
		}
		in.expectMissing(t, "fast")
		eventually(func() bool { return os.Remove(in.path("tmp")) == nil })
	}
}
