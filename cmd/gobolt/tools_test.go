package main

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestToolIsToldByName(t *testing.T) {
	for program, want := range map[string]string{
		"/usr/bin/llvm-bolt":         "llvm-bolt",
		"llvm-bolt-22":               "llvm-bolt",
		"x86_64-linux-gnu-llvm-bolt": "llvm-bolt",
		"./perf2bolt-22.1":           "perf2bolt",
		"merge-fdata":                "merge-fdata",
		"llvm-bolt/gobolt":           "",
		"llvm-bolt-heatmap":          "",
	} {
		if tool, _ := toolCalled(program); tool.name != want {
			t.Errorf("%s acts as %q, want %q", program, tool.name, want)
		}
	}
}

func TestTools(t *testing.T) {
	t.Chdir(t.TempDir())
	const yaml = "---\nheader:\n  profile-version: 1\n  binary-name: app\n  profile-flags: [ lbr ]\nfunctions:\n" +
		"  - name: f\n    fid: 1\n    hash: 0x1\n    exec: 21\n    nblocks: 1\n...\n"
	idle := countedFile()
	clear(idle[len(idle)-4096:])
	for _, dir := range []string{"runs/deeper", "none"} {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			t.Fatal(err)
		}
	}
	for name, content := range map[string]string{
		"runs/a":        "1 f 0 1 g 0 1 5\n",
		"runs/b":        "1 f 0 1 g 0 0 7\n",
		"runs/deeper/c": "1 f 0 1 g 0 2 100\n",
		"idle":          string(idle),
		"y":             yaml,
		"args":          "'runs/a'\n\"runs/b\"",
		"loop":          "@loop",
	} {
		if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		line           string
		status         int
		stdout, stderr string
	}{
		{"llvm-bolt --version", exitSuccess, "LLVM version 22.", ""},
		{"merge-fdata -version", exitSuccess, "LLVM version 22.", ""},
		{"perf2bolt --help", exitSuccess, "--perfdata, -p", ""},
		{"llvm-bolt optimize -o out", exitFailure, "", "optimize: "},
		{"llvm-bolt in -o out -dyno-stat", exitUsage, "", "did you mean --dyno-stats?"},
		{"llvm-bolt in -o out -align-macro-fusion=all", exitUsage, "", "unknown flag"},
		{"llvm-bolt in -o out -icf=some", exitUsage, "", "choose from none"},
		{"llvm-bolt in -o out -max-funcs=1", exitUsage, "", "-max-funcs is not supported"},
		{"llvm-bolt in -o out -reorder-functions=user", exitUsage, "", "add --function-order"},
		{"llvm-bolt in -o y -funcs-file-no-regex=y", exitUsage, "", "overwrite the list"},
		{"perf2bolt in -p y -o out -pid=me", exitUsage, "", "number of a process"},
		{"llvm-bolt in -o out -print-cfg", exitUsage, "", "gobolt inspect"},
		{"llvm-bolt in -o out -relocs=0", exitUsage, "", "-skip-funcs"},
		{"llvm-bolt in -o out -keep-nops=0", exitFailure, "", "in: "},
		{"llvm-bolt in -o out -icf -frame-opt hot -icf=safe", exitFailure, "", "hints: -icf -frame-opt\n"},
		{"llvm-bolt in -o out -data y -w out", exitUsage, "", "two outputs name out"},
		{"perf2bolt in -o out", exitUsage, "", "add -p"},
		{"perf2bolt in -p y -o y", exitUsage, "", "overwrite the input y"},
		{"perf2bolt in -p y -o out -instrument", exitUsage, "", "choose one"},
		{"merge-fdata runs", exitSuccess, "1 f 0 1 g 0 3 112\n", ""},
		{`merge-fdata "" @args -q`, exitSuccess, "1 f 0 1 g 0 1 12\n", ""},
		{"merge-fdata idle runs/a", exitSuccess, "1 f 0 1 g 0 1 5\n", ""},
		{"merge-fdata runs/a -print=exec", exitSuccess, "1 f 0 1 g 0 1 5\n", "ignoring -print"},
		{"merge-fdata y y", exitSuccess, " 42\n", ""},
		{"merge-fdata -q y", exitSuccess, "", ""},
		{"merge-fdata idle idle", exitFailure, "", "nothing ran"},
		{"merge-fdata runs/a y", exitFailure, "", "y: is neither fdata"},
		{"merge-fdata none", exitFailure, "", "none: the folder has no files"},
		{"merge-fdata p.*.fdata", exitFailure, "", "p.*.fdata: no such file"},
		{"merge-fdata @loop", exitUsage, "", "name itself"},
		{"merge-fdata", exitUsage, "", "no file given"},
		{"gobolt profile merge runs/a -o sum.profile", exitSuccess, "", ""},
		{"gobolt profile merge sum.profile --format gobolt", exitSuccess, "\x7fgobolt", ""},
		{"gobolt profile merge sum.profile runs/b", exitSuccess, " 12\n", ""},
		{"gobolt profile merge runs/a --format yaml", exitFailure, "", "is not YAML"},
	} {
		program, line, _ := strings.Cut(c.line, " ")
		status, stdout, stderr := runAs(t, program, line)
		has := func(got, want string) bool { return strings.Contains(got, want) && (got == "") == (want == "") }
		if status != c.status || !has(stdout, c.stdout) || !has(stderr, c.stderr) {
			t.Errorf("%q: got %d, %q, %q; want %d, %q, %q", c.line, status, stdout, stderr, c.status, c.stdout, c.stderr)
		}
	}
}

func TestNoFlagHasTwoRows(t *testing.T) {
	for _, c := range append(commands(), tools()...) {
		seen := map[string]bool{}
		for _, f := range c.ownFlags(new(settings)) {
			for _, name := range []string{f.name, f.alias} {
				if seen[name] && name != "" {
					t.Errorf("%s has -%s twice", c.name, name)
				}
				seen[name] = true
			}
		}
	}
}

// Under each heading of the page, the tables name exactly the flags of that class, in the first column.
func TestFlagPageAgreesWithTheTable(t *testing.T) {
	page, err := os.ReadFile("../../docs/llvm-bolt-flags.md")
	if err != nil {
		t.Fatal(err)
	}
	want := map[string][]string{}
	add := func(heading string, f flag) {
		want[heading] = append(want[heading], f.name)
		if f.alias != "" {
			want[heading] = append(want[heading], f.alias)
		}
	}
	for _, f := range llvmBoltForm().ownFlags(new(settings)) {
		switch f.group {
		case hintFlags:
			add("Hints", f)
		case refusedFlags:
			add("Refused", f)
		default:
			add("Honoured", f)
		}
	}
	for _, f := range mergeFdataTool().ownFlags(new(settings)) {
		add("merge-fdata", f)
	}
	for heading, flags := range want {
		_, section, _ := strings.Cut(string(page), "\n## "+heading+"\n")
		section, _, _ = strings.Cut(section, "\n## ")
		var listed []string
		for _, cell := range regexp.MustCompile(`(?m)^\|[^|]*`).FindAllString(section, -1) {
			for _, match := range regexp.MustCompile("`-([\\w*-]+)").FindAllStringSubmatch(cell, -1) {
				listed = append(listed, match[1])
			}
		}
		for _, name := range slices.Concat(flags, listed) {
			if inCode, onPage := slices.Contains(flags, name), slices.Contains(listed, name); inCode != onPage {
				t.Errorf("%s: -%s is in the code: %v, and on the page: %v", heading, name, inCode, onPage)
			}
		}
	}
}
