package deploy

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/rewrite"
	"github.com/gobolt/gobolt/tests/internal/harness"
)

func TestCompareMeasuresEachSide(t *testing.T) {
	newSite(t).forUsers(t, func(t *testing.T, s site) {
		grow := " grow " + strings.TrimSpace(s.ofOriginal)
		const compare = "gobolt compare --json --runs 4 "
		files := compare + "probe " + s.copy + " --run "
		for _, script := range []string{
			compare + "fast -- probe" + grow, files + "'{}" + grow + "'", files + "'./probe" + grow + "'", cannotMount + files + "'{}" + grow + "'",
		} {
			if strings.HasPrefix(script, cannotMount) && len(s.prefix) > 0 {
				continue
			}
			got := s.shell(t, script)
			var c rewrite.Comparison
			if err := json.Unmarshal([]byte(got.Stdout), &c); err != nil || got.Exit != 0 || got.Stderr != "" {
				t.Fatalf("%s: %v, %v", script, err, got)
			}
			// gobolt's own peak is above the bound for the original.
			memory := c.PeakMemory
			if c.Runs != 4 || memory.Original > 4<<20 || memory.Rewritten < 32<<20 || !memory.Differs || c.CPURatio != c.CPU.Ratio || c.WallRatio <= 0 {
				t.Errorf("%s: %s", script, got.Stdout)
			}
		}
	})
}

func TestCompareChecksBehavior(t *testing.T) {
	s := newSite(t)
	const compare = "gobolt compare --runs 2 fast >/dev/null -- "
	s.expect(t, compare+"probe", 1, "", "standard output differs")
	s.expect(t, compare+"sh -c 'seq 100000; probe'", 1, "", "standard output differs")
	s.expect(t, compare+"sh -c 'probe >&2'", 1, "", "standard error differs")
	s.expect(t, compare+"probe status "+s.ofOriginal, 1, "", "exit status differs")
	s.expect(t, compare+"sh -c 'probe; echo $$'", 0, "", "standard output was not compared")
	s.expect(t, compare+"sh -c 'probe quiet; exit 3'", 0, "", "fails with the original too")
	s.expect(t, compare+"true", 1, "", "never used a rewritten file")
	s.expect(t, compare+"absent", 1, "", "no such file")
	s.expect(t, cannotMount+compare+"probe quiet", 1, "", "cannot put the files in place")
	s.expect(t, "gobolt run fast -- "+compare+"probe quiet", 1, "", "already hides")

	const reads = `sh -c 'probe quiet; cmp - numbers'`
	s.expect(t, "seq 100000 | tee numbers | cat >/dev/null; cat numbers | "+compare+reads, 0, "", "")
	s.expect(t, compare+reads+" <numbers", 0, "", "")
	s.expect(t, "yes | "+compare+"probe quiet", 0, "", "")
	s.expect(t, "mkfifo silent; "+compare+"probe quiet <>silent", 0, "", "")
}

func TestCompareReachesALibrary(t *testing.T) {
	s := newSite(t)
	library := harness.LinkC(t, s.dir+"/libprobe.so", "bfd", "-shared", "-fPIC", "testdata/probe.c")
	harness.Must(t, "gcc", "-o", s.dir+"/user", library)
	gobolt.Shuffle(t, library, s.dir+"/shuffled.so", 1)
	for _, prefix := range []string{"", cannotMount} {
		const compare = "gobolt compare --runs 2 libprobe.so shuffled.so >/dev/null --run "
		s.expect(t, prefix+compare+"./user", 1, "", "standard output differs")
		s.expect(t, prefix+compare+"'./user quiet'", 0, "", "")
	}
}

func TestCompareLeavesNoProcess(t *testing.T) {
	newSite(t).forUsers(t, func(t *testing.T, s site) {
		// All of the command's processes hold the lock.
		s.expect(t, `lock=lock$$
			gobolt compare fast -- flock $lock sh -c "setsid sh -c 'touch $lock.held; exec sleep 100' & sleep 100" &
			until test -e $lock.held; do sleep 0.01; done
			kill -INT $!; wait $!; flock -w 20 $lock true`, 0, "", "interrupted")
	})
}
