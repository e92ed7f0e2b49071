package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// profileAction is a subcommand of "gobolt profile". Its operands are the files.
type profileAction struct {
	command
	manyFiles bool
}

func profileActions() []profileAction {
	return []profileAction{
		{command{name: "convert", usage: "BINARY FILE... -o OUT [flags]", summary: "turns perf.data, or any profile of BINARY, into another format",
			flags: profileFlags | formatFlags | samplingFlags | namesFlags | threadFlags, run: runConvert}, true},
		{command{name: "merge", usage: "FILE... [-o OUT] [--format FORMAT]", summary: "sums profiles; llvm-bolt reads the fdata or YAML too",
			flags: profileFlags | formatFlags, run: runMerge}, true},
		{command{name: "show", usage: "FILE [--function NAME] [--top N] [--json]", summary: "lists the hottest functions, or the busiest files of a perf.data",
			flags: showFlags | calleeFlags, run: runShow}, false},
		{command{name: "diff", usage: "A B [--top N] [--json]", summary: "lists what ran in only one, and what changed most, also across builds",
			flags: showFlags, run: runDiff}, true},
		{command{name: "reset", usage: "FILE | KERNEL.inst [DUMP]", summary: "zeroes the counts of an instrumented program or kernel, also while it runs", run: runReset}, true},
		{command{name: "collect", usage: "KERNEL.inst [DUMP] [-o OUT]", summary: "reads a kernel's or module's counts from /proc/kcore or a dump",
			flags: profileFlags, run: runCollect}, true},
	}
}

func profileCommand() command {
	var usages, summaries []string
	var flags flagGroup
	for _, a := range profileActions() {
		flags |= a.flags
		usages = append(usages, "gobolt profile "+a.name+" "+a.usage)
		summaries = append(summaries, fmt.Sprintf("  %-9s%s", a.name, a.summary))
	}
	return command{
		name:    "profile",
		summary: "convert, merge, show, diff, reset or collect profiles",
		usage:   strings.Join(usages, "\n  "),
		about:   "The format of a FILE is told by its content. That of OUT is told by --format,\nor else by its name, such as .fdata, .yaml, .profile (gobolt's own) or .pprof.\n\n" + strings.Join(summaries, "\n"),
		examples: `  gobolt profile convert app perf.data -o app.fdata
  gobolt profile merge monday.profile tuesday.fdata -o all.fdata
  gobolt profile show all.fdata

  # Leave out a running server's warm-up.
  gobolt profile reset server.profile

  # Write vmlinux.profile from what QEMU's dump-guest-memory saved.
  gobolt profile collect vmlinux.inst guest.dump`,
		flags: flags,
		run:   runProfile,
	}
}

func runProfile(ctx context.Context, out console, s settings) error {
	actions := profileActions()
	var commands []command
	var names []string
	for _, a := range actions {
		commands = append(commands, a.command)
		names = append(names, a.name)
	}
	if len(s.operands) == 0 {
		return usagef("profile needs one of %s; see 'gobolt help profile'", strings.Join(names, ", "))
	}
	i := slices.Index(names, s.operands[0])
	if i < 0 {
		return usagef("unknown profile command %q; %s", s.operands[0], suggestCommand(s.operands[0], commands))
	}
	a := actions[i]
	s.operands = s.operands[1:]
	switch {
	case len(s.operands) == 0:
		return usagef("no file given; use 'gobolt profile %s %s'", a.name, a.usage)
	case len(s.operands) > 1 && !a.manyFiles:
		return usagef("profile %s takes one file, but got %q and %q", a.name, s.operands[0], s.operands[1])
	}
	for _, f := range s.given {
		if f.group&(a.flags|commonFlags) == 0 {
			return usagef("profile %s takes no %s", a.name, dashed(f.name))
		}
	}
	return a.run(ctx, out, s)
}
