package main

import (
	"context"
	"fmt"
	"strings"
)

func helpCommand() command {
	return command{
		name:     "help",
		summary:  "show a command's flags and examples",
		usage:    "gobolt help [COMMAND]\n  gobolt help --man",
		about:    "Lists the commands, or describes one.",
		examples: "  gobolt help optimize\n  gobolt help llvm-bolt\n  gobolt help --man | man -l -",
		flags:    helpFlags,
		run:      runHelp,
	}
}

func runHelp(_ context.Context, out console, s settings) error {
	switch {
	case s.manual && len(s.operands) > 0:
		return usagef("there is one manual page for all commands; use 'gobolt help --man'")
	case s.manual:
		return out.print(manualPage())
	case len(s.operands) == 0:
		return out.print(overview())
	}
	topics := append(commands(), tools()...)
	cmd, ok := findCommand(topics, s.operands[0])
	if !ok {
		return usagef("unknown command %q; %s", s.operands[0], suggestCommand(s.operands[0], topics))
	}
	return out.print(commandHelp(cmd))
}

func overview() string {
	var list strings.Builder
	for _, c := range commands() {
		fmt.Fprintf(&list, "  %-12s%s\n", c.name, c.summary)
	}
	return `gobolt makes a linked ELF program or shared library faster, using a profile.

Usage:
  gobolt COMMAND [arguments]
  gobolt IN -o OUT [flags]     llvm-bolt's form; see 'gobolt help llvm-bolt'
  gobolt --version

Commands:
` + list.String() + `
Through a link named llvm-bolt, perf2bolt or merge-fdata, it acts as that tool.

Examples:
  gobolt optimize app -o app.opt --train '{} typical-input'
  gobolt optimize app -o app.opt --data app.fdata
  gobolt optimize app -o app.shuffled --shuffle 1
  gobolt help optimize
`
}

func commandHelp(cmd command) string {
	var plain, tuning strings.Builder
	described, hints := cmd.helpFlags()
	for _, f := range described {
		section := &plain
		if f.group == tuningFlags {
			section = &tuning
		}
		section.WriteString(flagHelp(f))
	}
	text := "Usage:\n  " + cmd.usage + "\n\n" + cmd.about + "\n\nFlags (one dash or two):\n" + plain.String()
	if tuning.Len() > 0 {
		text += "\nTuning flags:\n" + tuning.String()
	}
	if len(hints) > 0 {
		text += "\nHints, which are checked, named in a warning, and ignored:\n" + wrapped(" ", strings.Join(hints, " "))
	}
	return text + "\nExamples:\n" + cmd.examples + "\n"
}

// helpFlags returns the flags that help describes, and the names of the hints, which it only lists.
func (c command) helpFlags() (described []flag, hints []string) {
	for _, f := range c.ownFlags(new(settings)) {
		switch {
		case f.group == refusedFlags || f.group&c.unlisted != 0:
		case f.group == hintFlags:
			hints = append(hints, dashed(f.name))
		default:
			described = append(described, f)
		}
	}
	return described, hints
}

// synopsis is how the flag is written.
func (f flag) synopsis() string {
	names := dashed(f.name)
	if f.alias != "" {
		names += ", " + dashed(f.alias)
	}
	return strings.TrimSpace(names + " " + f.value)
}

// flagHelp describes a flag in two columns.
func flagHelp(f flag) string {
	const indent = 30
	left := fmt.Sprintf("  %-*s", indent-2, f.synopsis())
	if len(left) > indent {
		return left + "\n" + wrapped(strings.Repeat(" ", indent), f.help)
	}
	return wrapped(left, f.help)
}

// wrapped fills lines with the words of text. The first starts with lead, and the others are indented as far.
func wrapped(lead, text string) string {
	const width = 80
	var lines string
	line := lead
	for word := range strings.FieldsSeq(text) {
		if len(line)+1+len(word) > width && len(line) > len(lead) {
			lines += line + "\n"
			line = strings.Repeat(" ", len(lead))
		}
		line += " " + word
	}
	return lines + line + "\n"
}
