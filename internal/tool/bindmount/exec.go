package bindmount

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Command is a program to run with files in the place of others. These are mounted read-only and nosuid.
type Command struct {
	// Args[0] is looked up as execvp does it.
	Args, Env []string
	Mounts    []Mount
}

const (
	mountFailure = "cannot put the files in place"
	usersFailure = mountFailure + ": that takes CAP_SYS_ADMIN or a user namespace, and making one failed"
)

// Exec replaces this process with the command.
// If a mount or the execution fails, it is too late to return: the process writes a line,
// and exits with 1 for a mount, or as env(1) does with 126 or 127.
func Exec(ctx context.Context, c Command) error {
	if err := c.check(); err != nil {
		return err
	}
	ignored := make(chan []syscall.Signal, 1)
	go func() { ignored <- ignoredAtStart() }()
	users, err := c.userNamespace()
	if err != nil {
		return err
	}
	defer users.Close()

	l := newLauncher()
	l.ignore(<-ignored)
	if users != nil {
		l.joinUsers(int(users.Fd()))
	} else if c.needsUsers() {
		l.makeUsers(firstFreeAfterExec())
	}
	l.onFailure(syscall.Stderr, "gobolt: "+usersFailure, failed)
	l.add(0, c.mountCalls()...)
	l.onFailure(syscall.Stderr, "gobolt: "+mountFailure, failed)
	l.execute(c, syscall.Stderr, "gobolt: ")
	program, err := l.open()
	if err != nil {
		return err
	}
	defer program.Close()
	if users != nil {
		if _, err := unix.FcntlInt(users.Fd(), unix.F_SETFD, 0); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	err = syscall.Exec(descriptorPath(int(program.Fd())), []string{"gobolt"}, nil)
	return fmt.Errorf("%s: executing a program in memory through /proc: %w", mountFailure, err)
}

func failed(syscall.Errno) int { return 1 }

// firstFreeAfterExec returns the descriptor that the next program's first open will give.
func firstFreeAfterExec() int {
	for fd := 0; ; fd++ {
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err != nil || flags&unix.FD_CLOEXEC != 0 {
			return fd
		}
	}
}

func descriptorPath(fd int) string { return fmt.Sprint("/proc/self/fd/", fd) }

func (c Command) check() error {
	if len(c.Args) == 0 {
		return errors.New("there is no command")
	}
	if strings.ContainsRune(strings.Join(c.Args, ""), 0) {
		return errors.New("the command holds a zero byte")
	}
	return nil
}

func (c Command) needsUsers() bool { return len(c.Mounts) > 0 && !isCapable(unix.CAP_SYS_ADMIN) }

// makeUsers enters a new user namespace that knows only this user and group. Each open must give fd.
func (l *launcher) makeUsers(fd int) {
	write := func(file, text string) {
		l.add(0,
			newCall(unix.SYS_OPENAT, unix.AT_FDCWD, "/proc/self/"+file, unix.O_WRONLY),
			newCall(unix.SYS_WRITE, fd, text, len(text)),
			newCall(unix.SYS_CLOSE, fd))
	}
	l.add(0, newCall(unix.SYS_UNSHARE, unix.CLONE_NEWUSER))
	write("setgroups", "deny")
	write("uid_map", fmt.Sprintf("%d %[1]d 1", os.Geteuid()))
	write("gid_map", fmt.Sprintf("%d %[1]d 1", os.Getegid()))
}

func (l *launcher) joinUsers(fd int) {
	l.add(0, newCall(unix.SYS_SETNS, fd), newCall(unix.SYS_CLOSE, fd))
}

// userNamespace returns a new one that knows all users, which can be made only from outside.
// It is nil if none is needed, or this process may not change to other users anyway.
func (c Command) userNamespace() (*os.File, error) {
	if !c.needsUsers() || !mayChangeUsers() {
		return nil, nil
	}
	// A namespace starts with a process. This one waits for input until it is killed.
	holder := exec.Command("/bin/sh")
	holder.Env = []string{}
	holder.SysProcAttr = &syscall.SysProcAttr{}
	if err := askForNamespaces(holder.SysProcAttr); err != nil {
		return nil, err
	}
	holder.SysProcAttr.Cloneflags &^= unix.CLONE_NEWNS
	held, release, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer held.Close()
	defer release.Close()
	holder.Stdin = held
	if err := holder.Start(); err != nil {
		return nil, fmt.Errorf("%s: %w", usersFailure, err)
	}
	defer holder.Wait()
	defer holder.Process.Kill()
	proc := fmt.Sprint("/proc/", holder.Process.Pid)
	if !holds(proc, syscall.Stdin, held) {
		return nil, fmt.Errorf("%s: /proc does not show this program's children", mountFailure)
	}
	return os.Open(proc + "/ns/user")
}

func (c Command) mountCalls() (calls []call) {
	if len(c.Mounts) == 0 {
		return nil
	}
	calls = append(calls, newCall(unix.SYS_UNSHARE, unix.CLONE_NEWNS), isolateCall())
	const restricted = unix.MS_REMOUNT | unix.MS_BIND | unix.MS_RDONLY | unix.MS_NOSUID | unix.MS_NODEV
	for _, m := range c.Mounts {
		calls = append(calls, mountCall(m.Source, m.Target, "", unix.MS_BIND))
		if AllowsPrograms(m.Source) { // otherwise it is data, and noexec may be locked
			calls = append(calls, mountCall("", m.Target, "", restricted))
		}
	}
	return calls
}

// execute adds the last steps. A failure is reported on the descriptor out.
func (l *launcher) execute(c Command, out int, lead string) {
	path := lookPath(c.Args[0])
	env := l.list(c.Env)
	l.add(0, newCall(unix.SYS_EXECVE, path, l.list(c.Args), env))
	asScript := slices.Concat([]string{"/bin/sh", path}, c.Args[1:])
	l.add(unix.ENOEXEC, newCall(unix.SYS_EXECVE, "/bin/sh", l.list(asScript), env))
	l.onFailure(out, fmt.Sprintf("%scannot run %.200q", lead, c.Args[0]), func(errno syscall.Errno) int {
		if errno == unix.ENOENT {
			return 127
		}
		return 126
	})
}

// lookPath differs from exec.LookPath in that it settles for a file that cannot be
// executed, or else for "", so that execve gives the reason.
func lookPath(name string) (path string) {
	if name == "" || strings.Contains(name, "/") {
		return name
	}
	for _, dir := range filepath.SplitList(cmp.Or(os.Getenv("PATH"), "/bin:/usr/bin")) {
		candidate := cmp.Or(dir, ".") + "/" + name
		if _, err := exec.LookPath(candidate); err == nil {
			return candidate
		}
		if _, err := os.Stat(candidate); err == nil {
			path = candidate
		}
	}
	return path
}
