package examples

import (
	"os/exec"
	"regexp"
	"testing"
)

// The script fails by itself if the optimized sample prints anything else.
func TestRun(t *testing.T) {
	out, err := exec.Command("./run").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	ending := regexp.MustCompile(`Both print: \d+ orders, total \w{16}\nBest CPU time: [\d.]+ s before, [\d.]+ s after, .*\n(?s:.*)gobolt: wrote fast\n.*\n.*/cc1 +hot pages(?s:.*)CPU time`)
	if !ending.Match(out) {
		t.Errorf("the output lacks the results and times, of the sample or of GCC:\n%s", out)
	}
}
