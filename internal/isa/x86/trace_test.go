package x86

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// tracedBody over-approximates control flow: every indirect jump may go to
// every instruction that follows the end of a block.
type tracedBody struct {
	code         []byte
	start        addr.In
	preds        map[addr.In][]addr.In
	labels       map[addr.In]bool
	sites, jumps []addr.In
}

func newTracedBody(code []byte, start addr.In) *tracedBody {
	b := &tracedBody{code: code, start: start, preds: map[addr.In][]addr.In{}, labels: map[addr.In]bool{}}
	var inst isa.Inst
	for at := start; at < start+addr.In(len(code)); at += addr.In(inst.Len) {
		Arch{}.Decode(b.Bytes(at), at, &inst)
		if next := at + addr.In(inst.Len); inst.Flow.Ends() {
			b.labels[next] = true
		} else {
			b.preds[next] = append(b.preds[next], at)
		}
		switch inst.Flow {
		case isa.Branch, isa.Jump:
			b.preds[inst.Target] = append(b.preds[inst.Target], at)
		case isa.IndirectJump:
			b.jumps = append(b.jumps, at)
			b.sites = append(b.sites, at)
		case isa.IndirectCall:
			b.sites = append(b.sites, at)
		}
	}
	return b
}

func (b *tracedBody) Bytes(at addr.In) []byte { return b.code[at-b.start:] }

func (b *tracedBody) Predecessors(buf []addr.In, at addr.In) ([]addr.In, bool) {
	buf = append(buf, b.preds[at]...)
	if b.labels[at] {
		buf = append(buf, b.jumps...)
	}
	return buf, at == b.start
}

type tracedProgram struct {
	file    *elf.File
	symbols map[string]elf.Symbol
}

func buildTraced(t testing.TB, name, source, compiler string, flags ...string) tracedProgram {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(source), 0o644); err != nil {
		t.Fatal(err)
	}
	toolOutput(t, compiler, append(flags, "-nostdlib", "-Wl,-e0", "-o", path+".out", path)...)
	p := tracedProgram{openELF(t, path+".out"), map[string]elf.Symbol{}}
	symbols, err := p.file.Symbols()
	if err != nil {
		t.Fatal(err)
	}
	for _, symbol := range symbols {
		p.symbols[symbol.Name] = symbol
	}
	return p
}

func (p tracedProgram) body(t testing.TB, name string) *tracedBody {
	text, start := sectionBytes(t, p.file, ".text")
	symbol := p.symbols[name]
	return newTracedBody(text[addr.In(symbol.Value)-start:][:symbol.Size], addr.In(symbol.Value))
}

const tracedSource = `
volatile int sink;
__attribute__((noinline, weak)) int work(int x) { return sink += x; }
#define CASES case 0: s += work(3); break; case 1: s ^= work(s); break; case 2: s *= 7; sink = 1; break; \
	case 3: s -= work(9) * 3; break; case 4: sink = s; break; case 5: s = work(s + 2) >> 1; break; \
	case 6: s |= work(1) + sink; break;
int once(int x, int s) { switch (x) { CASES } return s; }
int looped(unsigned char *p) { int s = 0; for (; *p != 99; p++) switch (*p) { CASES } return s; }
int threaded(unsigned char *p) {
	static void *const labels[] = {&&a, &&b, &&c};
	goto *labels[*p++];
a:	work(1); goto *labels[*p++];
b:	work(2); goto *labels[*p++];
c:	return 0;
}
int differences(int x) {
	static const int offsets[] = {&&a - &&a, &&b - &&a, &&c - &&a};
	goto *(&&a + offsets[x]);
a:	work(1);
b:	work(2);
c:	return 0;
}
struct object { int (*method)(int); };
int pointers(struct object *o, int (*f)(int), int n) { while (n--) f(o->method(n)); return f(0); }
`

