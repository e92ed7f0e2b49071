package runtime

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// callsByRegister returns an indirect call through each register but the stack pointer.
func (t target) callsByRegister() (calls [][]byte) {
	for n := range byte(31) {
		switch {
		case t.emulator != nil:
			calls = append(calls, []byte{n << 5, n >> 3, 0x3f, 0xd6})
		case n < 16 && n != x86StackOrSIB:
			calls = append(calls, []byte{x86Rex | n>>3, 0xff, 0xd0 | n&7})
		}
	}
	return calls
}

func TestStacklessProbesNameNoStackAndWriteOnlyCounts(t *testing.T) {
	const at, counter, table, tableSize = 0x10000, 0x50008, 0x60100, 0x1ff00
	links := map[isa.Anchor]addr.Out{isa.ToCounter: counter, isa.ToCounterNumber: 0x12345, isa.ToTargetBase: 0x1000,
		isa.ToTargetTable: table, isa.ToTargetTableSize: tableSize}
	onEach(t, func(t trialOn) {
		m := must(Stackless(t.arch))
		var all []byte
		read := func(s *isa.Snippet, next []byte) isa.Probe {
			code := slices.Clone(s.Bytes)
			for _, link := range s.Links {
				t.arch.Patch(link.Field, code[link.Offset:], isa.Move{From: addr.In(link.Offset), To: at + addr.Out(link.Offset)}, isa.Move{To: links[link.To]})
			}
			all = append(all, code...)
			probe, ok := t.arch.ReadProbe(code, at, next)
			if !ok || probe.Size != len(code) || probe.Counter != counter || len(probe.Steps)+len(s.Steps) > 0 {
				t.Errorf("%x reads as %+v, %t", code, probe, ok)
			}
			return probe
		}
		read(m.Count(false), t.ret)
		read(m.Count(true), t.ret)
		read(m.CountInLoop(true), t.ret)
		calls := t.callsByRegister()
		for i, call := range calls {
			s := m.CountTarget(call, 0)
			if probe := read(s, call); probe.Table != table || probe.TableSize != tableSize {
				t.Errorf("the probe for %x reads as %+v", call, probe)
			}
			if _, ok := t.arch.ReadProbe(s.Bytes, at, calls[(i+1)%len(calls)]); ok {
				t.Errorf("the probe for %x passes for that of another register", call)
			}
		}

		path := filepath.Join(t.TempDir(), "probes")
		check(os.WriteFile(path, all, 0o600))
		machine := map[string]string{"x86-64": "i386:x86-64", "AArch64": "aarch64"}[t.arch.Name()]
		listing := must(exec.Command(t.tools+"objdump", "-D", "-b", "binary", "-m", machine, "--no-show-raw-insn", path).Output())
		if bad := regexp.MustCompile(`.*(\b[re]?sp\b|push|pop|call|\tret|\tbl|\tbr|bad|undefined).*`).Find(listing); bad != nil {
			t.Errorf("a probe has %s", bad)
		}
		// Those registers hold a counter's address, or a slot's.
		counts := regexp.MustCompile(`\(%r13\)|\(%rip\)|\[x1[78]\]|lea `)
		for _, access := range regexp.MustCompile(`.*(\(%|\[x).*`).FindAll(listing, -1) {
			if !counts.Match(access) {
				t.Errorf("a probe has %s", access)
			}
		}
	})
}

func TestStacklessProbesLeaveJumpsAndMemoryOperandsAlone(t *testing.T) {
	onEach(t, func(t trialOn) {
		m := must(Stackless(t.arch))
		for _, code := range [][]byte{{0xff, 0xe0}, {0xff, 0x12}, {0xff, 0x24, 0xc1}, {0xff, 0xd4}, {0x60, 0x03, 0x1f, 0xd6}, {0xe0, 0x03, 0x3f, 0xd6}, {}} {
			if m.CountTarget(code, 0) != nil {
				t.Errorf("%x gets a probe", code)
			}
		}
	})
}

func TestCodeThatFillsTheBorrowedLanesGetsNoProbes(t *testing.T) {
	r := newRig(trialOn{t, arm64Target})
	m := must(Stackless(r.arch))
	for want, sources := range map[bool][]string{
		true: {"ldr d31, [x0]", "fadd d30, d31, d1", "ldp d30, d31, [x0]", "cnt v31.8b, v31.8b", "ldp q16, q17, [x0]", "ldr x30, [sp]", "add v1.2d, v2.2d, v3.2d"},
		false: {"ldr q31, [x0]", "ldur q30, [x0, #-1]", "ldp q1, q30, [x0], #32", "add v30.2d, v1.2d, v2.2d", "mov v31.d[1], x0", "fmov v31.d[1], x0",
			"ld1 {v27.2d-v30.2d}, [x0]"},
	} {
		for _, source := range sources {
			if got := m.Suits(r.assemble(source)); got != want {
				t.Errorf("%s suits: %t, want %t", source, got, want)
			}
		}
	}
}
