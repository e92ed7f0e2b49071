package inspect

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

const inspectedSource = `
int g(int);
int f(int x) { try { return x ? g(x) + 1 : 2; } catch (int) { return 3; } }
int f(long x) { int sum = 0; for (long i = 0; i < x; i++) sum += g(i); return sum; }
__attribute__((constructor)) void early() { volatile int one = 1; g(one); }
#ifdef WHOLE
int g(int x) { if (x < 0) throw x; return x; }
int main(int argc, char **) { return f(argc * 100L) != 4950; }
#endif
`

// compileText runs clang on a source, whose file name gives its language.
func compileText(t *testing.T, name, source string, flags ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	harness.WriteFile(t, path, []byte(source))
	harness.Must(t, slices.Concat([]string{"clang++-19", "-O1", "-fno-inline", "-w", path, "-o", path + ".out"}, flags)...)
	return path + ".out"
}

func inspectedProgram(t *testing.T) string {
	return compileText(t, "a.cc", inspectedSource, "-DWHOLE", harness.KeepRelocations)
}

func inspectText(t *testing.T, args ...string) string {
	t.Helper()
	return gobolt.Must(t, append([]string{"inspect"}, args...)...).Stdout
}

func inspectJSON[View any](t *testing.T, args ...string) (view View) {
	t.Helper()
	if err := json.Unmarshal([]byte(inspectText(t, append(args, "--json")...)), &view); err != nil {
		t.Fatal(err)
	}
	return view
}

func inspectFails(t *testing.T, want string, args ...string) {
	t.Helper()
	got := gobolt.Try(t, append([]string{"inspect"}, args...)...)
	if got.Exit <= 0 || got.Stdout != "" || !strings.Contains(got.Stderr, want) || strings.Count(got.Stderr, "\n") != 1 {
		t.Errorf("%q: want one line with %q, got %v", args, want, got)
	}
}

// captured returns the groups of each match, joined by spaces.
func captured(pattern, text string) (all []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		all = append(all, strings.Join(match[1:], " "))
	}
	return all
}

func agree(t *testing.T, what string, got, want []string) {
	t.Helper()
	if len(want) == 0 || !slices.Equal(got, want) {
		t.Errorf("%s:\n got %q\nwant %q", what, got, want)
	}
}

func TestInspectOverview(t *testing.T) {
	t.Parallel()
	type overview struct {
		Kind, Refusal string
		ByteOrder     string `json:"byte_order"`
		Optimizable   bool
	}
	for path, want := range map[string]overview{
		inspectedProgram(t): {"position-independent program", "", "little-endian", true},
		compileText(t, "a.cc", inspectedSource, "-c", "--target=s390x-linux-gnu"): {"object file", "is an object file; link it first", "big-endian", false},
	} {
		if got := inspectJSON[overview](t, path); got != want || !strings.Contains(inspectText(t, path), want.Kind) {
			t.Errorf("got %+v, want %+v", got, want)
		}
		var got []string
		for _, f := range inspectJSON[struct {
			Functions []struct {
				Name, Address string
				Size          int
			}
		}](t, path, "--functions").Functions {
			if strings.HasPrefix(f.Name, "_Z") {
				got = append(got, fmt.Sprint(f.Address[2:], " ", f.Size, " ", f.Name))
			}
		}
		symbols := captured(`: 0*(\w+) +(\d+) FUNC .* \d+ (_Z\w+)`, harness.Must(t, "readelf", "-sW", path).Stdout)
		agree(t, "--functions", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(symbols)))
	}
}

