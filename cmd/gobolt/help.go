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
		usage:    "gobolt help [COMMAND]",
		about:    "Lists the commands, or describes one.",
		examples: "  gobolt help optimize\n  gobolt help llvm-bolt",
		run:      runHelp,
	}
}

func runHelp(_ context.Context, out console, s settings) error {
	if len(s.operands) == 0 {
		return out.print(overview())
	}
	topics := append(commands(), llvmBoltForm())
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
Examples:
  gobolt optimize app -o app.opt --train '{} typical-input'
  gobolt optimize app -o app.opt --data app.fdata
  gobolt optimize app -o app.shuffled --shuffle 1
  gobolt help optimize
`
}

func commandHelp(cmd command) string {
	var plain, tuning strings.Builder
	for _, f := range cmd.ownFlags(new(settings)) {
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
	return text + "\nExamples:\n" + cmd.examples + "\n"
}

// flagHelp describes a flag in two columns.
func flagHelp(f flag) string {
	const indent, width = 30, 80
	names := dashed(f.name)
	if f.alias != "" {
		names += ", " + dashed(f.alias)
	}
	var text string
	line := fmt.Sprintf("  %-*s", indent-2, names+" "+f.value)
	if len(line) > indent {
		text, line = strings.TrimRight(line, " ")+"\n", strings.Repeat(" ", indent)
	}
	for word := range strings.FieldsSeq(f.help) {
		if len(line)+1+len(word) > width {
			text += line + "\n"
			line = strings.Repeat(" ", indent)
		}
		line += " " + word
	}
	return text + line + "\n"
}
