package bindmount

// Only a process with a single thread may join a user namespace, and a Go program never is one.
// So Exec and Measure execute a launcher: a program of a few kilobytes, made in memory, which is
// a list of system calls and the loop that makes them.
//
// The launcher has a state, at first 0. It skips each step that is for another state.
// A call that fails sets the state to its errno.

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The launcher's file is mapped twice: as code, and as data.
const (
	codeAddress = 0x400000
	dataAddress = 0x800000
	loopOffset  = 256
	loopSize    = 256
	// listOffset is where the loop finds the address of the first step.
	listOffset = loopOffset + loopSize
)

// step is a call as the loop reads it.
type step struct {
	State uint64
	// IfPositive, unless it is 0, is the state after a result above 0.
	IfPositive uint64
	Number     uint64
	Args       [5]uint64
}

type launcher struct {
	file  []byte
	steps []step
}

func newLauncher() *launcher {
	return &launcher{file: make([]byte, listOffset+8, 64<<10), steps: make([]step, 0, 1024)}
}

// data adds a value of fixed size, and returns its address.
func (l *launcher) data(value any) int {
	l.file = append(l.file, make([]byte, -len(l.file)&7)...)
	address := dataAddress + len(l.file)
	l.file, _ = binary.Append(l.file, binary.NativeEndian, value)
	return address
}

func (l *launcher) text(s string) int { return l.data([]byte(s + "\x00")) }

// list adds an array such as argv.
func (l *launcher) list(texts []string) int {
	var addresses []uint64
	for _, s := range texts {
		addresses = append(addresses, uint64(l.text(s)))
	}
	return l.data(append(addresses, 0))
}

// add adds calls to be made in a state.
func (l *launcher) add(state syscall.Errno, calls ...call) {
	for _, c := range calls {
		s := step{State: uint64(state), Number: uint64(c.number)}
		for i, arg := range c.args {
			s.Args[i] = uint64(arg)
			if c.texts[i] != nil {
				s.Args[i] = uint64(l.text(unix.BytePtrToString(c.texts[i])))
			}
		}
		l.steps = append(l.steps, s)
	}
}

// onFailure ends the launcher if a call has failed, with a line on the descriptor out.
func (l *launcher) onFailure(out int, lead string, status func(syscall.Errno) int) {
	for errno := syscall.Errno(1); errno <= unix.EHWPOISON; errno++ {
		line := lead + ": " + errno.Error() + "\n"
		l.add(errno, newCall(unix.SYS_WRITE, out, line, len(line)), newCall(unix.SYS_EXIT_GROUP, status(errno)))
	}
}

// open returns the finished launcher, as a file to execute.
func (l *launcher) open() (*os.File, error) {
	loop, machine := launcherLoop()
	if loop == nil {
		return nil, fmt.Errorf("this is not supported on %s", runtime.GOARCH)
	}
	copy(l.file[loopOffset:], unsafe.Slice(loop, loopSize))
	// As bytes, the steps spare package binary a millisecond of reflection.
	first := l.data(unsafe.Slice((*byte)(unsafe.Pointer(&l.steps[0])), len(l.steps)*int(unsafe.Sizeof(step{}))))
	binary.NativeEndian.PutUint64(l.file[listOffset:], uint64(first))
	binary.Encode(l.file, binary.NativeEndian, headers(machine, uint64(len(l.file))))

	fd, err := unix.MemfdCreate("gobolt", unix.MFD_CLOEXEC|unix.MFD_EXEC)
	if errors.Is(err, unix.EINVAL) { // before Linux 6.3
		fd, err = unix.MemfdCreate("gobolt", unix.MFD_CLOEXEC)
	}
	if err != nil {
		return nil, fmt.Errorf("making a program in memory: %w", err)
	}
	f := os.NewFile(uintptr(fd), "launcher")
	if _, err := f.Write(l.file); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func headers(machine elf.Machine, size uint64) any {
	const largestPage = 64 << 10
	load := func(flags elf.ProgFlag, address, size uint64) elf.Prog64 {
		return elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(flags), Vaddr: address, Filesz: size, Memsz: size, Align: largestPage}
	}
	return struct {
		File     elf.Header64
		Segments [3]elf.Prog64
	}{
		elf.Header64{
			Ident: [elf.EI_NIDENT]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)},
			Type:  uint16(elf.ET_EXEC), Machine: uint16(machine), Version: uint32(elf.EV_CURRENT),
			Entry: codeAddress + loopOffset, Phoff: 64, Ehsize: 64, Phentsize: 56, Phnum: 3,
		},
		[3]elf.Prog64{
			load(elf.PF_R|elf.PF_X, codeAddress, listOffset),
			load(elf.PF_R|elf.PF_W, dataAddress, size),
			{Type: uint32(elf.PT_GNU_STACK), Flags: uint32(elf.PF_R | elf.PF_W)},
		},
	}
}
