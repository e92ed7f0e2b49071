//go:build guest

package kernel

import (
	"encoding/base64"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

var guestSeries = flag.String("guest-series", "6.12", "the `series` of the Debian kernel in which TestProfilesInGuest takes profiles")

const countInGuest = `set -e
gobolt profile reset /vmlinuz.inst
for i in $(seq 25); do hostname guest; done
dd if=/dev/zero of=/dev/null bs=1 count=1234
gobolt profile collect /vmlinuz.inst -o /tmp/profile
gobolt profile merge /tmp/profile --format fdata -o /tmp/result
`

const recordInGuest = `set -e
perf record -e cpu-clock:k -o /tmp/result -- dd if=/dev/zero of=/dev/null bs=1 count=100000
perf report -i /tmp/result --stdio --sort symbol -n | grep ' vfs_read'
`

// inGuest boots an image with more files, runs a script that writes /tmp/result, and returns that file and the console.
func inGuest(t *testing.T, image, commands string, files map[string]string) (result, console string) {
	t.Helper()
	extra, dir := t.TempDir(), t.TempDir()
	for name, from := range files {
		harness.Must(t, "install", "-D", from, filepath.Join(extra, name))
	}
	harness.WriteFile(t, filepath.Join(extra, "extra.sh"), []byte(commands+"base64 /tmp/result >/dev/ttyS1\n"))
	out, log := filepath.Join(dir, "out"), filepath.Join(dir, "console")
	t.Log(script(t, []string{"EXTRA=" + extra, "OUT=" + out, "CONSOLE=" + log, "TIMEOUT=900"}, "./boot-debian-kernel", *guestSeries, image))
	data, err := base64.StdEncoding.DecodeString(string(harness.ReadFile(t, out)))
	if err != nil {
		t.Fatal(err)
	}
	harness.WriteFile(t, out, data)
	return out, string(harness.ReadFile(t, log))
}

// TestProfilesInGuest counts in an instrumented vmlinuz, and then samples the one that was optimized from the counts. Both have KASLR.
func TestProfilesInGuest(t *testing.T) {
	dir := t.TempDir()
	stock := strings.TrimSpace(script(t, nil, "./boot-debian-kernel", *guestSeries, "--path"))
	static, instrumented, optimized := filepath.Join(dir, "gobolt"), filepath.Join(dir, "vmlinuz.inst"), filepath.Join(dir, "vmlinuz.opt")
	script(t, []string{"CGO_ENABLED=0"}, "go", "build", "-o", static, "../../cmd/gobolt")

	gobolt.Must(t, "instrument", stock, "-o", instrumented)
	profile, _ := inGuest(t, instrumented, countInGuest, map[string]string{"bin/gobolt": static, "vmlinuz.inst": instrumented})
	counts := readCounts(t, profile)
	counts.expect(t, "", "__x64_sys_sethostname", 25)
	counts.expect(t, "vfs_read", "read_zero", 1234) // the checks before the reset made more

	gobolt.Must(t, "optimize", stock, "-o", optimized, "--data", profile)
	recording, console := inGuest(t, optimized, recordInGuest, withLibraries(t, "perf"))
	if got := gobolt.Try(t, "profile", "convert", stock, recording, "-o", "-"); got.Exit == 0 || !strings.Contains(got.Stderr, "--sampled-file") {
		t.Errorf("samples of the optimized kernel were taken for the original's: %v", got)
	}
	got := sumOf(`(?m)^1 vfs_read \w+ (\d+)$`, gobolt.Must(t, "profile", "convert", stock, recording, "--sampled-file", optimized, "-o", "-").Stdout)
	if want := sumOf(`(\d+) +\[k\] vfs_read(?:\.cold)?\s`, console); got != want || want == 0 {
		t.Errorf("vfs_read has %d samples, and %d by perf's own report", got, want)
	}
}

func sumOf(pattern, text string) (sum int) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		n, _ := strconv.Atoi(match[1]) // the pattern takes only digits
		sum += n
	}
	return sum
}

// withLibraries returns the files that a program of this machine needs in a guest.
func withLibraries(t *testing.T, program string) map[string]string {
	path, err := exec.LookPath(program)
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{"bin/" + program: path}
	for word := range strings.FieldsSeq(harness.Must(t, "ldd", path).Stdout) {
		if _, err := os.Stat(word); err == nil && filepath.IsAbs(word) {
			files[word] = word
		}
	}
	return files
}
