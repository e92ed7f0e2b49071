package profiles

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/profile/perf/perftest"
	"github.com/gobolt/gobolt/tests/corpus"
	"github.com/gobolt/gobolt/tests/internal/harness"
)

const withBuildID = "-Wl,--build-id"

func buildForPerf(t *testing.T, source, variant string, linkFlags ...string) harness.Program {
	t.Helper()
	sample := harness.ReadSample(t, filepath.Join("testdata/perf", source))
	return harness.Native().Build(t, sample, harness.Variants(t, variant)[0], linkFlags...)
}

// perfRecord returns the path of timer samples of a program. The option "-o-" asks for pipe mode.
func perfRecord(t *testing.T, program harness.Program, options ...string) string {
	t.Helper()
	data, command := filepath.Join(t.TempDir(), "perf.data"), program.Command()
	// The program's own output must stay out of a pipe.
	command.Args = slices.Concat([]string{"perf", "record", "-q", "-N", "--no-bpf-event", "-e", "cpu-clock:u", "-c", "250000", "-o", data},
		options, []string{"--", "sh", "-c", `"$0" >/dev/null`}, command.Args)
	command.Limit = 0
	outcome := command.Run(t)
	if outcome.Exit != 0 {
		t.Fatalf("perf record: %v", outcome)
	}
	if slices.Contains(options, "-o-") {
		harness.WriteFile(t, data, []byte(outcome.Stdout))
	}
	return data
}

func convertedByPeer(t *testing.T, binary, data string, flags ...string) string {
	t.Helper()
	out := filepath.Join(t.TempDir(), "fdata")
	harness.Must(t, slices.Concat([]string{corpus.Perf2bolt, binary, "-p", data, "-o", out}, flags)...)
	return string(harness.ReadFile(t, out))
}

// burners are the functions of busy.c, by file. Each runs for some 160 samples.
var burners = map[string][]string{"program": {"in_parent", "in_thread", "in_child", "before_exec", "after_exec"}, "libpart.so": {"in_library"}}

// expectAsPerfScript compares the samples in each burner of a file with those that perf finds there.
func expectAsPerfScript(t *testing.T, fdata, file, data string) {
	t.Helper()
	want := map[string]int64{}
	for _, symbol := range strings.Fields(harness.Command{Args: []string{"perf", "script", "-i", data, "-G", "-F", "ip,sym"}, Env: []string{harness.NoDebugServers}}.Run(t).Stdout) {
		function, _, _ := strings.Cut(symbol, ".cold")
		want[function]++
	}
	got := harness.SamplesOfEach(fdata)
	for _, function := range burners[file] {
		if got[function] != want[function] || want[function] == 0 {
			t.Errorf("%s has %d samples, and perf finds %d", function, got[function], want[function])
		}
	}
}

func expectSameCounts[Key comparable](t *testing.T, what string, got, want map[Key]int64) {
	t.Helper()
	if len(want) == 0 {
		t.Errorf("%s: no counts to compare with", what)
	}
	all := maps.Clone(got)
	maps.Copy(all, want)
	for key := range all {
		if got[key] != want[key] {
			t.Errorf("%s: %v has %d, want %d", what, key, got[key], want[key])
		}
	}
}

func TestPerfDataOfEveryLinker(t *testing.T) {
	t.Parallel()
	sample := harness.ReadSample(t, "testdata/perf/busy.c")
	for _, variant := range sample.Variants {
		t.Run(variant.String(), func(t *testing.T) {
			t.Parallel()
			program := harness.Native().Build(t, sample, variant, harness.KeepRelocations, withBuildID)
			data := perfRecord(t, program)
			for _, file := range program.Files {
				fdata := gobolt.Converted(t, program.Path(file), data)
				expectAsPerfScript(t, fdata, file, data)
				ours, theirs := harness.SamplesOfEach(fdata), harness.SamplesOfEach(convertedByPeer(t, program.Path(file), data, "--ba"))
				for _, function := range burners[file] {
					// perf2bolt keeps one address for a file in each process, so it loses what ran there before an exec.
					if function != "before_exec" && ours[function] != theirs[function] {
						t.Errorf("%s has %d samples, and perf2bolt finds %d", function, ours[function], theirs[function])
					}
				}
			}
		})
	}
}

func TestPerfDataOfEveryForm(t *testing.T) {
	t.Parallel()
	program := buildForPerf(t, "busy.c", "gcc -O1 lld pie", harness.KeepRelocations, withBuildID)
	for name, options := range map[string]string{
		"pipe":                 "-o-",
		"compressed":           "-z -m 2",
		"compressed pipe":      "-z -o-",
		"build-ids in mapping": "--buildid-mmap",
		"no build-ids":         "-B",
		"call chains":          "-g -d --sample-cpu",
		"two events":           "-e task-clock:u",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			data := perfRecord(t, program, strings.Fields(options)...)
			fdata := gobolt.Converted(t, program.Main(), data)
			expectAsPerfScript(t, fdata, "program", data)
			if !strings.HasPrefix(fdata, "no_lbr cpu-clock:u") {
				t.Errorf("the event is not named: %.40s", fdata)
			}
			if piped := harness.Must(t, "sh", "-c", `cat "$2" | "$0" profile convert "$1" /dev/stdin -o -`, string(gobolt), program.Main(), data); piped.Stdout != fdata {
				t.Error("the counts differ when read from a pipe")
			}
		})
	}
}

