package golang

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/rewrite"
	"github.com/gobolt/gobolt/tests/internal/harness"
)

func TestRuntimeSeesNoDifference(t *testing.T) {
	variants := []variant{stripped, pie, {cgo: true, flags: []string{"-race"}}}
	for _, root := range roots(t) {
		variants = append(variants, variant{root: root}, variant{root: root, arm64: true})
		if root != "" {
			variants = append(variants, variant{root: root}.with("-buildmode=pie", "-ldflags=-s -w"))
		}
	}
	forVariants(t, "stress", variants, func(t *testing.T, original harness.Program) {
		for _, rewritten := range gobolt.InEveryMode(t, original) {
			checkAllMoved(t, original, rewritten)
		}
	})
}

func TestCallbacksFromC(t *testing.T) {
	var variants []variant
	for _, root := range roots(t) {
		v := variant{root: root, cgo: true}
		variants = append(variants, v, v.with("-buildmode=pie", "-ldflags=-s -w"))
	}
	v := variant{cgo: true}
	variants = append(variants, variant{cgo: true, arm64: true},
		v.with("-ldflags=-extldflags=-static"),
		v.with("-ldflags=-extldflags=-Wl,--emit-relocs"),
		v.with("-buildmode=pie", "-ldflags=-extldflags '-fuse-ld=lld -B/usr/lib/llvm-19/bin'"),
		variant{root: debianRoot, cgo: true}.with("-buildmode=pie", "-ldflags=-extldflags=-Wl,-z,pack-relative-relocs"))
	forVariants(t, "cgo", variants, func(t *testing.T, original harness.Program) {
		for _, rewritten := range gobolt.InEveryMode(t, original) {
			checkAllMoved(t, original, rewritten)
		}
	})
}

func TestAssemblyMovesWhole(t *testing.T) {
	forVariants(t, "assembly", []variant{stripped, pie, {arm64: true}}, func(t *testing.T, original harness.Program) {
		for _, rewritten := range gobolt.InEveryMode(t, original) {
			checkAllMoved(t, original, rewritten)
		}
	})
}

// BoringCrypto has strings among its code, and checks a sum of that code at start-up.
func TestBoringCrypto(t *testing.T) {
	t.Setenv("GOEXPERIMENT", "boringcrypto")
	original := variant{cgo: true}.build(t, "stress")
	gobolt.Shuffled(t, original, 1).Expect(t, original.Output(t), "shuffled")
}

func TestPointersIntoAssembly(t *testing.T) {
	const want = "41 41 42 [1 2 3 4]\n43 42\n41 41\n0 41\n1 42\n"
	forVariants(t, "entered", []variant{{}, pie, {root: debianRoot}, {arm64: true}}, func(t *testing.T, original harness.Program) {
		original.Expect(t, want, "as built")
		for _, rewritten := range gobolt.InEveryMode(t, original) {
			if !harness.Moved(t, original, rewritten, "main.callAt.abi0") {
				t.Error("the assembly that no word names has not moved")
			}
		}
	})
}

// shuffleAll wants nine tenths of the code to move, and traps in the place of as much.
func shuffleAll(t *testing.T, original harness.Program, seed int) harness.Program {
	t.Helper()
	var result rewrite.Result
	shuffled := original.Derive(t, func(in, out string) { result = gobolt.Shuffle(t, in, out, seed) })
	left, err := sectionOf(t, shuffled.Main(), ".text.original").Data()
	if err != nil {
		t.Fatal(err)
	}
	const trap = 0xcc
	if traps := bytes.Count(left, []byte{trap}); 10*result.Bytes.Moved < 9*result.Bytes.Total || 10*traps < 9*len(left) {
		t.Errorf("%d of %d bytes moved, and the old text has %d traps in %d bytes", result.Bytes.Moved, result.Bytes.Total, traps, len(left))
	}
	return shuffled
}

func TestSkippedFunctionsStay(t *testing.T) {
	forVariants(t, "stress", []variant{{}, {root: debianRoot, flags: pie.flags}}, func(t *testing.T, original harness.Program) {
		all := gobolt.InEveryMode(t, original, "--skip-funcs", `main\.descend,main\.fail,runtime\.mallocgc`)
		optimized := all[len(all)-1]
		gobolt.Shuffled(t, optimized, 2).Expect(t, original.Output(t), "rewritten twice")
		for _, rewritten := range all {
			if harness.Moved(t, original, rewritten, "main.descend") || !harness.Moved(t, original, rewritten, "main.step") {
				t.Error("want main.descend to stay, and main.step to move")
			}
		}
	})
}

func TestOutputIsRewrittenAgain(t *testing.T) {
	forVariants(t, "stress", []variant{stripped, {root: debianRoot, flags: pie.flags}, {arm64: true}}, func(t *testing.T, original harness.Program) {
		want := original.Output(t)
		for _, again := range gobolt.InEveryMode(t, gobolt.Shuffled(t, original, 2)) {
			again.Expect(t, want, "rewritten twice")
		}
	})
}

func TestFIPSSelfCheck(t *testing.T) {
	passes := func(t *testing.T, p harness.Program) bool {
		c := p.Command()
		c.Env = append(c.Env, "GODEBUG=fips140=debug")
		outcome := c.Run(t)
		return outcome.Exit == 0 && strings.Contains(outcome.Stderr, "verified code+data")
	}
	forVariants(t, "stress", []variant{{}, pie}, func(t *testing.T, original harness.Program) {
		shuffled := shuffleAll(t, original, 1)
		if !passes(t, shuffled) || !harness.Moved(t, original, shuffled, "go:textfipsstart") {
			t.Error("want the module to move, and to pass its check")
		}
		tampered := original.Derive(t, func(in, out string) {
			const sumOffset = 16
			data := harness.ReadFile(t, in)
			data[sectionOf(t, in, ".go.fipsinfo").Offset+sumOffset] ^= 1
			harness.WriteFile(t, out, data)
		})
		if passes(t, shuffleAll(t, tampered, 1)) {
			t.Error("the rewrite mended a wrong sum")
		}
	})
}

func TestLibraryForC(t *testing.T) {
	t.Parallel()
	built := variant{cgo: true}.with("-buildmode=c-shared").build(t, "library")
	original := harness.Program{Toolchain: built.Toolchain, Dir: built.Dir, Files: []string{"libgo.so"}}
	if err := os.Rename(built.Main(), original.Main()); err != nil {
		t.Fatal(err)
	}
	harness.Must(t, "gcc", filepath.Join("testdata", "user.c"), "-o", built.Main(), "-L"+built.Dir, "-lgo")
	for _, rewritten := range gobolt.InEveryMode(t, original) {
		checkAllMoved(t, original, rewritten)
	}
}
