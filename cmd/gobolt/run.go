package main

import (
	"context"

	"github.com/gobolt/gobolt/rewrite"
)

func runCommand() command {
	return command{
		name:    "run",
		summary: "run a command with optimized files in the originals' places",
		usage:   "gobolt run DIR -- COMMAND [ARG...]",
		about: `Becomes COMMAND, which sees the files of DIR, as 'optimize --all' wrote them, in
the places of their originals. So do its children, and no other process. The
copy of an original that has changed since is not used.`,
		examples: `  gobolt run fast -- clang-19 -O2 -c other.c`,
		run:      runInPlace,
	}
}

func runInPlace(ctx context.Context, out console, s settings) error {
	before, args := s.splitAtDashes()
	if len(before) != 1 || len(args) == 0 {
		return usagef("run takes a folder, two dashes and a command: gobolt run DIR -- COMMAND [ARG...]")
	}
	return rewrite.Exec(ctx, rewrite.ExecOptions{Dir: before[0], Args: args, Warn: func(message string) { out.warn(message) }})
}
