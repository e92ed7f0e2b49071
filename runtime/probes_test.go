package runtime

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
)

func TestProbesKeepRegistersAndFlags(t *testing.T) {
	onEach(t, func(t trialOn) {
		r := newRig(t)
		site := r.targeting(2)
		r.run(r.hook, command("check", r.counting(1)), command("check", site, imageAt+5),
			command("check", site, imageAt-1), command("check", site, r.plan.Code.End))
		r.expect(counts{1: t.flagPatterns, 2: 2 * t.flagPatterns, slotKey(2, imageAt+5): t.flagPatterns})
	})
}

func FuzzCountTarget(f *testing.F) {
	machines := []Machine{must(For(x86Target.arch)), must(For(arm64Target.arch))}
	f.Add([]byte{0xe0, 0, 0x3f, 0xd6})
	f.Add([]byte{0x3e, 0x42, 0xff, 0x64, 0xe4, 8})
	f.Fuzz(func(t *testing.T, code []byte) {
		for _, m := range machines {
			if s := m.CountTarget(code, 0); s != nil && int(s.Steps[len(s.Steps)-1].Offset) != len(s.Bytes) {
				t.Errorf("the steps %v do not end with the probe", s.Steps)
			}
		}
	})
}

func TestUnwindingAtEveryInstruction(t *testing.T) {
	onEach(t, func(t trialOn) {
		r := newRig(t, func(p *Plan) { p.Shape = shapeFor(4, 1) })
		r.frames = append(r.frames, r.frames[1])
		r.frames[2].Range, r.frames[2].Program = addr.OutRange{Start: imageAt, End: imageAt + 8}, nil
		site := r.targeting(0)
		steps := r.run(command("trace", r.free, r.routines.Symbols[1].End), command("check", r.counting(1)), command("check", site, imageAt), r.hook,
			command("check", site, imageAt+1), command("check", site, 0), "traced")
		if must(strconv.Atoi(steps)) < t.leastTraced {
			t.Errorf("only %s instructions were traced", steps)
		}
	})
}

func TestSizeDependsOnlyOnPath(t *testing.T) {
	onEach(t, func(t trialOn) {
		r := newRig(t, func(p *Plan) {
			p.Shape = shapeFor(1<<24, 1<<20)
			p.AtEntry = true
		})
		bare := must(r.Link(&Plan{Path: r.plan.Path}))
		if len(bare.Bytes) != len(r.routines.Bytes) {
			t.Errorf("sizes are %d and %d", len(bare.Bytes), len(r.routines.Bytes))
		}
		for _, bad := range []Plan{{Path: "a\x00"}, {Path: strings.Repeat("a", 4096)}, {Shape: shapeFor(1, 3)}, {Counts: 1 << 33}} {
			if _, err := r.Link(&bad); err == nil {
				t.Errorf("no error for %+v", bad)
			}
		}
	})
}

const printEnvironment = "RUNTIME_TEST_PRINT_ENVIRONMENT"

func TestGoSettingsAreHarmlessAndKept(t *testing.T) {
	cmd := exec.Command(must(os.Executable()))
	cmd.Env = []string{"GOARM=7,softfloat", "GOPPC64=power10", "GOMIPS=", "GOMIPS64=x", "GOWASM=x", "GOOS=wasip1", printEnvironment + "=1"}
	if out, err := cmd.CombinedOutput(); err != nil || string(out) != strings.Join(cmd.Env, "\n") {
		t.Errorf("%v; the environment is now:\n%s", err, out)
	}
}
