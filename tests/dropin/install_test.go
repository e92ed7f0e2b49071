package dropin

import (
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// cloneSource clones, by its URL, a repository of all that git would commit of the source.
func cloneSource(t *testing.T) string {
	t.Helper()
	origin, clone := t.TempDir(), filepath.Join(t.TempDir(), "gobolt")
	runScript(t, "../..", `
		export GIT_CONFIG_GLOBAL=/dev/null
		git init -q --bare "$1"
		git --git-dir="$1" --work-tree=. add -A
		git --git-dir="$1" --work-tree=. -c user.name=test -c user.email=test@example.org commit -q -m source
		git clone -q "file://$1" "$2"`, origin, clone)
	return clone
}

// runScript runs a script that has to succeed. The arguments are its $1 and on.
func runScript(t *testing.T, dir, script string, args ...string) harness.Outcome {
	t.Helper()
	outcome := harness.Command{Args: slices.Concat([]string{"sh", "-ec", script, "sh"}, args), Dir: dir, Limit: harness.BuildLimit}.Run(t)
	if outcome.Exit != 0 {
		t.Fatalf("%s\n%v", script, outcome)
	}
	return outcome
}

func TestInstalled(t *testing.T) {
	t.Parallel()
	clone, dir := cloneSource(t), t.TempDir()
	// Built as the release is, so that little is compiled twice.
	runScript(t, clone, `
		go run ./internal/tool/release -version v1.2.3 -o "$1"
		CGO_ENABLED=0 GOBIN="$1/go/bin" go install -trimpath ./cmd/gobolt`, dir)
	if err := os.RemoveAll(clone); err != nil {
		t.Fatal(err)
	}
	runScript(t, dir, `
		sha256sum -c SHA256SUMS
		for arch in amd64 arm64; do
			mkdir $arch
			tar -xzf gobolt-v1.2.3-linux-$arch.tar.gz -C $arch --strip-components=1
		done`)

	for arch, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		checkRelease(t, filepath.Join(dir, arch), machine)
	}
	if got := harness.Must(t, filepath.Join(dir, "amd64/bin/gobolt"), "--version").Stdout; !strings.HasPrefix(got, "gobolt v1.2.3 ") {
		t.Errorf("--version says %q", got)
	}

	program := harness.BuildSample(t, "hot_and_cold.c", "gcc -O1 bfd pie")
	const train = `gobolt optimize "$2" -o "$3" --train '{}'`
	for _, c := range []struct{ prefix, script string }{
		{"go", train},
		{"amd64", train},
		{"amd64", `
			llvm-bolt "$2" -o inst -instrument -instrumentation-file=p -instrumentation-file-append-pid
			./inst
			merge-fdata p.*.fdata > merged.fdata
			perf2bolt "$2" -p merged.fdata -o converted.fdata
			llvm-bolt "$2" -o "$3" -data=converted.fdata -reorder-blocks=ext-tsp`},
	} {
		optimized := program.Derive(t, func(in, out string) {
			runScript(t, t.TempDir(), `PATH=$1/bin; `+c.script, filepath.Join(dir, c.prefix), in, out)
		})
		optimized.Expect(t, program.Output(t), "optimized by the gobolt in "+c.prefix)
		if !harness.Moved(t, program, optimized, "hot_0") {
			t.Errorf("the gobolt in %s did not move hot_0", c.prefix)
		}
	}
}

// checkRelease looks at an unpacked archive without running it.
func checkRelease(t *testing.T, dir string, machine elf.Machine) {
	t.Helper()
	f := harness.ReadHeaders(t, filepath.Join(dir, "bin/gobolt"))
	if dynamic := f.SectionByType(elf.SHT_DYNAMIC) != nil; dynamic || f.Machine != machine {
		t.Errorf("want a static program for %v; it is for %v, and dynamic is %v", machine, f.Machine, dynamic)
	}
	for _, tool := range llvmTools {
		if target, err := os.Readlink(filepath.Join(dir, "bin", tool)); target != "gobolt" {
			t.Errorf("%s leads to %q: %v", tool, target, err)
		}
	}
	page := harness.Must(t, "groff", "-man", "-Tascii", "-P-cbou", "-ww", filepath.Join(dir, "share/man/man1/gobolt.1"))
	if page.Stderr != "" || !strings.Contains(page.Stdout, "--reorder-blocks ORDER") {
		t.Errorf("the manual page is faulty: %s\n%s", page.Stderr, page.Stdout)
	}
	runScript(t, filepath.Join(dir, "share/doc/gobolt"), "test -s docs/command-line.md && test -s CHANGELOG.md && test -s docs/report.png && test -s licenses/github.com/spf13/pflag/LICENSE")
}
