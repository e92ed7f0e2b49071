//go:build guest

package kernel

import (
	"encoding/base64"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

func workingModules() []string { return []string{"fat", "vfat", "overlay", "nf_tables", "xfs"} }

// putToWork boots Debian's kernel with sets of modules, each of which a function writes. It returns the paths of the profiles that the guest took.
func putToWork(t *testing.T, sets map[string]func(name, out string)) (profiles map[string]string) {
	root, sent := t.TempDir(), filepath.Join(t.TempDir(), "sent")
	install := func(from, to string) { harness.Must(t, "install", "-D", from, filepath.Join(root, to)) }
	install("testdata/modules.sh", "extra.sh")
	harness.Must(t, "mkdir", filepath.Join(root, "bin"))
	harness.Must(t, "gcc", "-static", "testdata/load.c", "-o", filepath.Join(root, "bin/load"))
	for _, program := range []string{"/usr/sbin/nft", "/usr/sbin/mkfs.xfs", string(gobolt)} {
		install(program, "bin/"+filepath.Base(program))
		for word := range strings.FieldsSeq(harness.Try(t, "ldd", program).Stdout) {
			if filepath.IsAbs(word) {
				install(word, word)
			}
		}
	}
	for set, write := range sets {
		harness.Must(t, "mkdir", "-p", filepath.Join(root, "sets", set))
		for _, name := range workingModules() {
			write(name, filepath.Join(root, "sets", set, name+".ko"))
		}
	}
	t.Log(script(t, []string{"EXTRA=" + root, "OUT=" + sent, "TIMEOUT=900"}, "./boot-debian-kernel", "6.12"))
	profiles = map[string]string{}
	for line := range strings.Lines(string(harness.ReadFile(t, sent))) {
		name, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		packed, err := base64.StdEncoding.DecodeString(text)
		if err != nil {
			t.Fatal(err)
		}
		profiles[name] = harness.FileWith(t, []byte(harness.Must(t, "zcat", harness.FileWith(t, packed)).Stdout))
	}
	return profiles
}

func TestModulesWork(t *testing.T) {
	paths := debianModules(t, "6.12")
	profiles := putToWork(t, map[string]func(name, out string){
		"instrumented": func(name, out string) { gobolt.Must(t, "instrument", paths[name], "-o", out, "--verify") },
		"shuffled": func(name, out string) {
			if name != "xfs" {
				out += ".xz"
			}
			if code := gobolt.Shuffle(t, paths[name], out, 1).Bytes; 10*code.Moved < 9*code.Total {
				t.Errorf("only %d of %d bytes of %s moved", code.Moved, code.Total, name)
			}
		},
	})
	if got := gobolt.Counts(t, profiles["seven"]).Entries("vfat_mkdir"); got != 7 {
		t.Errorf("7 folders took %d calls", got)
	}
	optimize := func(name, out string) {
		if p := gobolt.Optimize(t, paths[name], out, "--data", profiles[name]).Profile; p.TakenBranches.After >= p.TakenBranches.Before {
			t.Errorf("%s takes no fewer branches: %+v", name, *p)
		}
	}
	putToWork(t, map[string]func(name, out string){"optimized": optimize})
}
