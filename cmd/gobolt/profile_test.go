package main

import (
	"encoding/binary"
	"os"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/counters"
)

// countedFile is the file of a program whose main, entered once, loops seven
// times over a call and makes two indirect calls that found no slot.
func countedFile() []byte {
	main := counters.Graph{Nodes: 3, Edges: []counters.Edge{
		{From: 0, To: 1, Target: 0x100, How: counters.Counted},
		{From: 1, To: 2, Source: 0x104, Target: 0x108},
		{From: 2, To: 2, Source: 0x11a, Target: 0x108, How: counters.Counted},
		{From: 2, To: 0},
		{From: 0, To: 0, Source: 0x102, How: counters.ByTargets},
	}, Calls: []counters.Call{{Node: 2, Source: 0x110, Target: 0x200}}}
	d := counters.Description{Graphs: [][]byte{main.Append(nil)}, Counters: 3, PageSize: 4096, Symbols: []profile.Symbol{
		{Range: addr.Range{Start: 0x100, End: 0x120}, Name: "main"},
		{Range: addr.Range{Start: 0x200, End: 0x210}, Name: "_ZL4stepi/1"},
	}}
	head, shape := d.Encode()
	file := append(head, make([]byte, int(shape.CountsOffset+shape.CountsSize)-len(head))...)
	for i, count := range []uint64{1, 6, 2, 2} {
		binary.LittleEndian.PutUint64(file[int(shape.CountsOffset)+8*i:], count)
	}
	return file
}

func TestProfileCommands(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"ours":    string(countedFile()),
		"cut":     string(countedFile()[:5000]),
		"fdata":   "1 main 1a 1 main 8 3 10\n1 a\\ b\\\\ 0 0 lib.so 12 0 9223372036854775807\n2 a\\ b\\\\ 0 0 [unknown] 0 0 5\n",
		"samples": "boltedcollection\nno_lbr cycles:\n1 g 1f 2\n1 \x1bf 0 1\n1 g 1f 5\n",
	} {
		if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	const merged = `0 [unknown] 0 1 main 0 0 1
1 a\ b\\ 0 0 [unknown] 0 0 9223372036854775807
1 main 2 0 [unknown] 0 0 2
1 main 4 1 main 8 0 1
1 main 10 1 _ZL4stepi/1 0 0 7
1 main 1a 1 main 8 3 16
`
	const shown = ` share        branches         entries  function
 58.8%              10               1  main
 41.1%               7               7  step(int)/1
`
	const shownSamples = ` share         samples         entries  function
 87.5%               7               -  g
 12.5%               1               -  \x1bf
`
	const overflow = "warning: ours: the table of indirect targets was too full for 2 "
	// The lines build on each other.
	for _, c := range []struct {
		line           string
		status         int
		stdout, stderr string
	}{
		{"merge ours fdata", exitSuccess, merged, overflow},
		{"merge fdata ours -o sum", exitSuccess, "", overflow},
		{"merge sum -o sum", exitSuccess, "", ""},
		{"merge sum -o -", exitSuccess, merged, ""},
		{"merge samples", exitSuccess, "no_lbr\nboltedcollection\n1 \x1bf 0 1\n1 g 1f 7\n", ""},
		{"merge ours samples", exitFailure, "", "ours and samples: samples (no_lbr) and branch records cannot"},
		{"merge fdata -o ours", exitFailure, "", "would replace"},
		{"show ours", exitSuccess, shown, overflow},
		{"show samples", exitSuccess, shownSamples, ""},
		{"show cut", exitFailure, "", "cut: the profile is cut short"},
		{"reset cut", exitFailure, "", "cut: the profile is cut short"},
		{"reset fdata", exitFailure, "", "not fdata"},
		{"reset missing", exitFailure, "", "missing: no such file"},
		{"reset ours", exitSuccess, "", ""},
		{"show ours", exitFailure, "", "ours: nothing ran"},
		{"", exitUsage, "", "one of convert, merge, show, diff, reset"},
		{"marge ours", exitUsage, "", "did you mean merge?"},
		{"merge", exitUsage, "", "no file given"},
		{"show ours fdata", exitUsage, "", "takes one file"},
		{"reset ours -o x", exitUsage, "", "takes no -o"},
	} {
		status, stdout, stderr := runLine(t, "profile "+c.line)
		if status != c.status || stdout != c.stdout || !strings.Contains(stderr, c.stderr) || strings.Count(stderr, "\n") != min(len(c.stderr), 1) {
			t.Errorf("%q: got %d, %q, %q; want %d, %q, %q", c.line, status, stdout, stderr, c.status, c.stdout, c.stderr)
		}
	}
}
