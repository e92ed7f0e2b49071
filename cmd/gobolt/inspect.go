package main

import (
	"bufio"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/elffile"
	"github.com/gobolt/gobolt/internal/inspect"
	"github.com/gobolt/gobolt/internal/parallel"
)

// view is one thing that "gobolt inspect" shows. The flag of its name selects it.
type view struct {
	name, help string
	report     func(parallel.Pool, *elffile.File) (inspect.Report, error)
}

func views() []view {
	return []view{
		{"btf", "BPF types, function and line records, and CO-RE relocations", inspect.BTF},
		{"kernel", "a Linux kernel's tables: layout, count and entries", inspect.Kernel},
	}
}

// inspection is what the flags of "gobolt inspect" ask for.
type inspection struct {
	views []string
	json  bool
}

func (in *inspection) flags() []flag {
	var flags []flag
	for _, v := range views() {
		flags = append(flags, flag{v.name, "", "", inspectFlags, v.help, func(value string) error {
			var on bool
			err := setBool(&on)(value)
			if in.views = slices.DeleteFunc(in.views, func(name string) bool { return name == v.name }); on {
				in.views = append(in.views, v.name)
			}
			return err
		}})
	}
	return append(flags, flag{"json", "", "", inspectFlags, "write JSON in place of text", setBool(&in.json)})
}

// view returns the one view that was asked for.
func (in *inspection) view() (view, error) {
	var choices []string
	for _, v := range views() {
		if slices.Equal(in.views, []string{v.name}) {
			return v, nil
		}
		choices = append(choices, dashed(v.name))
	}
	return view{}, usagef("inspect needs exactly one view; choose from %s", strings.Join(choices, ", "))
}

func inspectCommand() command {
	return command{
		name:    "inspect",
		summary: "show what gobolt finds in a file",
		usage:   "gobolt inspect FILE VIEW [--json]",
		about:   "Reads FILE as a rewrite would, and prints the view that a flag selects.",
		examples: `  gobolt inspect vmlinux --kernel
  gobolt inspect vmlinux --kernel --json`,
		flags: inspectFlags,
		run:   runInspect,
	}
}

func runInspect(ctx context.Context, out console, s settings) error {
	switch {
	case len(s.operands) == 0:
		return usagef("no file given; see 'gobolt help inspect'")
	case len(s.operands) > 1:
		return usagef("inspect takes one file, but got %q and %q", s.operands[0], s.operands[1])
	}
	v, err := s.inspection.view()
	if err != nil {
		return err
	}
	path := s.operands[0]
	f, err := elffile.Open(path)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	defer f.Close()
	report, err := v.report(parallel.NewPool(ctx, 0), f)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	w := bufio.NewWriter(out.stdout)
	if s.inspection.json {
		report.WriteJSON(w)
	} else {
		for line := range report.Lines {
			fmt.Fprintln(w, printable(line))
		}
	}
	return w.Flush()
}
