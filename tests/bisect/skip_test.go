package bisect

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

func TestSkipTakesNamesAsTheyAreAndReportsIdlePatterns(t *testing.T) {
	t.Parallel()
	const rustName = "_ZN4core$LT$T$GT$4drop17h0E"
	dir := t.TempDir()
	source, out := filepath.Join(dir, "main.c"), filepath.Join(dir, "out")
	harness.WriteFile(t, source, []byte("int "+rustName+"(int x) { return x - 1; }\nint helper(int x) { return x; }\n"+
		"int main(int argc, char **argv) { return "+rustName+"(helper(argc)); }\n"))
	in := harness.LinkC(t, filepath.Join(dir, "in"), "bfd", "-O0", source)
	result := gobolt.Shuffle(t, in, out, 1, "--skip-funcs", rustName+",help.*,hel.er,mian,nothing.*")
	harness.Must(t, out)
	for name, stays := range map[string]bool{rustName: true, "helper": true, "main": false} {
		if (harness.ReadELF(t, in).Symbol(t, name).Value == harness.ReadELF(t, out).Symbol(t, name).Value) != stays {
			t.Errorf("that %s stays should be %v", name, stays)
		}
	}
	if len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0], `none matches "mian" or 1 more`) {
		t.Errorf("the warnings are %q", result.Warnings)
	}
}
