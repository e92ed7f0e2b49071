package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/rewrite"
)

// view is one thing that "gobolt inspect" shows. The flag of its name selects it.
type view struct {
	name rewrite.View
	help string
}

func views() []view {
	return []view{
		{rewrite.ViewFunctions, "each function's address, size, treatment and reason"},
		{rewrite.ViewHooks, "the start-up hook, and how each .init_array slot resolves"},
		{rewrite.ViewFrames, "CIEs, FDEs and LSDAs"},
		{rewrite.ViewFuncMap, "each function's name, address and count in .llvm_func_map"},
		{rewrite.ViewBlockMap, "the blocks in SHT_LLVM_BB_ADDR_MAP sections"},
		{rewrite.ViewBTF, "BPF types, function and line records, and CO-RE relocations"},
		{rewrite.ViewKernel, "a Linux kernel's tables: layout, count and entries"},
	}
}

// inspection is what the flags of "gobolt inspect" ask for.
type inspection struct {
	views    []string
	function string // to disassemble
	json     bool
}

func (in *inspection) flags() []flag {
	var flags []flag
	for _, v := range views() {
		name := string(v.name)
		flags = append(flags, flag{name, "", "", inspectFlags, v.help, func(value string) error {
			var on bool
			err := setBool(&on)(value)
			in.views = slices.DeleteFunc(in.views, func(asked string) bool { return asked == name })
			if on {
				in.views = append(in.views, name)
			}
			return err
		}})
	}
	return append(flags,
		flag{"disassemble", "", "NAME", inspectFlags, "a function's blocks, edges and, with --data, counts", in.setFunction},
		flag{"json", "", "", inspectFlags, "write JSON in place of text", setBool(&in.json)})
}

func (in *inspection) setFunction(name string) error {
	switch {
	case name == "":
		return errors.New("the function's name is empty")
	case in.function != "" && in.function != name:
		return fmt.Errorf("the flag already names %s", in.function)
	}
	in.function = name
	return nil
}

// askedView returns the one view that was asked for.
func askedView(s settings) (rewrite.View, error) {
	in := s.inspection
	asked := in.views
	if in.function != "" {
		asked = append(slices.Clip(asked), string(rewrite.ViewDisassembly))
	}
	switch {
	case len(asked) > 1:
		return "", usagef("inspect shows one view at a time, but got --%s", strings.Join(asked, " and --"))
	case len(s.options.Profiles) > 0 && in.function == "":
		return "", usagef("inspect takes --data only with --disassemble NAME")
	case len(asked) == 0:
		return rewrite.ViewOverview, nil
	}
	return rewrite.View(asked[0]), nil
}

func inspectCommand() command {
	return command{
		name:    "inspect",
		summary: "show what gobolt finds in a file",
		usage:   "gobolt inspect FILE [VIEW] [--json]",
		about: `Reads FILE as a rewrite would, and prints the view that a flag selects. With no
flag, says what FILE is, how well it can be optimized, and what would help.`,
		examples: `  gobolt inspect app
  gobolt inspect app --disassemble main --data app.profile
  gobolt inspect vmlinux --kernel --json`,
		flags: inspectFlags | namesFlags | dataFlags | samplingFlags,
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
	v, err := askedView(s)
	if err != nil {
		return err
	}
	o := s.options
	return rewrite.Inspect(ctx, out.stdout, rewrite.InspectOptions{
		Input: s.operands[0], DebugFile: o.DebugFile, DebugDirs: o.DebugDirs, View: v, JSON: s.inspection.json, Function: s.inspection.function,
		Profiles: o.Profiles, IgnoreBuildID: o.IgnoreBuildID, IgnoreBranchStacks: o.IgnoreBranchStacks, SampledFile: o.SampledFile, PID: o.PID,
	})
}
