package rewrite_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/gobolt/gobolt/rewrite"
)

const squares = `#include <stdio.h>
__attribute__((noipa)) int square(int n) { return n * n; }
int main(int argc, char **argv) {
	int sum = 0;
	for (int i = 0; i < 100 * argc; i++)
		sum += square(i);
	return printf("%d\n", sum) < 0;
}`

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// build links a program that keeps its relocations, in a new folder.
func build() (program string, remove func()) {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	program = filepath.Join(dir, "squares")
	compile := exec.Command("gcc", "-O2", "-Wl,--emit-relocs", "-x", "c", "-", "-o", program)
	compile.Stdin = strings.NewReader(squares)
	check(compile.Run())
	return program, func() { os.RemoveAll(dir) }
}

// run returns what a program prints.
func run(program string, args ...string) string {
	printed, err := exec.Command(program, args...).Output()
	check(err)
	return string(printed)
}

// record returns the profile of one run of a program.
func record(program string) (profile string) {
	result, err := rewrite.Instrument(context.Background(), rewrite.InstrumentOptions{Input: program, Output: program + ".inst"})
	check(err)
	run(program + ".inst")
	return result.Instrumentation.ProfileFile
}

// callsOfSquare is how often a profile saw that function entered.
func callsOfSquare(profile string) uint64 {
	summary, err := rewrite.SummarizeProfile(context.Background(), profile)
	check(err)
	for _, f := range summary.Functions {
		if f.Name == "square" {
			return f.Entries
		}
	}
	return 0
}

func ExampleTrain() {
	program, remove := build()
	defer remove()

	result, err := rewrite.Train(context.Background(),
		rewrite.Options{Input: program, Output: program + ".opt"},
		rewrite.Workload{Command: "{} typical-input"})
	check(err)
	fmt.Println("code moved:", result.Functions.Moved > 0)
	fmt.Print(run(program + ".opt"))
	// Output:
	// code moved: true
	// 328350
}

func ExampleOptimizeAll() {
	program, remove := build()
	defer remove()
	ctx, fast := context.Background(), program+".fast"

	result, err := rewrite.OptimizeAll(ctx, rewrite.AllOptions{
		Options:  rewrite.Options{Output: fast},
		Workload: rewrite.Workload{Command: program},
		Only:     []string{"squares"},
	})
	check(err)
	fmt.Println("optimized", filepath.Base(result.Files[0].Path))

	comparison, err := rewrite.Compare(ctx, rewrite.CompareOptions{Dir: fast, Args: []string{program}, Runs: 3})
	check(err)
	fmt.Println("the same results in", comparison.Runs, "runs")
	// Output:
	// optimized squares
	// the same results in 3 runs
}

func ExampleExec() {
	// Only a failure returns.
	log.Fatal(rewrite.Exec(context.Background(), rewrite.ExecOptions{Dir: "fast", Args: os.Args[1:]}))
}

func ExampleInstrument() {
	program, remove := build()
	defer remove()

	result, err := rewrite.Instrument(context.Background(), rewrite.InstrumentOptions{Input: program, Output: program + ".inst"})
	check(err)
	// All runs add up in one profile.
	run(program + ".inst")
	run(program + ".inst")
	profile := result.Instrumentation.ProfileFile
	fmt.Println(filepath.Base(profile), callsOfSquare(profile))
	// Output: squares.inst.profile 200
}

func ExampleOptimize() {
	program, remove := build()
	defer remove()
	profile := program + ".fdata"
	check(os.WriteFile(profile, []byte("0 [unknown] 0 1 main 0 0 1\n"), 0o644))

	result, err := rewrite.Optimize(context.Background(), rewrite.Options{
		Input:    program,
		Output:   program + ".opt",
		Profiles: []string{profile},
	})
	check(err)
	fmt.Println("functions moved:", result.Functions.Moved)
	fmt.Print(run(program + ".opt"))
	// Output:
	// functions moved: 1
	// 328350
}

func ExampleMapAddresses() {
	mapping, err := rewrite.MapAddresses(context.Background(), rewrite.AddressOptions{Output: "app.opt", Original: "app", Addresses: []string{"main+0x1c"}})
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, a := range mapping.Addresses {
		fmt.Println(a.Original, a.Function, a.Frames)
	}
}