func TestInspectDisassembly(t *testing.T) {
	t.Parallel()
	program := inspectedProgram(t)
	type disassembly struct {
		Blocks []struct {
			Count        int
			Instructions []struct{ Address, Bytes string }
			Edges        []struct{ Block, Count int }
		}
	}
	for _, path := range []string{program, compileText(t, "a.cc", inspectedSource, "-c")} {
		var got []string
		for _, b := range inspectJSON[disassembly](t, path, "--disassemble", "f(long)").Blocks {
			for _, inst := range b.Instructions {
				got = append(got, inst.Address[2:]+inst.Bytes)
			}
		}
		symbol := harness.ReadELF(t, path).Symbol(t, "_Z1fl")
		dump := harness.Must(t, "llvm-objdump-19", "--disassemble-symbols=_Z1fl", fmt.Sprint("--stop-address=", symbol.Value+symbol.Size), path)
		want := captured(`(?m)^ +(\w+):((?: \w\w)+)`, dump.Stdout)
		for i := range want {
			want[i] = strings.ReplaceAll(want[i], " ", "")
		}
		agree(t, "instructions", got, want)
		inspectFails(t, `ambiguous: it fits "_Z1fi"`, path, "--disassemble", "f")
		inspectFails(t, `similar are "_Z5earlyv"`, path, "--disassemble", "earl")
	}

	counting := program + ".inst"
	gobolt.Must(t, "instrument", program, "-o", counting)
	harness.Must(t, counting)
	var loops []string
	for id, b := range inspectJSON[disassembly](t, program, "--disassemble", "_Z1fl", "--data", harness.ProfileOf(counting)).Blocks {
		for _, e := range b.Edges {
			if e.Block == id {
				loops = append(loops, fmt.Sprint(b.Count, e.Count))
			}
		}
	}
	agree(t, "the counts of the loop and its back edge", loops, []string{"100 99"})
	inspectFails(t, "only with --disassemble", program, "--data", harness.ProfileOf(counting))
	inspectFails(t, "one view at a time", program, "--hooks", "--disassemble", "main")
}

func TestInspectHooksAndFrames(t *testing.T) {
	t.Parallel()
	files := map[string]string{"program": inspectedProgram(t)}
	for _, target := range []string{"x86_64", "i386", "aarch64_be", "riscv64", "s390x"} {
		files[target] = compileText(t, "a.cc", inspectedSource, "-c", "--target="+target+"-linux-gnu")
	}
	files["library"] = files["aarch64_be"] + ".so"
	harness.Must(t, "ld.lld-19", "-shared", files["aarch64_be"], "-o", files["library"])
	for kind, path := range files {
		hooks := inspectText(t, path, "--hooks")
		agree(t, kind+" slots", captured(`\] at .*<(_Z\w+)>`, hooks), []string{"_Z5earlyv"})
		if want := map[string]string{"program": "entry_point", "library": "init_array"}[kind]; !strings.HasPrefix(hooks, "hook: "+want) {
			t.Errorf("%s: want the hook %s:\n%s", kind, want, hooks)
		}

		frames := inspectText(t, path, "--eh-frame")
		agree(t, kind+" landing pads", captured(`landing pad \S+ <(\w+)\+`, frames), []string{"_Z1fi"})
		got := captured(`FDE at offset 0x(\w+): CIE \d+, 0x(\w+)\.\.0x(\w+)`, frames)
		want := captured(`(?m)^0*(\w+) \w+ \w+ FDE cie=\w+ pc=0*(\w+)\.\.0*(\w+)`, harness.Must(t, "readelf", "--debug-dump=frames", path).Stdout)
		agree(t, kind+" FDEs", got, want)
	}
}

func TestInspectBlockMap(t *testing.T) {
	t.Parallel()
	const profile = "-mllvm -pgo-analysis-map=func-entry-count,bb-freq,br-prob"
	for _, flags := range []string{
		"-DWHOLE", "-DWHOLE -fbasic-block-sections=all " + profile, "-c", "-c -ffunction-sections " + profile,
		"-c --target=aarch64_be-linux-gnu", "-c --target=powerpc64le-linux-gnu", "-c --target=mips64el-linux-gnu",
	} {
		path := compileText(t, "a.cc", inspectedSource, strings.Fields("-Xclang -fbasic-block-address-map "+flags)...)
		got, want := inspectText(t, path, "--bb-addr-map"), harness.Must(t, "llvm-readobj-19", "--bb-addr-map", path).Stdout
		want = regexp.MustCompile(`0x\w+`).ReplaceAllStringFunc(want, strings.ToLower)
		agree(t, flags+": functions", captured(`(?m)^(\S+) (0x\w+)$`, got), captured(`(?m)^(\S+) (0x\w+)$`,
			regexp.MustCompile(`At: (\w+)\s+Name: (\S+)`).ReplaceAllString(want, "\n$2 $1")))
		agree(t, flags+": ranges", captured(`range at \S*?(0x\w+)`, got), captured(`Base Address: (\w+)`, want))
		agree(t, flags+": blocks", captured(`block (\d+)  offset (\w+)  size (\w+)`, got), captured(`ID: (\d+)\s+Offset: (\w+)\s+Size: (\w+)`, want))
		yes := strings.NewReplacer("HasReturn", "return", "HasTailCall", "tail-call", "IsEHPad", "landing-pad", "CanFallThrough", "fall-through").Replace(want)
		agree(t, flags+": flags", captured(`  (return|tail-call|landing-pad|fall-through)`, got), captured(`(\S+): Yes`, yes))
		if strings.Contains(flags, profile) {
			agree(t, flags+": frequencies", captured(`frequency (\d+)`, got), captured(`Frequency: (\d+)`, want))
			agree(t, flags+": successors", captured(`-> (\d+)`, got), captured(`ID: (\d+)\s+Probability`, want))
		}
	}
}

