package counting

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// sigbusScripts are arguments for testdata/sigbus.c.
var sigbusScripts = []string{
	"work empty work",
	"threads empty work join",
	"fork empty work",
	"load call empty-library call empty work call",
	"load call unload load call unload empty work fault",
	"empty work fault",
	"raise",
	"kill",
	"ignore raise empty work",
	"signal fault empty work fault raise",
	"sigaction fault empty work fault kill restore fault",
	"sigaction load empty-library call unload fault",
	"once empty work fault fault",
	"often empty work fault",
	"signal vfork empty work fault",
	"catch-usr1 empty-in-usr1",
	"block-all threads empty work join",
	"block empty work signal raise unblock",
	"block-all kill work unblock",
}

// On these, the emulator runs the faulting instruction for ever, where a kernel ends the process.
var nativeSigbusScripts = []string{"ignore fault", "block-all signal fault", "block sigaction fault"}

// The file's going changes nothing, and the program's own SIGBUS is as before.
func TestProgramOutlivesItsEmptiedProfile(t *testing.T) {
	t.Parallel()
	sample := harness.Sample{Path: "testdata/sigbus.c", Library: "loaded"}
	for _, tc := range []harness.Toolchain{harness.Native(), harness.AArch64()} {
		for _, line := range []string{"gcc -O2 bfd pie -w -Wl,-z,lazy", "gcc -O2 bfd nopie -w -fno-plt -Wl,-z,relro,-z,now"} {
			variant := harness.Variants(t, line)[0]
			t.Run(tc.Name+"/"+variant.String(), func(t *testing.T) {
				t.Parallel()
				original := tc.Build(t, sample, variant, harness.KeepRelocations)
				counting := gobolt.Instrumented(t, original)
				run := func(p harness.Program, script string) harness.Outcome {
					command := p.Command(strings.Fields(script)...)
					command.Args = slices.Concat([]string{"prlimit", "--core=0"}, command.Args)
					command.Env = append(command.Env, "PROFILE="+harness.ProfileOf(p.Main()), "LIBRARY_PROFILE="+harness.ProfileOf(p.Path(p.Files[0])))
					return command.Run(t)
				}
				scripts := sigbusScripts
				if tc.Emulator == nil {
					scripts = slices.Concat(scripts, nativeSigbusScripts)
				}
				for _, script := range scripts {
					want, got := run(original, script), run(counting, script)
					if want.Exit > 0 || want.TimedOut || got != want {
						t.Errorf("%s: %v after\n%s\nbut the original: %v after\n%s", script, got, got.Stdout, want, want.Stdout)
					}
				}

				run(counting, "work empty work")
				if info, err := os.Stat(harness.ProfileOf(counting.Main())); err != nil || info.Size() != 0 {
					t.Fatalf("the profile was not emptied: %v", err)
				}
				run(counting, "work")
				expectWork(t, gobolt.MainCounts(t, counting), 1000)
			})
		}
	}
}
