package inspect

import (
	"bufio"
	"bytes"
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/parallel"
)

// FuzzViews reaches the relocation resolver too, since its seeds are object files.
func FuzzViews(f *testing.F) {
	const source = `int g(int); int f(int x) { try { return x ? g(x) + 1 : 2; } catch (int) { return 3; } } int y = g(1);
		asm(".section .llvm_func_map,\"\"; .byte 1, 1; .dc.a _Z1fi; .byte 5; .text");`
	for _, target := range []string{"x86_64", "i386", "aarch64_be"} {
		clang := exec.Command("clang-19", "--target="+target+"-linux-gnu", "-O1", "-Xclang", "-fbasic-block-address-map", "-c", "-xc++", "-", "-o", "-")
		clang.Stdin = strings.NewReader(source)
		object, err := clang.Output()
		if err != nil {
			f.Fatal(target, err)
		}
		f.Add(object)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := input.Parse(data)
		if err != nil {
			return
		}
		pool := parallel.NewPool(t.Context(), 1)
		overview := func(f *input.File) (Report, error) { return Overview(pool, f) }
		functions := func(f *input.File) (Report, error) { return Functions(pool, f) }
		disassemble := func(f *input.File) (Report, error) { return Disassemble(pool, f, "f", nil) }
		for _, view := range []func(*input.File) (Report, error){overview, functions, Hooks, Frames, FuncMap, BlockMap, disassemble} {
			report, err := view(file)
			if err != nil {
				continue
			}
			for range report.Lines {
			}
			var text bytes.Buffer
			w := bufio.NewWriter(&text)
			report.WriteJSON(w)
			if w.Flush() != nil || !json.Valid(text.Bytes()) {
				t.Errorf("not JSON: %s", &text)
			}
		}
	})
}