// Each function has a section and a map of its own. The local one is reached
// by its section and an addend, and the global one by its symbol's value.
const twoFuncMaps = `
.section .text.a,"ax"; .zero 16; .type local,%function; local: .zero 8
.section .text.b,"ax"; .zero 16; .type other,%function; other: .zero 16; .globl global; .type global,%function; global: .zero 8
.section .llvm_func_map,"o",%progbits,.text.a; .byte 1, 1; .dc.a local; .uleb128 300
.section .llvm_func_map,"o",%progbits,.text.b; .byte 1, 0; .dc.a global; .byte 1, 1; .dc.a global-16; .uleb128 7
`

func TestInspectFuncMap(t *testing.T) {
	t.Parallel()
	for _, target := range []string{"x86_64", "i386", "aarch64", "aarch64_be", "armv7", "riscv32", "riscv64", "powerpc", "powerpc64le", "s390x", "mips", "mips64el", "loongarch64"} {
		path := compileText(t, "a.s", twoFuncMaps, "-c", "-fintegrated-as", "--target="+target+"-linux-gnu")
		agree(t, target, []string{inspectText(t, path, "--func-map")}, []string{"local 0x10 300\nglobal 0x20 -\nother 0x10 7\n"})
	}
	object := func(flags, entry string) string {
		return compileText(t, "a.s", ".text; nop; .type \"f\x1b\",@function; \"f\x1b\": ret; .section .llvm_func_map,"+flags+"; "+entry, "-c")
	}
	fixed := object(`"M",@progbits,17`, ".byte 1; .quad .text+1, 1<<40")
	if got := inspectText(t, fixed, "--func-map"); !strings.HasSuffix(got, " 0x1 1099511627776\n") || got[0] != 'f' || strings.Contains(got, "\x1b") {
		t.Errorf("the fixed layout, with a name that needs escaping: got %q", got)
	}
	for entry, want := range map[string]string{
		".byte 1, 0; .quad 0": "no relocation section",
		".byte 1, 0; .reloc ., R_X86_64_TPOFF64, .text; .quad 0": "unsupported relocation type 18",
		".byte 1, 1; .quad .text":                                "truncated",
		".byte 9, 0; .quad .text":                                "unsupported version 9",
		".byte 1, 2; .quad .text":                                "unsupported features 0x2",
	} {
		inspectFails(t, want, object(`""`, entry), "--func-map")
	}
}

func TestOptimizeByFuncMap(t *testing.T) {
	t.Parallel()
	source, order := "", []string{"c", "a", "d"}
	for name, count := range map[string]int{"a": 500, "b": 0, "c": 9000, "d": 20} {
		source += fmt.Sprintf(`extern "C" int %[1]s(int x) { return x * %[2]d + 1; }
			asm(".pushsection .llvm_func_map,\"\"; .byte 1, 1; .quad %[1]s; .uleb128 %[2]d; .popsection");`, name, count)
	}
	program := compileText(t, "a.cc", source+"int main(int n, char **) { return a(n) + b(n) + c(n) + d(n) != 9524; }", harness.KeepRelocations)
	out := program + ".opt"
	if result := gobolt.Optimize(t, program, out); result.Functions.Moved != uint64(len(order)) {
		t.Errorf("the functions with counts should move: %+v", result)
	}
	harness.Must(t, out)
	before, after := harness.ReadELF(t, program), harness.ReadELF(t, out)
	last := before.Symbol(t, "main").Value
	for _, name := range order {
		at := after.Symbol(t, name).Value
		if at <= last || !strings.Contains(inspectText(t, out, "--func-map"), name+" 0x"+strconv.FormatUint(at, 16)+" ") {
			t.Errorf("%s is at %#x, which should be behind %#x and in the map", name, at, last)
		}
		last = at
	}
}
