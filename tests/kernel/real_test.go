package kernel

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/gobolt/gobolt/rewrite"
	"github.com/gobolt/gobolt/tests/internal/harness"
)

var (
	kernelDir   = flag.String("kernel-dir", "", "`folder` that keeps the built kernel (default gobolt/kernel in the user's cache folder)")
	kernelSeeds = flag.Int("kernel-seeds", 0, "boot this many shuffles of each kind, and one with call depth tracking")
	original    = flag.String("original", "", "a kernel `file` for TestRewriteMatches, in place of a small one")
	rewritten   = flag.String("rewritten", "", "a `file` made from -original")
)

// The least that a shuffle of the real kernel must change.
const (
	minMovedShare   = 0.8 // with relocations
	minChangedShare = 0.5 // without
)

func script(t *testing.T, env []string, args ...string) string {
	t.Helper()
	outcome := harness.Command{Args: args, Env: env, Limit: time.Hour}.Run(t)
	if outcome.Exit != 0 {
		t.Fatalf("%s: %v\n%s", args, outcome, outcome.Stdout)
	}
	return outcome.Stdout
}

// realKernel returns the folder of the kernel, which is built unless it is there.
func realKernel(t *testing.T) string {
	dir := *kernelDir
	if dir == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			t.Fatalf("%v; give -kernel-dir", err)
		}
		dir = filepath.Join(cache, "gobolt", "kernel")
	}
	script(t, nil, "./build-kernel", dir)
	return dir
}

// boot runs all checks of init.c, the loading of a module among them, and finds each of the texts on the console.
func boot(t *testing.T, dir, kernel string, env []string, texts ...string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "console")
	t.Log(script(t, append(env, "CONSOLE="+path, "TIMEOUT=600"), "./boot-kernel", kernel, filepath.Join(dir, "initramfs.cpio")))
	console := harness.ReadFile(t, path)
	for _, text := range append(texts, "\nok module\n") {
		if !bytes.Contains(console, []byte(text)) {
			t.Errorf("the console does not show %q", text)
		}
	}
}

func TestRealKernel(t *testing.T) {
	dir := realKernel(t)
	for _, file := range []string{"vmlinux-relocs", "vmlinux"} {
		for seed := 1; seed <= max(*kernelSeeds, 1); seed++ {
			t.Run(fmt.Sprintf("%s/%d", file, seed), func(t *testing.T) {
				t.Parallel()
				relocated := file == "vmlinux-relocs"
				in, out := filepath.Join(dir, file), filepath.Join(t.TempDir(), "vmlinux")
				gobolt.Shuffle(t, in, out, seed)
				checkShares(t, mustMatch(t, in, out), relocated)
				if relocated || *kernelSeeds > 0 {
					t.Run("boot", func(t *testing.T) { boot(t, dir, out, nil) })
				}
				if relocated && seed == *kernelSeeds {
					t.Run("call_depth", func(t *testing.T) { bootWithCallDepth(t, dir, out) })
				}
			})
		}
	}
}

// TestRealKernelExperiment instruments the kernel, trains it, and boots what was optimized from the counts.
func TestRealKernelExperiment(t *testing.T) {
	dir := realKernel(t)
	script(t, []string{"SPIN=20", "GOBOLT=" + string(gobolt)}, "./experiment", dir)
	var result rewrite.Result
	if err := json.Unmarshal(harness.ReadFile(t, filepath.Join(dir, "stats.json")), &result); err != nil {
		t.Fatal(err)
	}
	if p := result.Profile; 2*p.HotPages.After > p.HotPages.Before || p.TakenBranches.After >= p.TakenBranches.Before {
		t.Errorf("want half the hot pages and fewer taken branches: %+v", *p)
	}
	mustMatch(t, filepath.Join(dir, "vmlinux-relocs"), filepath.Join(dir, "vmlinux.opt"))
	counts := readCounts(t, filepath.Join(dir, "vmlinux.profile"))
	// Each round makes one pair of sockets, by an indirect call.
	counts.expect(t, "", "__sys_socketpair", 20)
	counts.expect(t, "__sys_socketpair", "unix_socketpair", 20)
}

func checkShares(t *testing.T, r report, relocated bool) {
	t.Helper()
	if relocated && r.movedShare() < minMovedShare {
		t.Errorf("only %.3f of the code moved", r.movedShare())
	}
	if !relocated && r.changedShare() < minChangedShare {
		t.Errorf("only %.3f of the functions with several blocks changed", r.changedShare())
	}
	for _, table := range edgeTables() {
		if r.changedWith[table] == 0 {
			t.Errorf("no function with an entry in %s changed", table)
		}
	}
	if sites := r.entries[".call_sites"] + r.entries[".return_sites"]; r.unreached > sites/20 {
		t.Errorf("the checker did not reach the code of %d entries", r.unreached)
	}
}

func bootWithCallDepth(t *testing.T, dir, kernel string) {
	boot(t, dir, kernel, []string{
		"APPEND=retbleed=stuff spectre_v2=retpoline loglevel=7",
		"QEMU_EXTRA=-cpu max,vendor=GenuineIntel,family=6,model=94,stepping=3",
	}, "Setting up call depth tracking")
}

// TestRewriteMatches runs the checker alone on any two files.
func TestRewriteMatches(t *testing.T) {
	in, out := *original, *rewritten
	if in == "" {
		in = small{}.link(t)
		out = in
	}
	if r := mustMatch(t, in, out); r.bytes == 0 || in == out && r.movedBytes+r.changed > 0 {
		t.Errorf("wrong shares: %v", r)
	}
}
