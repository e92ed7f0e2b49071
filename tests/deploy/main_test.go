// Package deploy tries gobolt run and gobolt compare.
package deploy

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gobolt/gobolt/internal/tool/overlay"
	"github.com/gobolt/gobolt/tests/internal/harness"
)

var gobolt harness.Gobolt

func TestMain(m *testing.M) { harness.Main(m, &gobolt) }

// site is a folder that all users can reach. It holds gobolt, the program "probe", and "fast" with a copy of that.
type site struct {
	dir, probe, copy string
	// The probe prints one of these.
	ofOriginal, ofCopy string
	// prefix changes the user or the rights.
	prefix []string
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newSite(t *testing.T) site {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	s := site{dir: dir, probe: dir + "/probe"}
	s.copy = overlay.CopyOf(dir+"/fast", s.probe)
	harness.LinkC(t, s.probe, "bfd", "testdata/probe.c")
	check(t, os.MkdirAll(filepath.Dir(s.copy), 0o755))
	gobolt.Shuffle(t, s.probe, s.copy, 1)
	harness.Must(t, "cp", string(gobolt), dir)
	check(t, os.Link(s.probe, dir+"/link"))
	time.Sleep(30 * time.Millisecond) // until the entry can have a stamp
	entry, err := overlay.Describe(s.probe)
	check(t, err)
	entry.Links = []string{dir + "/link"}
	manifest := overlay.Manifest{Files: []overlay.Entry{entry}}
	harness.WriteFile(t, dir+"/fast/"+overlay.ManifestName, manifest.Encode())
	check(t, os.Chmod(filepath.Dir(dir), 0o755))
	check(t, os.Chmod(dir, 0o777))
	harness.Must(t, "chmod", "-R", "a+rX", dir+"/fast")
	s.ofOriginal, s.ofCopy = harness.Must(t, s.probe).Stdout, harness.Must(t, s.copy).Stdout
	if s.ofOriginal == s.ofCopy {
		t.Fatal("the probe's code has not moved")
	}
	return s
}

// forUsers runs a test as each kind of user that can mount.
func (s site) forUsers(t *testing.T, test func(*testing.T, site)) {
	users := map[string]string{"self": ""}
	if os.Geteuid() == 0 {
		users["ordinary"] = "setpriv --reuid 65534 --regid 65534 --clear-groups"
		users["root_without_sys_admin"] = "setpriv --bounding-set -sys_admin"
	}
	for name, prefix := range users {
		s.prefix = strings.Fields(prefix)
		t.Run(name, func(t *testing.T) { test(t, s) })
	}
}

func (s site) shell(t *testing.T, script string) harness.Outcome {
	t.Helper()
	return harness.Command{
		Args: slices.Concat(s.prefix, []string{"bash", "-c", script}), Dir: s.dir,
		Env: []string{"PATH=" + s.dir + ":/usr/bin:/bin"}, Limit: time.Minute,
	}.Run(t)
}

// expect wants that status and output, and on stderr either nothing or one line that has message.
func (s site) expect(t *testing.T, script string, status int, stdout, message string) {
	t.Helper()
	got := s.shell(t, script)
	saidIt := strings.Contains(got.Stderr, message) && strings.Count(got.Stderr, "\n") == min(len(message), 1)
	if got.Exit != status || got.Stdout != stdout || !saidIt {
		t.Errorf("%s\ngave %q and %v\nwant %q, status %d and %q", script, got.Stdout, got, stdout, status, message)
	}
}

// cannotMount runs what follows without the right to mount or to make a user namespace.
const cannotMount = `unshare -Ur sh -c 'echo 0 >/proc/sys/user/max_user_namespaces; exec setpriv --bounding-set -sys_admin "$@"' sh `
