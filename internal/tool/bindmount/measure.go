package bindmount

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gobolt/gobolt/internal/tool/procfs"
)

// Usage is how a command ended, and what it and the children that it waited for have used.
type Usage struct {
	Status unix.WaitStatus
	Wall   time.Duration
	unix.Rusage
}

// The descriptors of a measuring launcher.
const (
	programFD = 3 + iota
	controlFD // a socket: the launcher sends a process ID and any error, and is sent the start
	lifeFD    // a pipe that ends when the command is to be killed
	usersFD   // closed if there is no user namespace to join
)

// Measure runs the command in a session of its own, and then kills what is left of it.
//
// The figures do not cover the mounting, nor this process, whose peak of memory a child would inherit.
// For that, the launcher mounts, and then forks a sibling to execute the command. It stays behind to keep
// the namespace, which is slow to take down, and to kill the command's group even if this process is killed.
func Measure(ctx context.Context, c Command, stdin, stdout, stderr *os.File) (Usage, error) {
	if err := c.check(); err != nil {
		return Usage{}, err
	}
	users, err := c.userNamespace()
	if err != nil {
		return Usage{}, err
	}
	defer users.Close()
	program, err := measuringLauncher(c, users != nil).open()
	if err != nil {
		return Usage{}, err
	}
	defer program.Close()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return Usage{}, err
	}
	control, theirControl := os.NewFile(uintptr(pair[0]), "control"), os.NewFile(uintptr(pair[1]), "control")
	defer control.Close()
	defer theirControl.Close()
	theirLife, life, err := os.Pipe()
	if err != nil {
		return Usage{}, err
	}
	defer theirLife.Close()
	defer life.Close()

	keeper := &exec.Cmd{
		Path: descriptorPath(programFD), Args: []string{"gobolt"},
		Stdin: stdin, Stdout: stdout, Stderr: stderr,
		ExtraFiles:  []*os.File{program, theirControl, theirLife, users},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := keeper.Start(); err != nil {
		return Usage{}, fmt.Errorf("executing a program in memory through /proc: %w", err)
	}
	defer keeper.Wait()
	defer syscall.Kill(-keeper.Process.Pid, syscall.SIGKILL)
	theirControl.Close()
	if len(c.Mounts) > 0 {
		defer killNamespaceOf(keeper.Process.Pid)
	}
	return supervise(ctx, control)
}

func measuringLauncher(c Command, hasUsers bool) *launcher {
	const forked = syscall.Errno(1 << 12) // the state of the one that stays behind; no errno is as large
	l := newLauncher()
	pid, scratch := l.data(int32(0)), l.data(byte(0))
	for _, fd := range []int{programFD, controlFD, lifeFD} {
		l.add(0, newCall(unix.SYS_FCNTL, fd, unix.F_SETFD, unix.FD_CLOEXEC))
	}
	if hasUsers {
		l.joinUsers(usersFD)
	} else if c.needsUsers() {
		l.makeUsers(usersFD)
	}
	l.onFailure(controlFD, usersFailure, failed)
	l.add(0, c.mountCalls()...)
	l.add(0, newCall(unix.SYS_CLONE, unix.CLONE_PARENT|unix.CLONE_PARENT_SETTID|int(unix.SIGCHLD), 0, pid))
	l.steps[len(l.steps)-1].IfPositive = uint64(forked)
	l.add(forked,
		newCall(unix.SYS_WRITE, controlFD, startMark, len(startMark)),
		newCall(unix.SYS_WRITE, controlFD, pid, 4),
		newCall(unix.SYS_CLOSE, controlFD),
		newCall(unix.SYS_READ, lifeFD, scratch, 1),
		newCall(unix.SYS_KILL, 0, int(unix.SIGKILL)))
	l.onFailure(controlFD, mountFailure, failed)
	l.add(0, newCall(unix.SYS_READ, controlFD, scratch, 1))
	l.execute(c, controlFD, "")
	return l
}

// startMark comes before the process ID. No error starts with it.
const startMark = "\n"

// supervise starts the command that a launcher has made ready, and waits for it.
func supervise(ctx context.Context, control *os.File) (Usage, error) {
	first := make([]byte, len(startMark)+4)
	if _, err := io.ReadFull(control, first); err != nil {
		return Usage{}, fmt.Errorf("the command's launcher ended early: %w", err)
	}
	if string(first[:len(startMark)]) != startMark {
		rest, _ := io.ReadAll(control)
		return Usage{}, errors.New(strings.TrimSpace(string(first) + string(rest)))
	}
	pid := int(binary.NativeEndian.Uint32(first[len(startMark):]))
	process, err := os.FindProcess(pid)
	if err != nil {
		return Usage{}, err
	}
	defer process.Release()
	defer context.AfterFunc(ctx, func() { process.Kill() })()

	var u Usage
	start := time.Now()
	control.WriteString(startMark) // if this fails the process has died, which its status tells
	u.Status, err = waitFor(pid, &u.Rusage)
	u.Wall = time.Since(start)
	if failure, _ := io.ReadAll(control); len(failure) > 0 {
		err = errors.New(strings.TrimSpace(string(failure)))
	}
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	return u, err
}

// killNamespaceOf reaches the processes that have left the command's group, as daemons do.
// It does nothing unless keeper is in another mount namespace.
func killNamespaceOf(keeper int) {
	namespace := procfs.ForeignNamespace(keeper)
	defer namespace.Close()
	// One that was forking may have left a child, so look again until none is new.
	killed := map[int]bool{keeper: true}
	for known := 0; known < len(killed); {
		known = len(killed)
		for _, pid := range procfs.All() {
			if !killed[pid] && namespace.Has(pid) {
				killed[pid] = true
				syscall.Kill(pid, syscall.SIGKILL)
			}
		}
	}
}