func TestTraceCompiledFunctions(t *testing.T) {
	for _, compiler := range []string{"gcc", "clang-19"} {
		for _, level := range []string{"-O0", "-O1", "-O2", "-Os", "-O3 -march=x86-64-v4 -fcf-protection"} {
			for model, switchKind := range map[string]isa.SourceKind{"-fPIE -pie": isa.RelativeTable, "-fno-pic -no-pie": isa.AbsoluteTable} {
				t.Run(compiler+level+model, func(t *testing.T) {
					p := buildTraced(t, "traced.c", tracedSource, compiler, strings.Fields(level+" "+model)...)
					for name, kinds := range map[string][]isa.SourceKind{
						"once": {switchKind}, "looped": {switchKind}, "pointers": {isa.Pointer},
						"threaded": {isa.AbsoluteTable}, "differences": {isa.RelativeTable, isa.Computed},
					} {
						body := p.body(t, name)
						if len(body.sites) == 0 {
							t.Errorf("%s has no indirect branch", name)
						}
						for _, source := range (Arch{}).TraceIndirect(body, body.sites) {
							if !slices.Contains(kinds, source.Kind) {
								t.Errorf("%s: got %+v, want a kind in %v", name, source, kinds)
							} else if source.Kind == switchKind && name != "threaded" {
								checkFirstEntry(t, p, body, source)
							}
						}
					}
				})
			}
		}
	}
}

func checkFirstEntry(t *testing.T, p tracedProgram, body *tracedBody, source isa.Source) {
	rodata, start := sectionBytes(t, p.file, ".rodata")
	target := source.Base + addr.In(int32(binary.LittleEndian.Uint32(rodata[source.Table-start:])))
	if body.preds[target] == nil && !body.labels[target] || len(source.Namers) == 0 {
		t.Errorf("%+v leads to %v, no instruction of the function at %v", source, target, body.start)
	}
}

func assembleTraced(t testing.TB, functions []string) tracedProgram {
	source := ".section .rodata; T: .zero 64; U: .zero 64; .text; g: ret\n"
	for i, code := range functions {
		source += fmt.Sprintf("f%d: %s\n.size f%[1]d, .-f%[1]d\n", i, code)
	}
	return buildTraced(t, "traced.s", source, "gcc", "-no-pie")
}

