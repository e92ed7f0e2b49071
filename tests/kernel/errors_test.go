package kernel

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// mustRefuse expects one line that names the file and has all the texts, and no output.
func mustRefuse(t *testing.T, in string, texts ...string) {
	t.Helper()
	out := filepath.Join(t.TempDir(), "out")
	outcome := gobolt.Try(t, "optimize", in, "-o", out, "--shuffle", "1")
	if outcome.Exit != 1 || strings.Count(outcome.Stderr, "\n") != 1 {
		t.Fatalf("want one line and exit status 1, got %v", outcome)
	}
	for _, text := range append(texts, in) {
		if !strings.Contains(outcome.Stderr, text) {
			t.Errorf("the error lacks %q: %s", text, outcome.Stderr)
		}
	}
	if _, err := os.Stat(out); err == nil {
		t.Error("there is an output")
	}
}

func TestBadTables(t *testing.T) {
	for define, texts := range map[string][]string{
		"ODD_EXCEPTIONS":     {"exception table size error", "40 bytes"},
		"ODD_ALTERNATIVES":   {"alternatives", "unknown layout"},
		"ODD_ORC":            {"ORC layout", "not known"},
		"INSIDE_INSTRUCTION": {"exception table", "faults+", "inside an instruction"},
	} {
		t.Run(define, func(t *testing.T) {
			withAndWithout(t, func(t *testing.T, relocated bool) {
				mustRefuse(t, small{relocated, ampleRoom, []string{define}}.link(t), texts...)
			})
		})
	}
}

func TestModuleOfAnotherMachineIsRefused(t *testing.T) {
	source, module := filepath.Join(t.TempDir(), "module.s"), filepath.Join(t.TempDir(), "small.ko")
	harness.WriteFile(t, source, []byte("init_module: ret\n.section .modinfo, \"a\"\n.asciz \"name=small\"\n"))
	harness.Must(t, "aarch64-linux-gnu-as", source, "-o", module)
	mustRefuse(t, module, "kernel module", "x86-64")
}

func TestHugifyRefusesAKernel(t *testing.T) {
	in, out := small{relocated: true}.link(t), filepath.Join(t.TempDir(), "out")
	if got := gobolt.Try(t, "optimize", in, "-o", out, "--shuffle", "1", "--hugify"); got.Exit != 1 || !strings.Contains(got.Stderr, "leave out --hugify") {
		t.Errorf("got %v", got)
	}
}
