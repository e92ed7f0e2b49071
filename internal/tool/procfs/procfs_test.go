package procfs

import (
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
)

// waitingChild starts a process that lives until the test ends.
func waitingChild(t *testing.T, cloneFlags uintptr) int {
	cmd := exec.Command("cat")
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: cloneFlags}
	if cloneFlags != 0 {
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
	}
	input, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		input.Close()
		cmd.Wait()
	})
	return cmd.Process.Pid
}

// Callers kill all that a namespace has, so it must never be ours.
func TestOnlyAForeignNamespaceHasProcesses(t *testing.T) {
	near := waitingChild(t, 0)
	apart := waitingChild(t, syscall.CLONE_NEWUSER|syscall.CLONE_NEWNS)
	for pid, want := range map[int][]int{os.Getpid(): nil, near: nil, -1: nil, apart: {apart}} {
		ns := ForeignNamespace(pid)
		defer ns.Close()
		got := slices.DeleteFunc(All(), func(other int) bool { return !ns.Has(other) })
		if !slices.Equal(got, want) {
			t.Errorf("the namespace of %d has %v, want %v", pid, got, want)
		}
	}
}
