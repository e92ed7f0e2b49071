package corpus

import (
	"bytes"
	"os"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

func TestRewrittenProgramsPrintTheSame(t *testing.T) {
	scripts, err := os.Getwd()
	check(t, err)
	c := Corpus{Scripts: scripts, Dir: t.TempDir()}
	gobolt, err := harness.BuildGobolt(c.Dir)
	check(t, err)

	for _, name := range []string{"lua", "sqlite"} {
		t.Run(name, func(t *testing.T) {
			eval := Workload{Input: "eval", Scale: 0.05}
			profile := c.Path(name) + ".fdata"
			check(t, c.Link(name))
			check(t, c.CountProfile(name, eval.Scale, profile))
			want, err := c.Run(name, c.Path(name), eval)
			check(t, err)

			for variant, option := range map[string]string{
				"optimized": "--data=" + profile,
				"shuffled1": "--shuffle=1",
				"shuffled2": "--shuffle=2",
			} {
				t.Run(variant, func(t *testing.T) {
					out := c.Path(name) + "." + variant
					gobolt.Must(t, "optimize", c.Path(name), "-o", out, option, "--stats", out+".json")
					got, err := c.Run(name, out, eval)
					check(t, err)
					if !bytes.Equal(got, want) {
						t.Errorf("printed\n%s\nwant\n%s", got, want)
					}
					free, err := FreePercent(out + ".json")
					check(t, err)
					if free < 97 {
						t.Errorf("%.2f%% of code bytes are free, want at least 97%%", free)
					}
				})
			}
		})
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
