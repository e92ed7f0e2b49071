package execwatch

import (
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The arguments of mmap.
const mmapProtection, mmapFlags, mmapFile = 2, 3, 4

// filter holds each mmap of a file's code. What the kernel maps at exec is seen at the
// first calls of a program: C libraries make set_tid_address, and Go sched_getaffinity.
// Holding exec itself would also hold the thread that has forked, and so Go's collector.
func filter() []unix.SockFilter {
	const numberAt, machineAt, argumentsAt = 0, 4, 16
	const hold, allow = 10, 11 // positions below
	machine := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	var program []unix.SockFilter
	add := func(code uint16, value uint32) { program = append(program, unix.SockFilter{Code: code, K: value}) }
	load := func(offset uint32) { add(unix.BPF_LD|unix.BPF_W|unix.BPF_ABS, offset) }
	branch := func(test uint16, value uint32, ifSo, ifNot int) {
		skip := func(to int) uint8 { return uint8(max(0, to-len(program)-1)) }
		program = append(program, unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: skip(ifSo), Jf: skip(ifNot)})
	}
	const next = 0

	load(machineAt)
	branch(unix.BPF_JEQ, machine, next, allow)
	load(numberAt)
	branch(unix.BPF_JEQ, unix.SYS_SET_TID_ADDRESS, hold, next)
	branch(unix.BPF_JEQ, unix.SYS_SCHED_GETAFFINITY, hold, next)
	branch(unix.BPF_JEQ, unix.SYS_MMAP, next, allow)
	load(argumentsAt + 8*mmapProtection)
	branch(unix.BPF_JSET, unix.PROT_EXEC, next, allow)
	load(argumentsAt + 8*mmapFlags)
	branch(unix.BPF_JSET, unix.MAP_ANONYMOUS, allow, hold)
	add(unix.BPF_RET|unix.BPF_K, unix.SECCOMP_RET_USER_NOTIF)
	add(unix.BPF_RET|unix.BPF_K, unix.SECCOMP_RET_ALLOW)
	return program
}

// listener is the descriptor on which the kernel tells of the calls that it holds.
type listener uintptr

// installFilter gives the calling thread the filter.
func installFilter() (listener, error) {
	instructions := filter()
	program := unix.SockFprog{Len: uint16(len(instructions)), Filter: &instructions[0]}
	install := func() (listener, syscall.Errno) {
		const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
		fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
		return listener(fd), errno
	}
	l, errno := install()
	// Only root may have a filter and keep the effect of set-ID bits. In a user namespace they have none anyway.
	if errno == unix.EACCES && unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == nil {
		l, errno = install()
	}
	if errno != 0 {
		return 0, errno
	}
	return l, nil
}

// heldCall is the kernel's struct seccomp_notif.
type heldCall struct {
	ID        uint64
	Thread, _ uint32
	Number    int32
	_         uint32
	_         uint64
	Args      [6]uint64
}

// await reports whether a call is held. It returns false once quitting is at its end, or no process is left.
func (l listener) await(quitting *os.File) bool {
	waits := []unix.PollFd{{Fd: int32(l), Events: unix.POLLIN}, {Fd: int32(quitting.Fd()), Events: unix.POLLIN}}
	for {
		_, err := unix.Poll(waits, -1)
		if err != unix.EINTR {
			return err == nil && waits[1].Revents == 0 && waits[0].Revents&unix.POLLHUP == 0
		}
	}
}

// receive fails if a signal has just interrupted the call.
func (l listener) receive() (*heldCall, error) {
	call := new(heldCall)
	return call, l.control(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(call))
}

func (l listener) resume(call *heldCall) {
	response := struct {
		ID, _    uint64
		_, Flags uint32
	}{ID: call.ID, Flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
	// This fails only if the process has gone, or has been interrupted.
	for l.control(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response)) == unix.EINTR {
	}
}

func (l listener) control(request uintptr, argument unsafe.Pointer) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(l), request, uintptr(argument)); errno != 0 {
		return errno
	}
	return nil
}

func (l listener) close() { unix.Close(int(l)) }
