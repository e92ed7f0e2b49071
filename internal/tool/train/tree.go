package train

import (
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gobolt/gobolt/internal/tool/procfs"
)

// A daemon leaves its parent, its process group and its session, and often overwrites its environment.
// It keeps its resource limits, which anyone may read. So a command gets a random number as its limit
// on file locks, which Linux does not enforce, and its processes are those that have this mark, those
// in its own mount namespace, and their descendants.

// mark is the number by which the processes of a run are known.
type mark uint64

func newMark() mark { return mark(1<<40 + rand.Uint64N(1<<40)) }

// Streams are the command's standard files.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// launch is a shell command, and the way to start it.
type launch struct {
	script string
	env    []string
	start  func(*exec.Cmd) error
	mark   mark
}

// tree is a command that was started, with all of its processes.
type tree struct {
	cmd  *exec.Cmd
	mark mark
	// namespace has no processes unless the command has one of its own.
	namespace procfs.Namespace
	// exited closes when the shell has ended. That keeps its process number until stop.
	exited chan struct{}
}

const (
	// interruptGrace is how long an interrupted command has to end by itself, and stopGrace how long a server has.
	interruptGrace = 2 * time.Second
	stopGrace      = 30 * time.Second
	pollInterval   = 20 * time.Millisecond
)

func (l launch) begin(streams Streams) (*tree, error) {
	held, release, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer held.Close()
	defer release.Close()

	// The shell waits until it has the mark.
	cmd := exec.Command("/bin/sh", "-c", `read -r _ <&3 && exec /bin/sh -c -- "$1" 3<&-`, "sh", l.script)
	cmd.ExtraFiles = []*os.File{held}
	cmd.Env = append(os.Environ(), l.env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = streams.In, streams.Out, streams.Err
	// A group of its own keeps a script's "kill 0" from us, but could not use the terminal.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: !hasTerminal()}
	cmd.WaitDelay = interruptGrace
	if err := l.start(cmd); err != nil {
		return nil, err
	}
	pid := cmd.Process.Pid
	t := &tree{cmd: cmd, mark: l.mark, namespace: procfs.ForeignNamespace(pid), exited: make(chan struct{})}
	// This fails only under a lower hard limit, and the descendants are found even so.
	_ = unix.Prlimit(pid, unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: uint64(l.mark), Max: unix.RLIM_INFINITY}, nil)
	go func() {
		defer close(t.exited)
		for unix.Waitid(unix.P_PID, pid, nil, unix.WEXITED|unix.WNOWAIT, nil) == unix.EINTR {
		}
	}()
	release.WriteString("\n")
	return t, nil
}

func hasTerminal() bool {
	tty, err := os.Open("/dev/tty")
	if err == nil {
		tty.Close()
	}
	return err == nil
}

func (t *tree) hasExited() bool {
	select {
	case <-t.exited:
		return true
	default:
		return false
	}
}

// members returns the processes that are alive.
func (t *tree) members() (found []int) {
	shell := t.cmd.Process.Pid
	if !t.hasExited() {
		found = append(found, shell)
	}
	children := map[int][]int{}
	for _, pid := range procfs.All() {
		parent, alive := procfs.Parent(pid)
		switch {
		case !alive || pid == shell:
		case procfs.HasLimit(pid, uint64(t.mark)) || t.namespace.Has(pid):
			found = append(found, pid)
		default:
			children[parent] = append(children[parent], pid)
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
	}
	return found
}

// await gives the processes time to end: the grace, or interruptGrace from the moment that hurry closes.
func (t *tree) await(hurry <-chan struct{}, grace time.Duration) {
	for deadline := time.Now().Add(grace); len(t.members()) > 0 && time.Now().Before(deadline); {
		select {
		case <-hurry:
			hurry = nil
			deadline = time.Now().Add(min(interruptGrace, time.Until(deadline)))
		case <-time.After(pollInterval):
		}
	}
}

// stop asks all processes to end, kills those that await gives up on, and returns how the shell ended.
func (t *tree) stop(hurry <-chan struct{}, grace time.Duration) error {
	// Only the first are asked: what they start in order to shut down must be left to finish.
	if t.signal(syscall.SIGTERM) > 0 {
		t.await(hurry, grace)
		for deadline := time.Now().Add(interruptGrace); t.signal(syscall.SIGKILL) > 0 && time.Now().Before(deadline); {
			time.Sleep(pollInterval)
		}
	}
	<-t.exited
	t.namespace.Close()
	if err := t.cmd.Wait(); !errors.Is(err, exec.ErrWaitDelay) {
		return err
	}
	return nil // it succeeded, and did not read all of its input
}

// signal returns the number of processes that it reached.
func (t *tree) signal(signal syscall.Signal) int {
	return len(slices.DeleteFunc(t.members(), func(pid int) bool { return syscall.Kill(pid, signal) != nil }))
}
