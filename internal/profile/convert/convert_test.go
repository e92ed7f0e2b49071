package convert_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/gobolt/gobolt/internal/elf/elftest"
	"github.com/gobolt/gobolt/internal/profile/convert"
	"github.com/gobolt/gobolt/rewrite"
)

// build makes the program of these tests. Later builds have more code at the start of f.
func build(t *testing.T, prologue Item) *File {
	return Program{Relocs: true, Frames: true, Text: Seq(
		Func("_start", Call("f"), Exit()),
		Func("f", prologue, Compare(1), ShortBranch(Equal, "skip"), // offsets 0 and 5
			Call("g"), Work(1), // 7 and c
			Label("skip"), Ret()), // e
		Func("g", Work(2), Ret()),
	)}.Build(t)
}

const branches = `1 _start 0 1 f 0 0 10
1 f 5 1 f 7 0 3
1 f 5 1 f e 0 7
1 f 7 1 g 0 0 3
1 f c 1 f e 0 3
`

func save(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "profile")
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// run converts the contents of some files.
func run(t *testing.T, job convert.Job, format convert.Format, contents ...string) string {
	t.Helper()
	for _, content := range contents {
		job.Profiles = append(job.Profiles, save(t, content))
	}
	var out strings.Builder
	reading, err := convert.Open(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	defer reading.Close()
	if err := reading.Write(convert.Output{Writer: &out, Format: format}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestEachFormatKeepsTheCounts(t *testing.T) {
	job := convert.Job{Binary: build(t, nil).Path}
	for _, format := range []convert.Format{convert.Fdata, convert.YAML, convert.Gobolt} {
		expect(t, run(t, job, convert.Fdata, run(t, job, format, branches)), branches)
	}
}

func TestRunsAndReturnsBecomeFallThroughs(t *testing.T) {
	file := build(t, nil)
	start, f, g := uint64(file.Addr("_start")), uint64(file.Addr("f")), uint64(file.Addr("g"))
	stacks := fmt.Sprintf("T %x %x %x 7\n", start, f, f+5) +
		fmt.Sprintf("B %x %x 7 0\n", f+5, f+0xe) +
		fmt.Sprintf("T %x %x %x 3\n", start, f, f+7) +
		fmt.Sprintf("T %x %x %x 3\n", f+7, g, g+4) +
		fmt.Sprintf("T %x %x %x 3\n", g+4, f+0xc, f+0xe)
	expect(t, run(t, convert.Job{Binary: file.Path}, convert.Fdata, stacks), branches)
}

func TestFormatsAddUp(t *testing.T) {
	file := build(t, nil)
	job := convert.Job{Binary: file.Path}
	const named = "no_lbr\n1 g 2 1\n1 gone 4 8\n"
	byAddress := fmt.Sprintf("S %x 4\nS 1 16\n", uint64(file.Addr("g")+2))
	got := run(t, job, convert.Fdata, named, run(t, job, convert.Gobolt, named), byAddress)
	expect(t, got, "no_lbr\n1 g 2 6\n1 gone 4 16\n")
}

func TestCountsFollowTheirBlocksToALaterBuild(t *testing.T) {
	stored := run(t, convert.Job{Binary: build(t, nil).Path}, convert.Gobolt, branches)
	got := run(t, convert.Job{Binary: build(t, Work(1)).Path}, convert.Fdata, stored)
	for _, want := range []string{"1 f 7 1 f 9 0 3\n", "1 f 7 1 f 10 0 7\n", "1 f 9 1 g 0 0 3\n"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in\n%s", want, got)
		}
	}
}

func TestSamplesOfARewriteAreMappedBack(t *testing.T) {
	file := build(t, nil)
	output := filepath.Join(t.TempDir(), "rewritten")
	if _, err := rewrite.Optimize(t.Context(), rewrite.Options{Input: file.Path, Output: output, Shuffle: true}); err != nil {
		t.Fatal(err)
	}
	g := Open(t, output).Symbols.Lookup("g").Value
	if g == file.Addr("g") {
		t.Fatal("g did not move")
	}
	samples := fmt.Sprintf("S %x 5\n", uint64(g+2))
	const want = "no_lbr\nboltedcollection\n1 g 2 5\n"
	expect(t, run(t, convert.Job{Binary: file.Path, Sampling: convert.Sampling{SampledFile: output}}, convert.Fdata, samples), want)
	expect(t, run(t, convert.Job{Binary: output}, convert.Fdata, samples), want)
}

func TestMergeNeedsNoProgram(t *testing.T) {
	stored := run(t, convert.Job{Binary: build(t, nil).Path}, convert.Gobolt, "1 f 7 1 g 0 0 3")
	paths := []string{save(t, "1 f 7 1 g 0 1 4\n1 a 0 1 f 0 0 1"), save(t, stored), save(t, stored)}
	var out strings.Builder
	if _, err := convert.Merge(t.Context(), paths, convert.Output{Writer: &out, Format: convert.Fdata}); err != nil {
		t.Fatal(err)
	}
	expect(t, out.String(), "1 a 0 1 f 0 0 1\n1 f 7 1 g 0 1 10\n")
}
