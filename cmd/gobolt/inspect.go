package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/load"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/convert"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/tool/inspect"
)

// view is one thing that "gobolt inspect" shows. The flag of its name selects it.
type view struct {
	name, help string
	report     func(parallel.Pool, *input.File) (inspect.Report, error)
}

func views() []view {
	return []view{
		{"functions", "each function's address, size, treatment and reason", inspect.Functions},
		{"hooks", "the start-up hook, and how each .init_array slot resolves", inspect.Hooks},
		{"eh-frame", "CIEs, FDEs and LSDAs", inspect.Frames},
		{"func-map", "each function's name, address and count in .llvm_func_map", inspect.FuncMap},
		{"bb-addr-map", "the blocks in SHT_LLVM_BB_ADDR_MAP sections", inspect.BlockMap},
		{"btf", "BPF types, function and line records, and CO-RE relocations", inspect.BTF},
		{"kernel", "a Linux kernel's tables: layout, count and entries", inspect.Kernel},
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
		flags = append(flags, flag{v.name, "", "", inspectFlags, v.help, func(value string) error {
			var on bool
			err := setBool(&on)(value)
			in.views = slices.DeleteFunc(in.views, func(name string) bool { return name == v.name })
			if on {
				in.views = append(in.views, v.name)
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
func askedView(ctx context.Context, s settings) (view, error) {
	in := s.inspection
	asked := in.views
	if in.function != "" {
		asked = append(slices.Clip(asked), "disassemble")
	}
	switch {
	case len(asked) > 1:
		return view{}, usagef("inspect shows one view at a time, but got --%s", strings.Join(asked, " and --"))
	case in.function != "":
		return disassemblyView(ctx, s), nil
	case len(s.options.Profiles) > 0:
		return view{}, usagef("inspect takes --data only with --disassemble NAME")
	case len(asked) == 0:
		return view{report: inspect.Overview}, nil
	}
	return views()[slices.IndexFunc(views(), func(v view) bool { return v.name == asked[0] })], nil
}

// profileError already names the file at fault.
type profileError struct{ error }

func disassemblyView(ctx context.Context, s settings) view {
	return view{report: func(pool parallel.Pool, f *input.File) (inspect.Report, error) {
		var read inspect.ProfileReader
		if len(s.options.Profiles) > 0 {
			read = func(p *program.Program) (*profile.Profile, error) {
				reader := convert.Reader{Pool: pool, Program: p, Path: s.operands[0], Sampling: sampling(s.options)}
				prof, err := reader.Read(ctx, s.options.Profiles)
				if err != nil {
					return nil, profileError{err}
				}
				return prof, nil
			}
		}
		return inspect.Disassemble(pool, f, s.inspection.function, read)
	}}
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
	v, err := askedView(ctx, s)
	if err != nil {
		return err
	}
	f, err := load.Open(s.operands[0], s.options.DebugFile)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Guard(func() error { return printView(ctx, out, s, v, f) })
}

func printView(ctx context.Context, out console, s settings, v view, f *load.Input) error {
	report, err := v.report(parallel.NewPool(ctx, 0), f.File)
	if bad, ok := errors.AsType[profileError](err); ok {
		return bad.error
	}
	if err != nil {
		return fmt.Errorf("%s: %w", s.operands[0], err)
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
