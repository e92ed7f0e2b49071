package srcline_test

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/elf/debugfile"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/elf/srcline"
)

// Damaged links and DWARF must not keep a search or a look-up from ending.
func FuzzLinksAndLines(f *testing.F) {
	dir := f.TempDir()
	build := exec.Command("gcc", "-g", "-O2", "-nostdlib", "-static", "-Wl,-n,-Ttext=0x1000", "-xc", "-o", dir+"/seed", "-")
	build.Stdin = strings.NewReader("volatile int n; static void inner(void) { n++; } void _start(void) { inner(); }")
	if text, err := build.CombinedOutput(); err != nil {
		f.Fatalf("%v: %s", err, text)
	}
	seed, err := os.ReadFile(dir + "/seed")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := input.Parse(data)
		if err != nil {
			return
		}
		debugfile.AltLink(file)
		var frames []srcline.Frame
		if table, err := srcline.Read(file, file); err == nil {
			frames, _ = table.Frames(0x1000)
			rows, rowsErr := table.Rows()
			inlines, inlinesErr := table.Inlines()
			if rowsErr == nil && inlinesErr == nil {
				row, call := rows.At(0x1000), inlines.At(0x1000)
				if bytes.Equal(data, seed) && (row.Line != 1 || call == nil || call.Function != "inner") {
					t.Errorf("got %+v in %+v", row, call)
				}
			}
		}
		if bytes.Equal(data, seed) && (len(frames) != 2 || frames[0].Function != "inner" || frames[1].Line != 1) {
			t.Errorf("got %+v", frames)
		}
	})
}
