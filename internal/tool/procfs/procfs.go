// Package procfs finds processes through /proc, so that all of a command's can be ended.
package procfs

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// isOwn tells whether /proc has the process numbers that we know, and not those of another PID namespace.
func isOwn() bool {
	self, _ := os.Readlink("/proc/self")
	return self == strconv.Itoa(os.Getpid())
}

// All returns the numbers of all processes, or none if /proc does not tell them.
func All() (pids []int) {
	if !isOwn() {
		return nil
	}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// Parent returns the parent of a process, which is alive as long as any of its threads is.
func Parent(pid int) (parent int, alive bool) {
	const stateField, parentField, threadsField = 0, 1, 17
	stat, _ := os.ReadFile(fmt.Sprint("/proc/", pid, "/stat"))
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= threadsField {
		return 0, false
	}
	parent, _ = strconv.Atoi(fields[parentField])
	return parent, fields[stateField] != "Z" || fields[threadsField] != "1"
}

// HasLimit reports whether any resource limit of a process has this value.
func HasLimit(pid int, value uint64) bool {
	limits, _ := os.ReadFile(fmt.Sprint("/proc/", pid, "/limits"))
	return bytes.Contains(limits, fmt.Append(nil, " ", value, " "))
}

// Namespace is a mount namespace other than ours. While it is open, no other can get its number.
// The zero value has no processes.
type Namespace struct{ file *os.File }

// ForeignNamespace opens the mount namespace of a process. It returns the zero value
// unless that is sure to be another than this process's and this thread's.
func ForeignNamespace(pid int) Namespace {
	if !isOwn() {
		return Namespace{}
	}
	file, err := os.Open(namespacePath(strconv.Itoa(pid)))
	if err != nil {
		return Namespace{}
	}
	ns := Namespace{file}
	for _, us := range []string{"self", "thread-self"} {
		if shared, err := ns.isThatOf(us); shared || err != nil {
			ns.Close()
			return Namespace{}
		}
	}
	return ns
}

func namespacePath(process string) string { return "/proc/" + process + "/ns/mnt" }

func (ns Namespace) isThatOf(process string) (bool, error) {
	held, err := ns.file.Stat()
	if err != nil {
		return false, err
	}
	theirs, err := os.Stat(namespacePath(process))
	return err == nil && os.SameFile(held, theirs), err
}

// Has reports whether a process is known to be in the namespace.
func (ns Namespace) Has(pid int) bool {
	if ns.file == nil {
		return false
	}
	has, _ := ns.isThatOf(strconv.Itoa(pid))
	return has
}

// Close lets go of the namespace.
func (ns Namespace) Close() {
	if ns.file != nil {
		ns.file.Close()
	}
}