func ExampleVerify() {
	program, remove := build()
	defer remove()
	_, err := rewrite.Optimize(context.Background(), rewrite.Options{Input: program, Output: program + ".opt", Shuffle: true})
	check(err)

	found, err := rewrite.Verify(context.Background(), rewrite.VerifyOptions{Original: program, Rewritten: program + ".opt"})
	check(err)
	fmt.Println("differences:", found.DifferenceCount)
	// Output: differences: 0
}

func ExampleBisect() {
	program, remove := build()
	defer remove()
	// This test stands for a program that breaks if square moves.
	symbol := strings.TrimSpace(run("sh", "-c", `nm "$0" | grep ' square$'`, program))
	test := "nm {} | grep -qx '" + symbol + "'"

	opts := rewrite.Options{Input: program, Shuffle: true, Seed: 1}
	skip, err := rewrite.Bisect(context.Background(), opts, rewrite.BisectOptions{Test: test})
	check(err)
	fmt.Println("add to SkipFuncs:", skip)
	// Output: add to SkipFuncs: [square]
}

func ExampleInspect() {
	program, remove := build()
	defer remove()

	var text bytes.Buffer
	check(rewrite.Inspect(context.Background(), &text, rewrite.InspectOptions{Input: program, View: rewrite.ViewFunctions, JSON: true}))
	var view struct {
		Functions []struct{ Name, Treatment string }
	}
	check(json.Unmarshal(text.Bytes(), &view))
	for _, f := range view.Functions {
		if f.Name == "square" {
			fmt.Println(f.Name, "is", f.Treatment)
		}
	}
	// Output: square is free
}

func ExampleIdentify() {
	program, remove := build()
	defer remove()

	id, err := rewrite.Identify(program)
	check(err)
	fmt.Printf("%+v\n", id)
	// Output: {Kernel:false HasFuncMap:false}
}

func ExampleConvertProfiles() {
	program, remove := build()
	defer remove()

	var yaml strings.Builder
	_, err := rewrite.ConvertProfiles(context.Background(), rewrite.ConvertOptions{
		Input:    program,
		Profiles: []string{record(program)},
		Outputs: []rewrite.ProfileOutput{
			{Path: program + ".fdata"},
			{Writer: &yaml, Format: rewrite.FormatYAML},
		},
	})
	check(err)
	fmt.Println("calls in the fdata:", callsOfSquare(program+".fdata"))
	fmt.Println("the YAML starts with", yaml.String()[:3])
	// Output:
	// calls in the fdata: 100
	// the YAML starts with ---
}

func ExampleMergeProfiles() {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	monday := filepath.Join(dir, "monday.fdata")
	tuesday := filepath.Join(dir, "tuesday.fdata")
	check(os.WriteFile(monday, []byte("1 main 10 1 square 0 0 100\n"), 0o644))
	check(os.WriteFile(tuesday, []byte("1 main 10 1 square 0 0 23\n"), 0o644))

	_, err = rewrite.MergeProfiles(context.Background(), []string{monday, tuesday}, rewrite.ProfileOutput{Writer: os.Stdout})
	check(err)
	// Output: 1 main 10 1 square 0 0 123
}

func ExampleSummarizeProfile() {
	program, remove := build()
	defer remove()

	summary, err := rewrite.SummarizeProfile(context.Background(), record(program))
	check(err)
	for _, f := range summary.Functions {
		if f.Entries > 10 {
			fmt.Println(f.Name, "was called", f.Entries, "times")
		}
	}
	// Output: square was called 100 times
}

func ExampleResetProfile() {
	program, remove := build()
	defer remove()
	profile := record(program) // a warm-up, which is not to count

	check(rewrite.ResetProfile(profile))
	run(program+".inst", "two", "arguments")
	fmt.Println(callsOfSquare(profile))
	// Output: 300
}

// This is for a machine that has booted the output of Instrument, and run its workload.
func ExampleCollectProfile() {
	ctx := context.Background()
	check(rewrite.CollectProfile(ctx, "vmlinux.inst", "/proc/kcore", rewrite.ProfileOutput{Path: "vmlinux.profile"}))
	_, err := rewrite.Optimize(ctx, rewrite.Options{Input: "vmlinux", Output: "vmlinux.opt", Profiles: []string{"vmlinux.profile"}})
	check(err)
}
