package debuginfo

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// An observation is what gdb and llvm-dwarfdump make of an original program.
type observation struct {
	original           harness.Program
	script, transcript string
	findings           map[string]int
}

func observe(t *testing.T, original harness.Program, sources []string) observation {
	t.Helper()
	script, stops := gdbScript(t, sources)
	o := observation{original, script, debugSession(t, original, script), verifyDWARF(t, original.Main())}
	for _, stop := range stops {
		if !strings.Contains(o.transcript, "stop at "+stop+"\n#0 ") {
			t.Fatalf("the original never stops at %s:\n%s", stop, o.transcript)
		}
	}
	if !strings.Contains(o.transcript, "exited normally") || !regexp.MustCompile(`(?m)^\w+ = -?\d+$`).MatchString(o.transcript) {
		t.Fatalf("the original fails, or shows no variable:\n%s", o.transcript)
	}
	return o
}

// expectOf wants the code of a rewrite to have moved, and both tools to see no difference.
func (o observation) expectOf(t *testing.T, rewritten harness.Program) {
	t.Helper()
	if !harness.Moved(t, o.original, rewritten, "main") {
		t.Error("main did not move")
	}
	if difference := harness.FirstDifference(debugSession(t, rewritten, o.script), o.transcript); difference != "" {
		t.Errorf("gdb: %s", difference)
	}
	expectNoNewFindings(t, o.findings, rewritten.Main())
}

func expectNoNewFindings(t *testing.T, known map[string]int, path string) {
	t.Helper()
	for finding, count := range verifyDWARF(t, path) {
		if count > known[finding] {
			t.Errorf("llvm-dwarfdump --verify: %d times, and %d in the original: %s", count, known[finding], finding)
		}
	}
}

// gdbScript writes commands that stop at each marked line. Every hit is printed, so equal transcripts mean equal counts.
func gdbScript(t *testing.T, sources []string) (path string, stops []string) {
	t.Helper()
	var script strings.Builder
	script.WriteString("set print address off\nset print entry-values both\nset width 0\nset breakpoint pending on\n")
	for _, source := range sources {
		for i, line := range strings.Split(string(harness.ReadFile(t, source)), "\n") {
			if _, names, marked := strings.Cut(line, "// stop: "); marked {
				stop := fmt.Sprintf("%s:%d", filepath.Base(source), i+1)
				stops = append(stops, stop)
				// Only named variables are shown, as one that is not yet set may hold an address of code.
				fmt.Fprintf(&script, "break %s\ncommands\nsilent\necho stop at %[1]s\\n\nbacktrace\ninfo locals -q ^\\(%s\\)$\ncontinue\nend\n",
					stop, strings.ReplaceAll(names, " ", `\|`))
			}
		}
	}
	script.WriteString("echo running\\n\n")
	path = filepath.Join(t.TempDir(), "commands.gdb")
	harness.WriteFile(t, path, []byte(script.String()))
	return path, stops
}

// debugSession returns what gdb prints from the program's start on, and then all of its warnings.
func debugSession(t *testing.T, program harness.Program, script string) string {
	t.Helper()
	command := program.Command()
	command.Env = append(command.Env, harness.NoDebugServers)
	command.Limit = 0
	options := []string{"-batch", "-nx", "-iex", "set auto-load off", "-iex", "set debug-file-directory " + program.Dir, "-iex", "set startup-with-shell off"}
	if emulator := program.Toolchain.Emulator; emulator == nil {
		command.Args = slices.Concat([]string{"gdb"}, options, []string{"-x", script, "-ex", "run"}, command.Args)
	} else {
		// The socket's path must be short, so it is named from the program's folder.
		const attach = `rm -f gdb.socket; QEMU_GDB=gdb.socket $EMULATOR ./program >/dev/null & until [ -S gdb.socket ]; do sleep 0.02; done; exec "$@"`
		command.Env = append(command.Env, "EMULATOR="+strings.Join(emulator, " "))
		command.Args = slices.Concat([]string{"sh", "-c", attach, "sh", "gdb-multiarch"}, options,
			[]string{"-iex", "set sysroot " + emulator[len(emulator)-1], "-ex", "target remote gdb.socket", "-x", script, "-ex", "continue", "program"})
	}
	outcome := command.Run(t)
	_, transcript, ran := strings.Cut(outcome.Stdout, "running\n")
	if !ran || outcome.Exit != 0 {
		t.Fatalf("gdb on %s: %v", program.Main(), outcome)
	}
	transcript = strings.ReplaceAll(transcript+outcome.Stderr, program.Dir, "DIR")
	return regexp.MustCompile(`0x[0-9a-f]+|process \d+|@entry=\d{8,}`).ReplaceAllString(transcript, "N")
}

// verifyDWARF counts llvm-dwarfdump's complaints, with their numbers masked, about a file and the split units beside it.
func verifyDWARF(t *testing.T, path string) map[string]int {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(filepath.Dir(path), "*-*.dwo"))
	rewritten, _ := filepath.Glob(path + ".dwo/*")
	files = append(files, rewritten...)
	if _, err := os.Stat(path + ".dwp"); err == nil {
		files = append(files, path+".dwp")
	}
	findings := map[string]int{}
	complaint, number := regexp.MustCompile(`(?m)^(error|warning): .*`), regexp.MustCompile(`0x[0-9a-f]+|\d+`)
	for _, file := range append(files, path) {
		outcome := harness.Command{Args: []string{"llvm-dwarfdump-19", "--verify", file}, Limit: 30 * time.Second}.Run(t)
		if !strings.Contains(outcome.Stdout, "No errors.") && !strings.Contains(outcome.Stdout, "Errors detected.") {
			t.Fatalf("llvm-dwarfdump --verify %s: %v", file, outcome)
		}
		for _, line := range complaint.FindAllString(outcome.Stdout+outcome.Stderr, -1) {
			findings[number.ReplaceAllString(line, "N")]++
		}
	}
	return findings
}
