package main

import (
	"context"
	"os"
	"slices"
	"strings"
)

// command is one thing that gobolt does.
type command struct {
	name     string
	summary  string // one line, for the list of commands
	usage    string
	about    string
	examples string
	flags    flagGroup
	unlisted flagGroup // of those, the ones that help leaves out
	defaults settings
	run      func(context.Context, console, settings) error
}

// commands lists what the first argument may name.
func commands() []command {
	return []command{optimizeCommand(), runCommand(), compareCommand(), instrumentCommand(), coverCommand(), verifyCommand(), bisectCommand(), profileCommand(), inspectCommand(), addressCommand(), helpCommand()}
}

func findCommand(list []command, name string) (command, bool) {
	i := slices.IndexFunc(list, func(c command) bool { return c.name == name })
	if i < 0 {
		return command{}, false
	}
	return list[i], true
}

// dispatch runs the command that args name, or else llvm-bolt's form.
func dispatch(ctx context.Context, args []string, out console) error {
	for len(args) > 0 && args[0] == "" {
		args = args[1:]
	}
	if len(args) == 0 {
		return usagef("no command given; try \"gobolt optimize IN -o OUT --train '{} ARGUMENTS'\", or see 'gobolt help'")
	}
	first := args[0]
	cmd, named := findCommand(commands(), first)
	if named {
		args = args[1:]
	} else {
		cmd = llvmBoltForm()
	}
	s, err := parseArgs(cmd, args)
	isLLVMBoltLine := err == nil && len(s.operands) == 1 && s.options.Output != ""
	switch {
	case !named && !isLLVMBoltLine && looksLikeCommand(first):
		return usagef("unknown command %q, and no file has that name; %s", first, suggestCommand(first, commands()))
	case err != nil:
		return err
	case s.help && named:
		return out.print(commandHelp(cmd))
	case s.help:
		return out.print(overview())
	case s.version:
		return out.print(versionLine())
	}
	return cmd.run(ctx, out, s)
}

// looksLikeCommand reports whether arg is a bare word that names no file.
func looksLikeCommand(arg string) bool {
	if strings.HasPrefix(arg, "-") || strings.ContainsAny(arg, "/.") {
		return false
	}
	_, err := os.Lstat(arg)
	return err != nil
}

func suggestCommand(name string, list []command) string {
	if name == "version" {
		return "did you mean --version?"
	}
	var names []string
	for _, c := range list {
		names = append(names, c.name)
	}
	if match, ok := closest(name, names); ok {
		return "did you mean " + match + "?"
	}
	return "choose from " + strings.Join(names, ", ")
}