func TestTraceAssembledFunctions(t *testing.T) {
	const (
		base     = "lea T(%rip),%rbx; "
		dispatch = "; movslq (%rbx,%rdi,4),%rax; add %rbx,%rax; jmp *%rax"
	)
	cases := []struct {
		code   string
		kind   isa.SourceKind
		namers int
	}{
		{"notrack jmp *T(,%rdi,8)", isa.AbsoluteTable, 1},
		{"mov $T,%ebx; jmp *(%rbx,%rdi,8)", isa.AbsoluteTable, 1},
		{"shl $3,%rdi; add $T,%rdi; mov (%rdi),%rax; jmp *%rax", isa.AbsoluteTable, 1},
		{base + "movslq (%rbx,%rdi,4),%rax; lea (%rbx,%rax),%rcx; jmp *%rcx", isa.RelativeTable, 1},
		{base + "movslq (%rbx,%rdi,4),%rax; add %rax,%rbx; jmp *%rbx", isa.RelativeTable, 1},
		{base + "movslq T+8(%rip),%rax; add %rbx,%rax; jmp *%rax", isa.RelativeTable, 2},
		{base + "je 1f; lea T(%rip),%rbx; 1: nop" + dispatch, isa.RelativeTable, 2},
		{base + "je 1f; mov $1,%ebx; call g; 1: nop" + dispatch, isa.RelativeTable, 1},
		{base + "mov %rbx,8(%rsp); xor %ebx,%ebx; movq $0,16(%rsp); call g; mov 8(%rsp),%rbx" + dispatch, isa.RelativeTable, 1},
		{base + "mov %rbx,-200(%rbp); push %rax; mov -200(%rbp),%rbx" + dispatch, isa.RelativeTable, 1},
		{"lea T(%rip),%rsi; call g; mov %rsi,%rbx" + dispatch, isa.RelativeTable, 1},
		{base + "endbr64; vzeroupper; vpaddd %zmm0,%zmm1,%zmm3; vaddph %zmm0,%zmm1,%zmm3; kmovw %k1,%k3; fld1; " +
			"vfmaddsd %xmm0,%xmm1,%xmm2,%xmm3; movq %rbx,%xmm3; shlx %rbx,%rax,%rcx; cmp $1,%rbx" + dispatch, isa.RelativeTable, 1},

		{base + "je 1f; lea U(%rip),%rbx; 1: nop" + dispatch, isa.Computed, 0},
		{base + "lea U(%rip),%rcx; cmove %rcx,%rbx" + dispatch, isa.Computed, 0},
		{base + "mov %rbx,8(%rsp); push %rax; mov 8(%rsp),%rbx" + dispatch, isa.Computed, 0},
		{base + "mov %rbx,8(%rsp); movb $0,12(%rsp); mov 8(%rsp),%rbx" + dispatch, isa.Computed, 0},
		{base + "mov %rbx,72(%rsp); vmovups %zmm0,64(%rsp); mov 72(%rsp),%rbx" + dispatch, isa.Computed, 0},
		{base + "cpuid" + dispatch, isa.Computed, 0},
		{base + "mov $1,%bh" + dispatch, isa.Computed, 0},
		{base + "xchg %rbx,%rcx" + dispatch, isa.Computed, 0},
		{base + "mulx %rax,%rbx,%rcx" + dispatch, isa.Computed, 0},
		{base + "vmovq %xmm0,%rbx" + dispatch, isa.Computed, 0},
		{base + "vcvtsh2si %xmm0,%rbx" + dispatch, isa.Computed, 0},
		{base + "rdpid %rbx" + dispatch, isa.Computed, 0},
		{base + "mov (%rbx,%rdi,4),%eax; add %rbx,%rax; jmp *%rax", isa.Computed, 0},
		{base + "shl $4,%rdi; add %rdi,%rbx; mov %rbx,(%rsp); jmp *(%rsp)", isa.Computed, 0},
		{"add %rdi,%rsi; call g; jmp *%rsi", isa.Computed, 0},
		{"je 1f; inc %rdi; 1: jmp *%rdi", isa.Computed, 0},

		{"jmp *%rdi", isa.Pointer, 0},
		{"call *T(%rip)", isa.Pointer, 0},
		{"jmp *%fs:T(,%rdi,8)", isa.Pointer, 0},
		{"inc %rax; call g; jmp *%rax", isa.Pointer, 0},
		{"je 1f; mov T(,%rdi,8),%rdi; 1: jmp *%rdi", isa.Pointer, 0},
		{"je 1f; mov $T,%ebx; 1: jmp *(%rbx,%rdi,8)", isa.Pointer, 0},
		{longInterpreter(), isa.RelativeTable, 1},
	}
	var functions []string
	for _, c := range cases {
		functions = append(functions, c.code)
	}
	p := assembleTraced(t, functions)
	table := addr.In(p.symbols["T"].Value)
	for i, c := range cases {
		want := map[isa.SourceKind]isa.Source{
			isa.AbsoluteTable: {Table: table}, isa.RelativeTable: {Table: table, Base: table},
		}[c.kind]
		body := p.body(t, fmt.Sprint("f", i))
		for _, got := range (Arch{}).TraceIndirect(body, body.sites) {
			if got.Kind != c.kind || got.Table != want.Table || got.Base != want.Base || len(got.Namers) != c.namers {
				t.Errorf("%.200s: got %+v, want kind %d with %d namers", c.code, got, c.kind, c.namers)
				break
			}
		}
	}
}

// longInterpreter has 300 sites, 3,000 labels and 20,000 instructions.
func longInterpreter() string {
	return `lea T(%rip),%rbx
.rept 300
.rept 9
add $1,%rcx; mov %rcx,8(%rsi); mov (%rsi),%edi; test %edi,%edi; call g; xor %edx,%edx; jmp 1f; 1:
.endr
inc %rsi; movslq (%rbx,%rdi,4),%rax; add %rbx,%rax; jmp *%rax
.endr`
}

func BenchmarkTraceIndirect(b *testing.B) {
	body := assembleTraced(b, []string{longInterpreter()}).body(b, "f0")
	for b.Loop() {
		Arch{}.TraceIndirect(body, body.sites)
	}
}

func FuzzTraceIndirect(f *testing.F) {
	f.Add(hexBytes(f, "48 8d 1d 00100000 48 89 5c 24 08 74 f2 48 63 04 bb 48 03 44 24 08 ff e0"))
	f.Add(hexBytes(f, "66 48 63 c0 48 98 48 01 d8 ff d0 ff 24 c5 00100000"))
	f.Fuzz(func(t *testing.T, code []byte) {
		body := newTracedBody(code, 0x1000)
		if got := (Arch{}).TraceIndirect(body, body.sites); len(got) != len(body.sites) {
			t.Errorf("got %d sources for %d sites", len(got), len(body.sites))
		}
	})
}
