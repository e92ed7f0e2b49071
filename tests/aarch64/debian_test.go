package aarch64

import (
	"debug/elf"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/rewrite"
	"github.com/gobolt/gobolt/tests/internal/harness"
)

// TestAArch64Debian rewrites files as Debian ships them for arm64. Each does more work than it was trained on.
func TestAArch64Debian(t *testing.T) {
	t.Parallel()
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	root := filepath.Join(cache, "gobolt", "arm64")
	harness.Must(t, "../fetch-arm64", root, "libc6", "libgcc-s1", "libstdc++6", "lua5.4", "sqlite3", "libsqlite3-0", "libreadline8", "libtinfo6", "zlib1g")
	words := filepath.Join(t.TempDir(), "words")
	harness.Must(t, "aarch64-linux-gnu-g++", "-std=c++17", "-pthread", "testdata/debian/words.cc", "-o", words)

	const lib = "usr/lib/aarch64-linux-gnu/"
	type work struct{ train, more string }
	const lua, sql, text = " ../corpus/workloads/lua.lua ", " -init /dev/null :memory: '.read testdata/debian/words.sql'", " </usr/share/common-licenses/GPL-3"
	const moreSQL = " '.mode json' 'SELECT * FROM ranked LIMIT 20' 'PRAGMA integrity_check' .sha3sum .dump"
	sqlite := filepath.Join(root, "usr/bin/sqlite3")
	for file, w := range map[string]work{
		"usr/bin/lua5.4":                  {"{}" + lua + "train 2", "{}" + lua + "eval 2"},
		"usr/bin/sqlite3":                 {"{}" + sql, "{}" + sql + moreSQL},
		lib + "libsqlite3.so.0":           {sqlite + sql, sqlite + sql + moreSQL},
		lib + "libstdc++.so.6":            {words + " train" + text, words + " all" + text},
		"lib/aarch64-linux-gnu/libc.so.6": {words + " train" + text, words + " all" + text},
	} {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			original, emulator := filepath.Join(root, file), "qemu-aarch64 -L "+root+" "
			results := func(path string) string {
				log := filepath.Join(t.TempDir(), "loader")
				settings := "-E LD_LIBRARY_PATH=" + filepath.Dir(path) + ",LD_DEBUG=libs,LD_DEBUG_OUTPUT=" + log + " "
				printed := harness.Must(t, "sh", "-c", emulator+settings+strings.ReplaceAll(w.more, "{}", path)).Stdout
				if printed == "" || strings.Contains(file, ".so") && harness.Try(t, "grep", "-rqF", "calling init: "+path, filepath.Dir(log)).Exit != 0 {
					t.Fatalf("%s was never loaded, or nothing was printed", path)
				}
				return printed
			}
			want := results(original)
			for _, flags := range [][]string{{"--shuffle", "1"}, {"--train", emulator + w.train}} {
				out := filepath.Join(t.TempDir(), filepath.Base(file))
				result := optimizeLarge(t, original, out, slices.Concat(flags, []string{"--verify"})...)
				expectNewCode(t, original, out, result)
				if result.Bytes.Free < result.Bytes.Total*9/10 {
					t.Errorf("%d of %d bytes are free: %+v", result.Bytes.Free, result.Bytes.Total, result.Reasons)
				}
				if got := results(out); got != want {
					t.Errorf("%s: %s", flags[0], harness.FirstDifference(got, want))
				}
			}
		})
	}
}

// optimizeLarge is gobolt.Optimize with time for a large file and its training.
func optimizeLarge(t *testing.T, in, out string, flags ...string) (result rewrite.Result) {
	t.Helper()
	outcome := harness.Must(t, slices.Concat([]string{string(gobolt), "optimize", in, "-o", out, "--stats", "-"}, flags)...)
	if err := json.Unmarshal([]byte(outcome.Stdout), &result); err != nil {
		t.Fatalf("--stats: %v", err)
	}
	return result
}

// expectNewCode looks in the files for what the figures claim: copies of the code, and old entries that have changed.
func expectNewCode(t *testing.T, original, rewritten string, claimed rewrite.Result) {
	t.Helper()
	parse := func(path string) (_ harness.ELF, codeSize uint64) {
		file := harness.ReadHeaders(t, path)
		for _, segment := range file.Progs {
			if segment.Type == elf.PT_LOAD && segment.Flags&elf.PF_X != 0 {
				codeSize += segment.Filesz
			}
		}
		return harness.ELF{File: file}, codeSize
	}
	in, oldSize := parse(original)
	out, newSize := parse(rewritten)
	before := in.Contents(t, ".text")
	var changed uint64
	for i, after := range out.At(t, in.Section(".text").Addr, uint64(len(before))) {
		if before[i] != after {
			changed++
		}
	}
	if claimed.Functions.Moved == 0 || changed < claimed.Functions.Moved || newSize < oldSize+claimed.Bytes.Moved/2 {
		t.Errorf("%d functions are said to have moved, but %d old bytes changed, and the code went from %d to %d bytes",
			claimed.Functions.Moved, changed, oldSize, newSize)
	}
}
