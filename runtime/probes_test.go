package runtime

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa/x86"
)

const flagPatterns = 64 // how often the driver's check calls

func TestProbesKeepRegistersAndFlags(t *testing.T) {
	r := newRig(t)
	if plain := r.Count(false).Bytes; !bytes.Equal(plain, r.assemble("a: lock incq a(%rip)")) {
		t.Errorf("the plain probe is %x", plain)
	}
	site := r.targeting(2)
	r.run(r.hook, command("check", r.counting(1)), command("check", site, imageAt+5),
		command("check", site, imageAt-1), command("check", site, r.plan.Code.End))
	r.expect(counts{1: flagPatterns, 2: 2 * flagPatterns, slotKey(2, imageAt+5): flagPatterns})
}

func TestProbesKeepRedZone(t *testing.T) {
	r := newRig(t)
	fill := r.assemble("i=8; .rept 16; movq $i,-i(%rsp); i=i+8; .endr")
	verify := r.assemble("i=8; .rept 16; cmpq $i,-i(%rsp); jne 1f; i=i+8; .endr; ret; 1: ud2")
	r.run(r.hook, command("call", r.function(fill, r.Count(true), 0, verify...), 0, 1),
		command("call", r.function(fill, r.targetProbe(), 1, verify...), imageAt, 1))
	r.expect(counts{0: 1, slotKey(1, imageAt): 1})
}

func TestOperandForms(t *testing.T) {
	// Each branch goes to the start of the image, whose address is in rax and at P.
	forms := [][2]string{
		{"", "call *%rax"}, {"", "notrack jmp *%rax"}, {"", "bnd jmp *%rax"}, {"", "rex.W jmp *%rax"},
		{"mov %rax,%r12", "call *%r12"}, {"mov %rax,%rbp", "call *%rbp"},
		{"mov $P,%ebx", "call *(%rbx)"}, {"mov $P,%r12d", "call *(%r12)"}, {"mov $P,%r13d", "jmp *(%r13)"},
		{"mov $P+8,%ebp", "call *-8(%rbp)"}, {"mov $P-999,%ecx", "call *999(%rcx)"},
		{"", "call *P"}, {"mov $2,%r12d", "jmp *P-16(,%r12,8)"}, {"mov $P-8,%r9d; mov $2,%r10d", "call *(%r9,%r10,4)"},
		{"push %rax", "call *(%rsp); pop %rax"}, {"push %rax; push $0", "call *8(%rsp); pop %rax; pop %rax"},
		{"mov %rax,-8(%rsp)", "jmp *-8(%rsp)"}, {"mov %rax,-128(%rsp)", "jmp *-128(%rsp)"},
		{"mov %rax,-16(%rsp); mov $-127,%r12", "jmp *1000(%rsp,%r12,8)"},
		{"mov $P,%ecx; sub %fs:0,%rcx", "call *%fs:(%rcx)"}, {"", "call *%gs:P"},
		{"mov $P,%ecx; bts $40,%rcx", "call *(%ecx)"},
	}
	r := newRig(t)
	const pointer = imageAt + 8
	symbols := fmt.Sprintf("P=%d; ", uint64(pointer))
	setUp := fmt.Sprintf("%s mov $%d,%%eax; mov %%rax,P; ", symbols, uint64(imageAt))
	commands, want := []string{r.hook}, counts{}
	add := func(before, branch []byte) {
		counter := addr.Out(len(want))
		probe := r.CountTarget(branch, addr.In(pointer-100))
		if probe == nil {
			t.Fatalf("no probe for %x", branch)
		}
		if len(probe.Links) == 3 { // the branch is right only in its old place
			branch = []byte{ret}
		}
		commands = append(commands, command("scratch", r.function(before, probe, counter, branch...)))
		want[slotKey(counter, imageAt)] = 1
	}
	for _, form := range forms {
		add(r.assemble(setUp+form[0]), r.assemble(symbols+form[1]+"; ret"))
	}
	add(r.assemble(setUp), r.assemble("a: call *a+100(%rip)"))
	add(r.assemble(setUp), r.assemble("a: bnd jmp *a+100(%rip)"))
	r.run(commands...)
	r.expect(want)

	for _, odd := range []string{
		"lcall *(%rax)", "ljmp *(%rax)", "call *%rsp", "callw *%ax", "call *0(%eip)", "call *0x7fffffff(%rsp)",
		"push (%rax)", "a: call a", "", ".byte 0xff", ".byte 0xff,0x15,0", ".fill 20,1,0x3e",
	} {
		if r.CountTarget(r.assemble(odd), 0) != nil {
			t.Errorf("%q has a probe", odd)
		}
	}
}

func FuzzCountTarget(f *testing.F) {
	m := must(For(x86.Arch{}))
	f.Add([]byte{0x3e, 0x42, 0xff, 0x64, 0xe4, 8})
	f.Fuzz(func(t *testing.T, code []byte) {
		if s := m.CountTarget(code, 0); s != nil && int(s.Steps[len(s.Steps)-1].Offset) != len(s.Bytes) {
			t.Errorf("the steps %v do not end with the probe", s.Steps)
		}
	})
}

func TestUnwindingAtEveryInstruction(t *testing.T) {
	r := newRig(t, func(p *Plan) { p.Shape = shapeFor(4, 1) })
	r.frames = append(r.frames, r.frames[0])
	r.frames[2].Range, r.frames[2].Program = addr.OutRange{Start: imageAt, End: imageAt + 1}, nil
	site := r.targeting(0)
	steps := r.run("trace", command("check", r.counting(1)), command("check", site, imageAt), r.hook,
		command("check", site, imageAt+1), command("check", site, 0), "traced")
	if must(strconv.Atoi(steps)) < 1000 {
		t.Errorf("only %s instructions were traced", steps)
	}
}

func TestSizeDependsOnlyOnPath(t *testing.T) {
	r := newRig(t, func(p *Plan) { p.Shape, p.AtEntry = shapeFor(1<<24, 1<<20), true })
	bare := must(r.Link(&Plan{Path: r.plan.Path}))
	if len(bare.Bytes) != len(r.routines.Bytes) {
		t.Errorf("sizes are %d and %d", len(bare.Bytes), len(r.routines.Bytes))
	}
	for _, bad := range []Plan{{Path: "a\x00"}, {Path: strings.Repeat("a", 4096)}, {Shape: shapeFor(1, 3)}, {Counts: 1 << 32}} {
		if _, err := r.Link(&bad); err == nil {
			t.Errorf("no error for %+v", bad)
		}
	}
}

const printEnvironment = "RUNTIME_TEST_PRINT_ENVIRONMENT"

func TestGoSettingsAreHarmlessAndKept(t *testing.T) {
	cmd := exec.Command(must(os.Executable()))
	cmd.Env = []string{"GOARM=7,softfloat", "GOPPC64=power10", "GOMIPS=", "GOMIPS64=x", "GOWASM=x", "GOOS=wasip1", printEnvironment + "=1"}
	if out, err := cmd.CombinedOutput(); err != nil || string(out) != strings.Join(cmd.Env, "\n") {
		t.Errorf("%v; the environment is now:\n%s", err, out)
	}
}
