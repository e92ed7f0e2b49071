package bindmount

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestSeveralFilesForOneCommand(t *testing.T) {
	dir := t.TempDir()
	path := func(name string) string { return filepath.Join(dir, name) }
	for _, name := range []string{"a", "b", "new-a", "new-b"} {
		if err := os.WriteFile(path(name), []byte(name+" "), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	var out strings.Builder
	cmd := exec.Command("sh", "-c", "cat a b; test -e /proc/$$/fd/3 || exit 7")
	cmd.Dir, cmd.Stdout = dir, &out
	if err := Start(cmd, []Mount{{path("new-a"), path("a")}, {path("new-b"), path("b")}}); err != nil {
		t.Fatal(err)
	}
	if outside, _ := os.ReadFile(path("a")); string(outside) != "a " {
		t.Errorf("outside, the file holds %q", outside)
	}
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 7 || out.String() != "new-a new-b " {
		t.Errorf("%v; it printed %q", err, &out)
	}

	cmd = exec.Command("touch", path("ran"))
	if err := Start(cmd, []Mount{{path("new-a"), path("missing")}}); err == nil {
		t.Error("a file was mounted on nothing")
	}
	if _, err := os.Stat(path("ran")); err == nil {
		t.Error("the command ran without its mounts")
	}
}
