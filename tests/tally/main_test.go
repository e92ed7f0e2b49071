package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestSummarizeRealRuns(t *testing.T) {
	for _, c := range []struct {
		name, body, shows, totals string
		ok                        bool
	}{
		{"pass", `t.Log("fine")`, "ok    sample", "2 passed, 0 failed, 0 skipped", true},
		{"fail", `t.Error("wrong sum")`, "wrong sum", "1 passed, 1 failed, 0 skipped", false},
		{"skip", `t.Skip("no tool")`, "no tool", "1 passed, 0 failed, 1 skipped", false},
		{"crash", `go panic("lost"); select {}`, "panic: lost", "1 passed, 1 failed, 0 skipped", false},
		{"build", `missing()`, "undefined: missing", "0 passed, 1 failed, 0 skipped", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			var out strings.Builder
			ok := summarize(bytes.NewReader(goTest(t, c.body)), &out)
			got := out.String()
			if ok != c.ok || !strings.Contains(got, c.shows) || strings.Contains(got, "chatter") || !strings.HasSuffix(got, c.totals+"\n") {
				t.Errorf("got %v and\n%s\nwant %v, %q and %q", ok, got, c.ok, c.shows, c.totals)
			}
		})
	}
}

// goTest returns the events of a passing test followed by one with the given body.
func goTest(t *testing.T, body string) []byte {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"go.mod":         "module sample\n",
		"sample_test.go": `package sample; import "testing"; func TestA(t *testing.T) { t.Log("chatter") }; func TestB(t *testing.T) {` + body + "}",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	events, err := exec.Command("go", "test", "-C", dir, "-json", "-vet=off").Output()
	if len(events) == 0 {
		t.Fatal(err)
	}
	return events
}
