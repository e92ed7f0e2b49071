package counting

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// An obstacle keeps a program from using the profile file at path. It returns
// what to put before the program's command, if anything.
type obstacle func(t *testing.T, path string) (prefix []string)

func profileObstacles(t *testing.T) map[string]obstacle {
	must := func(t *testing.T, err error) []string {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return nil
	}
	holding := func(data []byte) obstacle {
		return func(t *testing.T, path string) []string { return must(t, os.WriteFile(path, data, 0o666)) }
	}
	under := func(prefix ...string) obstacle { return func(*testing.T, string) []string { return prefix } }

	other := gobolt.Instrumented(t, harness.BuildSample(t, "hot_and_cold.c", "gcc -O1 bfd pie"))
	other.Output(t)
	fullDisk := filepath.Join(t.TempDir(), "full_disk")
	harness.Must(t, "gcc", "testdata/full_disk.c", "-o", fullDisk)
	return map[string]obstacle{
		"missing folder": func(t *testing.T, path string) []string { return must(t, os.Remove(filepath.Dir(path))) },
		"folder":         func(t *testing.T, path string) []string { return must(t, os.Mkdir(path, 0o777)) },
		"named pipe":     func(t *testing.T, path string) []string { harness.Must(t, "mkfifo", path); return nil },
		"dangling link":  func(t *testing.T, path string) []string { return must(t, os.Symlink("target", path)) },
		"link to an empty file": func(t *testing.T, path string) []string {
			must(t, os.WriteFile(path+".target", nil, 0o666))
			return must(t, os.Symlink(path+".target", path))
		},
		"another binary's file": holding(harness.ReadFile(t, harness.ProfileOf(other.Main()))),
		"short text":            holding([]byte("notes\n")),
		"long text":             holding(bytes.Repeat([]byte("notes\n"), 1<<18)),
		"no file size allowed":  under("sh", "-c", `ulimit -f 0; exec "$@"`, "sh"),
		"small file size limit": under("sh", "-c", `ulimit -f 1; exec "$@"`, "sh"),
		"full disk":             under(fullDisk),
	}
}

// regularFiles returns the contents of the regular files in dir, which may be missing.
func regularFiles(t *testing.T, dir string) map[string][]byte {
	files := map[string][]byte{}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			files[entry.Name()] = harness.ReadFile(t, filepath.Join(dir, entry.Name()))
		}
	}
	return files
}

func TestProgramRunsOnWithoutItsProfile(t *testing.T) {
	obstacles := profileObstacles(t)
	forCounting(t, "lifetime.c", "", "gcc -O2 bfd pie|shared", func(t *testing.T, original, counting harness.Program) {
		want := runQuietly(t, original, "state") // its descriptors and signal settings
		if got := runQuietly(t, counting, "state"); got != want {
			t.Errorf("with its profile it printed %q, want %q", got, want)
		}
		for name, obstruct := range obstacles {
			t.Run(name, func(t *testing.T) {
				dir := t.TempDir()
				path := filepath.Join(dir, "counts")
				counting := gobolt.Instrumented(t, original, "--instrumentation-file", path)
				prefix := obstruct(t, path)
				before := regularFiles(t, dir)

				command := counting.Command("state")
				command.Args = slices.Concat(prefix, command.Args)
				got := command.Run(t)
				if got.Exit != 0 || got.Stdout != want {
					t.Errorf("%v\nprinted %q, want %q", got, got.Stdout, want)
				}
				if strings.Count(got.Stderr, "\n") != 1 || !strings.HasSuffix(got.Stderr, "\n") || !strings.Contains(got.Stderr, path) {
					t.Errorf("said %q, want one line that names the file", got.Stderr)
				}

				if prefix != nil { // nothing that it left may be in the way of the next run
					runQuietly(t, counting)
					expectWork(t, gobolt.Counts(t, path), 1000)
				} else if !maps.EqualFunc(regularFiles(t, dir), before, bytes.Equal) {
					t.Error("a file was made or changed")
				}
			})
		}
	})
}
