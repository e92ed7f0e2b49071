package profiles

import (
	"bytes"
	"debug/elf"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/arch/x86/x86asm"

	"github.com/gobolt/gobolt/internal/profile/perf/perftest"
	"github.com/gobolt/gobolt/tests/internal/harness"
)

// steppedFile names the places of a traced run as a profile of one file does.
type steppedFile struct {
	harness.Stepped
	harness.ELF
	path string
}

func stepThrough(t *testing.T, program harness.Program) harness.Stepped {
	t.Helper()
	return harness.SingleStep(t, program.Command("wide"))
}

// place returns the zero Place for a PLT entry, as for another file.
func (s steppedFile) place(address uint64) harness.Place {
	offset, inFile := s.Offset(s.path, address)
	for _, segment := range s.Progs {
		if !inFile || segment.Type != elf.PT_LOAD || offset-segment.Off >= segment.Filesz {
			continue
		}
		for _, symbol := range s.Symtab {
			if into := offset - segment.Off + segment.Vaddr - symbol.Value; into < symbol.Size && elf.ST_TYPE(symbol.Info) == elf.STT_FUNC {
				if elf.ST_BIND(symbol.Info) == elf.STB_LOCAL {
					symbol.Name += "/1"
				}
				return harness.Place{Function: symbol.Name, Offset: into}
			}
		}
	}
	return harness.Place{}
}

// truth counts every step to the next, and apart those that a profile must have: all that jump or call, or might have jumped.
func (s steppedFile) truth() (all, needed harness.Counts) {
	all, needed = harness.Counts{}, harness.Counts{}
	for i, step := range s.Steps[:len(s.Steps)-1] {
		transfer := harness.Transfer{From: s.place(step.At), To: s.place(s.Steps[i+1].At)}
		all[transfer]++
		if transfer != (harness.Transfer{}) && (step.Op == x86asm.CALL || step.IsJump()) {
			needed[transfer]++
		}
		// To a profile, a call falls through when it returns.
		if step.Op == x86asm.RET && transfer.To.Function != "" {
			for _, call := range slices.Backward(s.Steps[:i]) {
				if call.Op == x86asm.CALL && call.End == s.Steps[i+1].At {
					all[harness.Transfer{From: s.place(call.At), To: transfer.To}]++
					break
				}
			}
		}
	}
	return all, needed
}

func isPLTEntry(name string) bool { return strings.Contains(strings.ToLower(name), "plt") }

// transfersOf reads branch records, and takes PLT entries to lie outside the file.
func transfersOf(t *testing.T, fdata string) harness.Counts {
	t.Helper()
	counts := harness.Counts{}
	for transfer, count := range harness.ParseCounts(t, strings.TrimPrefix(fdata, "boltedcollection\n")) {
		for _, place := range []*harness.Place{&transfer.From, &transfer.To} {
			if isPLTEntry(place.Function) {
				*place = harness.Place{}
			}
		}
		counts[transfer] += count
	}
	delete(counts, harness.Transfer{})
	return counts
}

func TestBranchStacks(t *testing.T) {
	t.Parallel()
	sample := harness.ReadSample(t, "testdata/perf/branchy.c")
	for _, variant := range sample.Variants {
		t.Run(variant.String(), func(t *testing.T) {
			t.Parallel()
			program := harness.Native().Build(t, sample, variant, harness.KeepRelocations, withBuildID)
			run := steppedFile{stepThrough(t, program), harness.ReadELF(t, program.Main()), program.Main()}

			got := transfersOf(t, gobolt.Converted(t, run.path, run.WriteStacks(t, run.WholeStacks(run.path))))
			all, want := run.truth()
			for transfer := range got {
				want[transfer] = all[transfer]
			}
			expectSameCounts(t, "beside the truth", got, want)

			stacks := run.Stacks(16)
			data := run.WriteStacks(t, stacks)
			expectPerfReadsStacks(t, data, stacks)
			ours, theirs := gobolt.Converted(t, run.path, data), convertedByPeer(t, run.path, data)
			// The tools cut blocks in other places, so they differ in what falls out of no branch, or into a jump.
			_, branches := run.truth()
			for i, step := range run.Steps[1:] {
				if before := run.Steps[i]; step.Op == x86asm.JMP && !before.Taken {
					delete(branches, harness.Transfer{From: run.place(before.At), To: run.place(step.At)})
				}
			}
			branchesIn := func(fdata string) harness.Counts {
				counts := transfersOf(t, fdata)
				maps.DeleteFunc(counts, func(transfer harness.Transfer, _ int64) bool { return branches[transfer] == 0 })
				return counts
			}
			expectSameCounts(t, "beside perf2bolt", branchesIn(ours), branchesIn(theirs))
			expectSameCounts(t, "mispredictions beside perf2bolt", mispredictions(ours), mispredictions(theirs))
		})
	}
}

// mispredictions sums them by the function that branched.
func mispredictions(fdata string) map[string]int64 {
	counts := map[string]int64{}
	for line := range strings.Lines(fdata) {
		var count int64
		words := strings.Fields(line)
		fmt.Sscan(words[6], &count)
		if words[0] == "1" && !isPLTEntry(words[1]) {
			counts[words[1]] += count
		}
	}
	return counts
}

