package main

import (
	"os"
	"strings"
	"testing"
)

func runLine(t *testing.T, line string) (status int, stdout, stderr string) {
	return runAs(t, "gobolt", line)
}

func runAs(t *testing.T, program, line string) (status int, stdout, stderr string) {
	var out, errs strings.Builder
	status = run(t.Context(), program, split(line), &out, &errs)
	return status, out.String(), errs.String()
}

func TestErrors(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, err := range []error{
		os.WriteFile("in", []byte("input"), 0o755),
		os.WriteFile("p", []byte("1 f 0 1 g 0 0 1\n"), 0o644),
		os.Symlink("in", "to-in"),
		os.Symlink("out", "to-out"),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		line   string
		status int
		want   string
	}{
		{"", exitUsage, "no command"},
		{"optimise in -o out --shuffle 1", exitUsage, "did you mean optimize?"},
		{"frobnicate", exitUsage, "choose from optimize"},
		{"version", exitUsage, "did you mean --version?"},
		{"help optimzie", exitUsage, "did you mean optimize?"},
		{"optimize -o out --data p", exitUsage, "no input"},
		{"optimize in --data p", exitUsage, "add -o OUT"},
		{"in", exitUsage, "add -o OUT"},
		{"optimize in -o out", exitUsage, "to get a profile"},
		{"optimize in -o out --lite=0", exitUsage, "to get a profile"},
		{"optimize in -o out --dat p", exitUsage, "did you mean --data?"},
		{"optimize in -o --data p", exitUsage, "-o needs a value"},
		{"optimize in -o out --data", exitUsage, "--data needs a value"},
		{`optimize in -o out --data ""`, exitUsage, "name is empty"},
		{"optimize in -o out -o other --data p", exitUsage, "already names out"},
		{"optimize in -o out --shuffle -1", exitUsage, `invalid value "-1" for --shuffle`},
		{"optimize in -o out --threads many", exitUsage, "give a number"},
		{"in -o out -outline=1", exitUsage, "unknown flag -outline"},
		{"in -o out -reorder-block=none", exitUsage, "did you mean --reorder-blocks?"},
		{"in -o out -reorder-functions=cds", exitUsage, "cdsort"},
		{"in -o out -lite=maybe", exitUsage, "0, 1, false, true"},
		{"in -o out -lite 0", exitUsage, "as in --lite=0"},
		{"in -o out -skip-funcs=f,(", exitUsage, "missing closing )"},
		{"in -o out --shuffle 1", exitUsage, "flag of 'gobolt optimize'"},
		{"in -o out -\x1b[2J", exitUsage, `-\x1b[2J`},
		{"in -o out --stats to-in", exitUsage, "overwrite the input"},
		{"in -o out --stats ./out", exitUsage, "overwrite the output"},
		{"in -o out --stats to-out", exitUsage, "overwrite the output"},
		{"in -o out -b p --stats p", exitUsage, "overwrite a profile"},
		{"in -o p -b p", exitUsage, "overwrite a profile"},
		{"in -o out --stats no/s.json", exitFailure, "cannot write no/s.json"},
		{"missing -o out --stats s.json", exitFailure, "missing"},
	} {
		status, stdout, stderr := runLine(t, c.line)
		oneLine := strings.HasPrefix(stderr, "gobolt: ") && strings.Index(stderr, "\n") == len(stderr)-1
		if status != c.status || stdout != "" || !oneLine || !strings.Contains(stderr, c.want) {
			t.Errorf("%q: got %d, %q, %q; want status %d and one line with %q", c.line, status, stdout, stderr, c.status, c.want)
		}
	}
	if entries, err := os.ReadDir("."); err != nil || len(entries) != 4 {
		t.Errorf("failed commands left files behind: %v, %v", entries, err)
	}
}

func TestHelpAndVersion(t *testing.T) {
	for line, want := range map[string]string{
		"help":           "Commands:",
		"--help":         "Commands:",
		"-h":             "Commands:",
		"help optimize":  "--shuffle SEED",
		"optimize x -h":  "--shuffle SEED",
		"help llvm-bolt": "--reorder-blocks ORDER",
		"--version":      "gobolt ",
		`"" -version`:    "gobolt ",
	} {
		status, stdout, stderr := runLine(t, line)
		if status != exitSuccess || stderr != "" || !strings.Contains(stdout, want) {
			t.Errorf("%q: got %d, %q, %q; want %q on standard output", line, status, stdout, stderr, want)
		}
	}
}

func TestManualNamesEveryCommandAndFlag(t *testing.T) {
	manual, err := os.ReadFile("../../docs/command-line.md")
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, c := range commands() {
		names = append(names, "gobolt "+c.name)
	}
	for _, f := range flagTable(new(settings)) {
		if f.group&(llvmBoltFlags|aggregateFlags|hintFlags|refusedFlags|mergeFdataFlags) != 0 {
			continue // these have a page of their own
		}
		names = append(names, "`"+dashed(f.name))
		if f.alias != "" {
			names = append(names, "`"+dashed(f.alias))
		}
	}
	for _, name := range names {
		if !strings.Contains(string(manual), name) {
			t.Errorf("the manual does not mention %s", name)
		}
	}
}
