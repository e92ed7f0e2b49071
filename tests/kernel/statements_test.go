package kernel

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// skippingProfile says that each function is called 1,000 times, and jumps over all its optional blocks.
func skippingProfile(t *testing.T, vmlinux string, functions ...string) (path string, taken uint64) {
	const calls = 1000
	m := parseImage(t, harness.ReadFile(t, vmlinux))
	var fdata strings.Builder
	for _, name := range functions {
		s := harness.ReadELF(t, vmlinux).Symbol(t, name)
		fmt.Fprintf(&fdata, "0 [unknown] 0 1 %s 0 0 %d\n", name, calls)
		for at := s.Value; at < s.Value+s.Size; {
			i := m.decode(at)
			if i.flow == branches {
				fmt.Fprintf(&fdata, "1 %s %x 1 %[1]s %[3]x 0 %d\n", name, at-s.Value, i.target-s.Value, calls)
				taken += calls
			}
			at = i.next()
		}
	}
	path = filepath.Join(t.TempDir(), "skipping.fdata")
	harness.WriteFile(t, path, []byte(fdata.String()))
	return path, taken
}

func TestFiguresOfAKernel(t *testing.T) {
	withAndWithout(t, func(t *testing.T, relocated bool) {
		in, out := small{relocated: relocated, room: ampleRoom}.link(t), filepath.Join(t.TempDir(), "out")
		data, taken := skippingProfile(t, in, "plain1", "plain2")
		p := gobolt.Optimize(t, in, out, "--data", data).Profile
		mustMatch(t, in, out)
		if p.TakenBranches.Before != taken || p.TakenBranches.After >= taken {
			t.Errorf("taken branches: %v, want fewer than %d", p.TakenBranches, taken)
		}
		if e := p.Executed; e.Calls.After != e.Calls.Before || e.ForwardBranches.After+e.BackwardBranches.After != taken {
			t.Errorf("a new layout must run the same calls and conditions: %+v", e)
		}
		if p.HotBytes.After == 0 || p.HotBytes.After > p.HotBytes.Before || p.HotPages.After == 0 {
			t.Errorf("hot bytes: %v; hot pages: %v", p.HotBytes, p.HotPages)
		}
	})
}

// With no room to grow, a function that ran must still join the other hot ones, and is counted as it is.
func TestTightKernelStillOrdersItsFunctions(t *testing.T) {
	in, out := small{relocated: true, defines: []string{"FIXED_TEXT"}}.link(t), filepath.Join(t.TempDir(), "out")
	hot := []string{"quirk", "plain1", "plain2", "plain3", "plain4", "plain5", "plain6"}
	data, taken := skippingProfile(t, in, hot...)
	result := gobolt.Optimize(t, in, out, "--data", data)
	mustMatch(t, in, out)
	before, after := harness.ReadELF(t, in), harness.ReadELF(t, out)
	var whole uint64
	for _, name := range hot {
		was, now := before.Symbol(t, name), after.Symbol(t, name)
		if now.Value >= was.Value {
			t.Errorf("%s has not moved to the front", name)
		}
		if now.Size == was.Size {
			whole++
		}
	}
	if whole < 2 || !strings.Contains(strings.Join(result.Warnings, "\n"), fmt.Sprint(whole, " functions moved in their old shape")) {
		t.Errorf("%d functions kept their shape, and the warnings are %q", whole, result.Warnings)
	}
	if got, want := result.Profile.TakenBranches.After, whole*taken/uint64(len(hot)); got != want {
		t.Errorf("%d branches are said to be taken, want %d", got, want)
	}
}

func TestFunctionBehindAColdPartKeepsItsName(t *testing.T) {
	withAndWithout(t, func(t *testing.T, relocated bool) {
		in := small{relocated, ampleRoom, []string{"OUTLINED"}}.link(t)
		out, _ := shuffle(t, in, 1)
		mustMatch(t, in, out)
		gobolt.Must(t, "verify", in, out)
		was, now := harness.ReadELF(t, in).Symbol(t, "starts.part.0"), harness.ReadELF(t, out).Symbol(t, "starts.part.0")
		if relocated && now.Value == was.Value {
			t.Error("the function has not moved")
		}
	})
}

func TestScratchSpaceMovesWithTheBrk(t *testing.T) {
	in, out := small{true, ampleRoom, []string{"SCRATCH"}}.link(t), filepath.Join(t.TempDir(), "out")
	gobolt.Must(t, "instrument", in, "-o", out, "--verify")
	raw := harness.ReadFile(t, out)
	m := parseImage(t, raw)
	if m.symbol("workarea") == harness.ReadELF(t, in).Symbol(t, "workarea").Value {
		t.Fatal("the scratch space has not moved")
	}

	// A loader that is not told of all that space may put something else there.
	const headers, headerSize, memSizeAt = 64, 56, 40
	last := slices.IndexFunc(m.file.Progs, func(p *elf.Prog) bool { return m.symbol("workarea")-p.Vaddr < p.Memsz })
	binary.LittleEndian.PutUint64(raw[headers+last*headerSize+memSizeAt:], m.file.Progs[last].Memsz-4096)
	harness.WriteFile(t, out, raw)
	if got := gobolt.Try(t, "verify", in, out); got.Exit != 1 || !strings.Contains(got.Stdout+got.Stderr, ".init.scratch") {
		t.Errorf("verify takes a segment that ends within the scratch space: %v", got)
	}
}

func TestStrayRelocationsDoNotCount(t *testing.T) {
	in, stray := small{relocated: true, room: ampleRoom}.link(t), filepath.Join(t.TempDir(), "vmlinux")
	// The kernel's own patterns, which miss .relaruntime_ptr_table.
	harness.Must(t, "objcopy", "--remove-section=.rela.*", "--remove-section=.rela__*", in, stray)
	if harness.ReadELF(t, stray).Section(".relaruntime_ptr_table") == nil {
		t.Fatal("no relocations are left")
	}
	for path, kept := range map[string]bool{in: true, stray: false} {
		said := gobolt.Must(t, "inspect", path).Stdout
		if strings.Contains(said, "static relocations") != kept || strings.Contains(said, "keep the relocations") == kept {
			t.Errorf("of a kernel for which having relocations is %v, inspect says\n%s", kept, said)
		}
	}
}

func TestStrippedKernelWithUnknownKallsymsIsRefused(t *testing.T) {
	stripped := filepath.Join(t.TempDir(), "stripped")
	harness.Must(t, "objcopy", "-S", small{room: ampleRoom}.link(t), stripped)
	mustRefuse(t, stripped, "kallsyms", "unstripped vmlinux")
}
