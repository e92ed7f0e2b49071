package runtime

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
)

func TestPlainProbeIsOneInstruction(t *testing.T) {
	r := newRig(trialOn{t, x86Target})
	if plain := r.Count(false).Bytes; !bytes.Equal(plain, r.assemble("a: lock incq a(%rip)")) {
		t.Errorf("the plain probe is %x", plain)
	}
}

func TestProbesKeepRedZone(t *testing.T) {
	r := newRig(trialOn{t, x86Target})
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
	r := newRig(trialOn{t, x86Target})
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
			branch = r.ret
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
