package harness

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/arch/x86/x86asm"

	"github.com/gobolt/gobolt/internal/profile/perf/perftest"
)

// SingleStep runs a command, and follows it from one SIGWINCH that it gets to the next.
func SingleStep(t testing.TB, c Command) Stepped {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("single-stepping %s: %v", c.Args[0], err)
		}
	}
	runtime.LockOSThread() // only the thread that started a process may trace it
	defer runtime.UnlockOSThread()
	cmd := exec.Command(c.Args[0], c.Args[1:]...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = c.Dir, append(os.Environ(), c.Env...), &syscall.SysProcAttr{Ptrace: true}
	check(cmd.Start())
	defer cmd.Wait()
	defer cmd.Process.Kill()
	pid := cmd.Process.Pid
	stop := func() syscall.Signal {
		var status syscall.WaitStatus
		_, err := syscall.Wait4(pid, &status, 0, nil)
		check(err)
		if signal := status.StopSignal(); signal != syscall.SIGTRAP && signal != syscall.SIGWINCH {
			check(fmt.Errorf("wait status %#x", status))
		}
		return status.StopSignal()
	}
	for stop() != syscall.SIGWINCH {
		check(syscall.PtraceCont(pid, 0))
	}

	run := Stepped{Mappings: codeMappings(t, pid)}
	decoded := map[uint64]x86asm.Inst{}
	for signal := syscall.SIGTRAP; signal == syscall.SIGTRAP; signal = stop() {
		var registers syscall.PtraceRegs
		check(syscall.PtraceGetRegs(pid, &registers))
		at := registers.PC()
		if _, known := decoded[at]; !known {
			code := make([]byte, 15)
			n, _ := syscall.PtracePeekText(pid, uintptr(at), code) // the mapping may end sooner
			decoded[at], _ = x86asm.Decode(code[:n], 64)           // what it does not know is no branch
		}
		run.Steps = append(run.Steps, Step{At: at})
		check(syscall.PtraceSingleStep(pid))
	}
	for i := range len(run.Steps) - 1 {
		s := &run.Steps[i]
		inst := decoded[s.At]
		s.Op, s.End = inst.Op, s.At+uint64(inst.Len)
		s.Taken = s.Op == x86asm.CALL || s.Op == x86asm.RET || s.Op == x86asm.JMP || s.IsJump() && run.Steps[i+1].At != s.End
	}
	return run
}

func codeMappings(t testing.TB, pid int) (all []perftest.Mapping) {
	for line := range strings.Lines(string(ReadFile(t, fmt.Sprintf("/proc/%d/maps", pid)))) {
		var m perftest.Mapping
		var end uint64
		var device, inode string
		if _, err := fmt.Sscanf(line, "%x-%x r-xp %x %s %s %s", &m.Start, &end, &m.Offset, &device, &inode, &m.Path); err == nil {
			m.Size = end - m.Start
			all = append(all, m)
		}
	}
	return all
}
