package bindmount

import (
	"fmt"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// call is a system call, ready to be made by code that cannot allocate.
type call struct {
	number uintptr
	args   [5]uintptr
	texts  [5]*byte // where not nil, the argument is this address
}

// newCall takes arguments of the types int and string.
func newCall(number uintptr, args ...any) call {
	c := call{number: number}
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			c.texts[i] = unsafe.StringData(text + "\x00")
		} else {
			c.args[i] = uintptr(arg.(int))
		}
	}
	return c
}

// runInFork makes calls until one fails, in a child process: only a process
// with a single thread may join a user namespace.
func runInFork(calls []call) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// Go's signal handlers must not run in the child.
	var all, old unix.Sigset_t
	for i := range all.Val {
		all.Val[i] = ^all.Val[i]
	}
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &all, &old); err != nil {
		return err
	}
	pid, errno := fork(calls)
	unix.PthreadSigmask(unix.SIG_SETMASK, &old, nil)
	if errno != 0 {
		return errno
	}

	status, err := waitFor(int(pid), nil)
	switch {
	case err != nil:
		return err
	case status.Signaled():
		return fmt.Errorf("signal: %v", status.Signal())
	case status.ExitStatus() != 0:
		return syscall.Errno(status.ExitStatus())
	}
	return nil
}

// waitFor waits for a child to end. usage may be nil.
func waitFor(pid int, usage *unix.Rusage) (status unix.WaitStatus, err error) {
	for {
		_, err = unix.Wait4(pid, &status, 0, usage)
		if err != unix.EINTR {
			return status, err
		}
	}
}

// fork returns only in the parent. The child exits with the error of its last call. It
// lacks the other threads of Go's runtime, so it must not allocate or grow its stack.
//
//go:nosplit
//go:norace
func fork(calls []call) (pid uintptr, errno syscall.Errno) {
	pid, _, errno = syscall.RawSyscall6(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0, 0, 0, 0)
	if errno != 0 || pid != 0 {
		return pid, errno
	}
	for i := 0; i < len(calls) && errno == 0; i++ {
		c := &calls[i]
		for j := range c.args {
			c.args[j] += uintptr(unsafe.Pointer(c.texts[j]))
		}
		_, _, errno = syscall.RawSyscall6(c.number, c.args[0], c.args[1], c.args[2], c.args[3], c.args[4], 0)
	}
	for {
		syscall.RawSyscall6(unix.SYS_EXIT_GROUP, uintptr(errno), 0, 0, 0, 0, 0)
	}
}
