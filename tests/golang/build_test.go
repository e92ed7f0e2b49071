package golang

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

var moreRoots = flag.String("goroots", "", "a `pattern` for the GOROOTs of more releases to try")

// debianRoot has the oldest layout of the tables.
const debianRoot = "/usr/lib/go-1.19"

// A variant is a way to build a sample. The zero value is the machine's Go with its defaults, but without cgo.
type variant struct {
	root       string
	arm64, cgo bool
	flags      []string
}

// The variants that many tests use.
var (
	stripped = variant{flags: []string{"-ldflags=-s -w"}}
	pie      = variant{flags: []string{"-buildmode=pie"}}
)

func (v variant) String() string {
	words := slices.Clone(v.flags)
	if v.root != "" {
		words = append(words, filepath.Base(v.root))
	}
	if v.arm64 {
		words = append(words, "arm64")
	}
	if v.cgo {
		words = append(words, "cgo")
	}
	return strings.Join(append([]string{"go"}, words...), ",")
}

// with returns the variant with more flags.
func (v variant) with(flags ...string) variant {
	v.flags = slices.Concat(v.flags, flags)
	return v
}

// roots returns the GOROOTs to try, of which "" is the machine's.
func roots(t *testing.T) []string {
	more, err := filepath.Glob(*moreRoots)
	if err != nil {
		t.Fatal(err)
	}
	return append([]string{"", debianRoot}, more...)
}

// command runs the variant's go command in a folder.
func (v variant) command(dir string, args ...string) harness.Command {
	c := harness.Command{Args: append([]string{"go"}, args...), Dir: dir, Env: []string{"CGO_ENABLED=0", "GOFLAGS=-buildvcs=false"}, Limit: harness.BuildLimit}
	if v.root != "" {
		c.Args[0] = filepath.Join(v.root, "bin", "go")
		c.Env = append(c.Env, "GOROOT="+v.root, "GOTOOLCHAIN=local")
	}
	if v.cgo {
		c.Env = append(c.Env, "CGO_ENABLED=1")
	}
	if v.arm64 {
		c.Env = append(c.Env, "GOARCH=arm64", "CC=aarch64-linux-gnu-gcc")
	}
	return c
}

// make runs a go command that writes the program, such as "build" or "test -c".
func (v variant) make(t *testing.T, dir, verb, target string) harness.Program {
	t.Helper()
	p := harness.Program{Toolchain: harness.Native(), Dir: t.TempDir(), Files: []string{"program"}}
	if v.arm64 {
		p.Toolchain = harness.AArch64()
	}
	args := slices.Concat(strings.Fields(verb), v.flags, []string{"-o", p.Main(), target})
	if outcome := v.command(dir, args...).Run(t); outcome.Exit != 0 {
		t.Fatalf("go %q: %v", args, outcome)
	}
	return p
}

// build builds the module in a folder of testdata.
func (v variant) build(t *testing.T, sample string) harness.Program {
	t.Helper()
	return v.make(t, filepath.Join("testdata", sample), "build", ".")
}

// copySample returns a folder with a copy of a module in testdata, for a test to edit.
func copySample(t *testing.T, sample string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(filepath.Join("testdata", sample))); err != nil {
		t.Fatal(err)
	}
	return dir
}

// forVariants runs check in parallel on each variant of a sample.
func forVariants(t *testing.T, sample string, variants []variant, check func(*testing.T, harness.Program)) {
	for _, v := range variants {
		t.Run(v.String(), func(t *testing.T) {
			t.Parallel()
			check(t, v.build(t, sample))
		})
	}
}