func expectConvertError(t *testing.T, want string, args ...string) {
	t.Helper()
	outcome := gobolt.Try(t, slices.Concat([]string{"profile", "convert", "-o", "-"}, args)...)
	if outcome.Exit != 1 || !strings.Contains(outcome.Stderr, want) || strings.Count(outcome.Stderr, "\n") != 1 {
		t.Errorf("want one line with %q, got %v", want, outcome)
	}
}

func TestPerfDataBuildIDs(t *testing.T) {
	t.Parallel()
	program := buildForPerf(t, "busy.c", "gcc -O1 bfd pie", harness.KeepRelocations, withBuildID+"=0x0123456789abcdef")
	program = program.Derive(t, func(in, out string) { // the library needs an id of its own
		file := harness.ReadFile(t, in)
		if in != program.Main() {
			file = bytes.ReplaceAll(file, harness.BuildID(t, in), []byte("library!"))
		}
		harness.WriteFile(t, out, file)
	})
	data := perfRecord(t, program)
	want := gobolt.Converted(t, program.Main(), data)
	expectAsPerfScript(t, want, "program", data)

	file, dir := harness.ReadFile(t, program.Main()), t.TempDir()
	renamed, rebuilt, other := filepath.Join(dir, "renamed"), filepath.Join(dir, "program"), filepath.Join(dir, "other")
	harness.WriteFile(t, renamed, file)
	file = bytes.ReplaceAll(file, harness.BuildID(t, renamed), []byte("rebuilt!"))
	harness.WriteFile(t, rebuilt, file)
	harness.WriteFile(t, other, file)
	if gobolt.Converted(t, renamed, data) != want || gobolt.Converted(t, rebuilt, data, "--ignore-build-id") != want {
		t.Error("the counts differ for a copy of the program")
	}
	expectConvertError(t, "had 0123456789abcdef", rebuilt, data)
	expectConvertError(t, "no samples in "+other, other, data, "--ignore-build-id")

	out := filepath.Join(dir, "out")
	if outcome := gobolt.Try(t, "optimize", rebuilt, "-o", out, "--data", data); outcome.Exit != 1 || !strings.Contains(outcome.Stderr, "--ignore-build-id") {
		t.Errorf("optimize takes another build's samples: %v", outcome)
	}
	if gobolt.Optimize(t, rebuilt, out, "--data", data, "--ignore-build-id").Functions.Moved < uint64(len(burners["program"])) {
		t.Error("the sampled functions did not move")
	}
	if outcome := gobolt.Must(t, "profile", "convert", renamed, "-o", "-", data); outcome.Stderr != "" {
		t.Errorf("a match by build-id warns: %v", outcome)
	}
	if outcome := gobolt.Must(t, "profile", "convert", rebuilt, "-o", "-", perfRecord(t, program, "-B")); !strings.Contains(outcome.Stderr, "by name") {
		t.Errorf("a match by name alone does not warn: %v", outcome)
	}
}

func TestPerfDataWithEventsAtTheEnd(t *testing.T) {
	t.Parallel()
	program := buildForPerf(t, "branchy.c", "gcc -O1 bfd pie")
	r, data := perftest.New(false), filepath.Join(t.TempDir(), "perf.data")
	r.Map(1, perftest.Mapping{Start: 1 << 30, Size: 1 << 20, Path: program.Main()})
	r.Sample(1, 1<<30+harness.ReadELF(t, program.Main()).Symbol(t, "loops").Value)
	harness.WriteFile(t, data, r.InjectedFile())
	expectSameCounts(t, "samples", harness.SamplesOfEach(gobolt.Converted(t, program.Main(), data)), map[string]int64{"loops": 1})
}

func TestTimerSamplesOfARewrite(t *testing.T) {
	t.Parallel()
	// Without build-ids, only their paths tell the program from its rewrite.
	for _, id := range []string{withBuildID, withBuildID + "=none"} {
		t.Run(id, func(t *testing.T) {
			t.Parallel()
			original := buildForPerf(t, "busy.c", "gcc -O1 bfd pie", harness.KeepRelocations, id)
			optimize := func(data string) harness.Program {
				return original.Derive(t, func(in, out string) { gobolt.Optimize(t, in, out, "--data", data) })
			}
			first := optimize(perfRecord(t, original))
			data := perfRecord(t, first)
			for _, file := range original.Files {
				if !harness.Moved(t, original, first, "in_parent") {
					t.Fatal("the code did not move")
				}
				fdata := gobolt.Converted(t, original.Path(file), data)
				expectAsPerfScript(t, fdata, file, data)
				if alone := gobolt.Converted(t, first.Path(file), data); alone != fdata {
					t.Errorf("from the rewrite alone: %s", harness.FirstDifference(alone, fdata))
				}
			}
			optimize(data).Expect(t, original.Output(t), "optimized from its rewrite's samples")

			// As on a machine other than the recorded one.
			want, brought := gobolt.Converted(t, original.Main(), data), filepath.Join(t.TempDir(), "program")
			if err := os.Rename(first.Main(), brought); err != nil {
				t.Fatal(err)
			}
			if got := gobolt.Converted(t, original.Main(), data, "--sampled-file", brought); got != want {
				t.Errorf("with --sampled-file: %s", harness.FirstDifference(got, want))
			}
			expectConvertError(t, "was not made from", original.Path("libpart.so"), data, "--sampled-file", brought)
			if id == withBuildID {
				expectConvertError(t, "--sampled-file", original.Main(), data)
			}
		})
	}
}
