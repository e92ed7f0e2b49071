// Tally condenses the output of go test -json: a line for each package, all that
// a failed or skipped test printed, and the totals. A skipped test is an error,
// since it checks nothing.
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
)

// An event is one record of go test -json.
type event struct {
	Action, Package, Test, Output string
	Elapsed                       float64
}

type tally struct {
	out                     io.Writer
	passed, failed, skipped int
	packages                map[string]*testPackage
}

type testPackage struct {
	// pending holds the output of the tests that have not ended, by name.
	// The package's own is under "".
	pending map[string][]byte
	failed  bool
}

func main() {
	if !summarize(os.Stdin, os.Stdout) {
		os.Exit(1)
	}
}

// summarize reports whether some tests ran and all of them passed.
func summarize(in io.Reader, out io.Writer) bool {
	t := tally{out: out, packages: map[string]*testPackage{}}
	for events := json.NewDecoder(in); ; {
		var e event
		if err := events.Decode(&e); err == io.EOF {
			break
		} else if err != nil {
			fmt.Fprintln(out, "reading go test's output:", err)
			return false
		}
		t.add(e)
	}
	fmt.Fprintf(out, "%d passed, %d failed, %d skipped\n", t.passed, t.failed, t.skipped)
	return t.passed > 0 && t.failed == 0 && t.skipped == 0
}

func (t *tally) add(e event) {
	p := t.packages[e.Package]
	if p == nil {
		p = &testPackage{pending: map[string][]byte{}}
		t.packages[e.Package] = p
	}
	switch e.Action {
	case "build-output":
		fmt.Fprint(t.out, e.Output)
	case "output":
		if !strings.HasPrefix(e.Output, "=== ") { // RUN, PAUSE, CONT and NAME
			p.pending[e.Test] = append(p.pending[e.Test], e.Output...)
		}
	case "pass", "fail", "skip":
		if e.Test == "" {
			t.endPackage(p, e)
		} else {
			t.endTest(p, e)
		}
	}
}

func (t *tally) endTest(p *testPackage, e event) {
	switch e.Action {
	case "pass":
		t.passed++
	case "fail":
		t.failed++
		p.failed = true
		t.out.Write(p.pending[e.Test])
	case "skip":
		t.skipped++
		t.out.Write(p.pending[e.Test])
	}
	delete(p.pending, e.Test)
}

// endPackage ignores a skipped package, which is one without tests.
func (t *tally) endPackage(p *testPackage, e event) {
	switch e.Action {
	case "pass":
		fmt.Fprintf(t.out, "ok    %s (%.1fs)\n", e.Package, e.Elapsed)
	case "fail":
		// A build error, a crash or a time-out fails a package without failing a test.
		if !p.failed {
			t.failed++
		}
		for _, test := range slices.Backward(slices.Sorted(maps.Keys(p.pending))) {
			t.out.Write(p.pending[test])
		}
	}
}