func expectPerfReadsStacks(t *testing.T, data string, stacks [][]perftest.Branch) {
	t.Helper()
	var got, want []string
	for _, entry := range strings.Fields(harness.Must(t, "perf", "script", "-i", data, "-F", "brstack").Stdout) {
		got = append(got, strings.Join(strings.Split(entry, "/")[:3], " "))
	}
	for _, stack := range stacks {
		for _, b := range slices.Backward(stack) {
			want = append(want, fmt.Sprintf("%#x %#x %s", b.From, b.To, map[bool]string{false: "P", true: "M"}[b.Mispredicted]))
		}
	}
	if difference := harness.FirstDifference(strings.Join(got, "\n"), strings.Join(want, "\n")); difference != "" {
		t.Errorf("perf script: %s", difference)
	}
}

func TestMappingBack(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		variant  string
		stripped bool
	}{{"gcc -O2 bfd pie", false}, {"gcc -O0 mold nopie", false}, {"clang -O1 lld shared", false}, {"gcc -O2 bfd pie", true}, {"clang -O0 lld nopie", true}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			t.Parallel()
			original := buildForPerf(t, "branchy.c", c.variant, harness.KeepRelocations, withBuildID)
			if c.stripped {
				original = original.Derive(t, func(in, out string) { harness.Must(t, "strip", in, "-o", out) })
			}
			optimize := func(flags ...string) harness.Program {
				return original.Derive(t, func(in, out string) { gobolt.Optimize(t, in, out, flags...) })
			}
			stacksOf := func(run harness.Stepped) string { return run.WriteStacks(t, run.WholeStacks(original.Main())) }
			truth, narrow := stepThrough(t, original), stacksOf(harness.SingleStep(t, original.Command()))
			want, wantEdges := optimize("--data", stacksOf(truth)), edgeCounts(t, original.Main(), stacksOf(truth))
			printed := original.Output(t)

			split := optimize("--data", narrow)
			if !bytes.Contains(harness.ReadFile(t, split.Main()), []byte(".text.gobolt.cold")) {
				t.Error("nothing was split")
			}
			for name, rewritten := range map[string]harness.Program{
				"split":          split,
				"split stripped": split.Derive(t, func(in, out string) { harness.Must(t, "strip", in, "-o", out) }),
				"shuffled":       optimize("--shuffle", "1"),
			} {
				t.Run(name, func(t *testing.T) {
					run := stepThrough(t, rewritten)
					expectSameSamples(t, original.Main(), run, truth)
					data := stacksOf(run)
					if got := edgeCounts(t, original.Main(), data); got != wantEdges {
						t.Errorf("edges: %s", harness.FirstDifference(got, wantEdges))
					}
					profiles := map[string]string{"perf.data": data}
					if name == "split" {
						alone := filepath.Join(t.TempDir(), "fdata")
						harness.WriteFile(t, alone, []byte(gobolt.Converted(t, rewritten.Main(), data)))
						profiles["fdata from the rewrite alone"] = alone
					}
					for from, profile := range profiles {
						second := optimize("--data", profile)
						second.Expect(t, printed, "optimized from "+from)
						if !bytes.Equal(harness.ReadFile(t, second.Main()), harness.ReadFile(t, want.Main())) {
							t.Errorf("the output from %s is not that from the original's branch stacks", from)
						}
					}
				})
			}
		})
	}
}

// edgeCounts lists the edges of every function that ran. Mispredictions and calls
// are left out, since a rewrite changes the one and leads the other past the PLT.
func edgeCounts(t *testing.T, binary, profile string) string {
	t.Helper()
	yaml := gobolt.Converted(t, binary, profile, "--format", "yaml")
	edges := regexp.MustCompile(`  - name: .*|succ: .*`).FindAllString(regexp.MustCompile(`, mis: \d+`).ReplaceAllString(yaml, ""), -1)
	if len(edges) < 20 {
		t.Fatalf("too few edges in\n%s", yaml)
	}
	return strings.Join(edges, "\n")
}

// expectSameSamples compares the samples of a rewrite with those of its original, at all instructions that both have.
func expectSameSamples(t *testing.T, original string, run, truth harness.Stepped) {
	t.Helper()
	byPlace := func(run harness.Stepped) map[string]int64 {
		run.Steps = slices.DeleteFunc(slices.Clone(run.Steps), func(s harness.Step) bool { return s.IsJump() || s.Op == x86asm.NOP })
		counts := map[string]int64{}
		for line := range strings.Lines(gobolt.Converted(t, original, run.WriteSamples(t))) {
			var function string
			var offset, count int64
			if _, err := fmt.Sscanf(line, "1 %s %x %d", &function, &offset, &count); err == nil && !isPLTEntry(function) {
				counts[fmt.Sprintf("%s+%#x", function, offset)] = count
			}
		}
		return counts
	}
	expectSameCounts(t, "samples", byPlace(run), byPlace(truth))
}
