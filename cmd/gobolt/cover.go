package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/gobolt/gobolt/rewrite"
)

func coverCommand() command {
	return command{
		name:    "cover",
		summary: "tell which functions, lines and branches a command runs",
		usage:   "gobolt cover FILE... --run 'COMMAND' [-o OUT] [flags]",
		about: `Runs COMMAND with counting copies in the places of the programs and libraries,
and prints their coverage: by source file if there is debug information, and
else by function. Exits with COMMAND's status, once all is written.`,
		examples: `  gobolt cover libfoo.so --run 'make check' -o coverage.info
  gobolt cover app --run '{} --self-test' --exclude /usr --fail-under 80`,
		flags: coverFlags | namesFlags | formatFlags | threadFlags,
		run:   runCover,
	}
}

// covering is what cover's own flags set.
type covering struct {
	options   rewrite.CoverOptions
	failUnder float64
}

func coverTable(s *settings) []flag {
	o := &s.covering.options
	return []flag{
		{"run", "", "COMMAND", coverFlags, "a shell command that runs the files by their paths, or a single one as {}", setCommand(&s.workload.Command)},
		{"o", "output", "OUT", coverFlags, "the report to write; lcov unless its name or --format says otherwise", setPath(&s.options.Output)},
		{"html", "", "FILE", coverFlags, "write one page with the annotated source, or else disassembly", setPath(&o.HTML)},
		{"fail-under", "", "PERCENT", coverFlags, "exit with 1 if less of the lines ran", s.covering.setFailUnder},
		{"include", "", "PATTERN", coverFlags, "report only these source files or folders", addPath(&o.Include)},
		{"exclude", "", "PATTERN", coverFlags, "leave these source files or folders out", addPath(&o.Exclude)},
		{"skip-funcs", "", "REGEX,...", coverFlags, "do not count in functions whose whole name matches", addPatterns(&o.SkipFuncs)},
		{"load", "", "COMMAND", coverFlags, "give the server that --run starts its work; the server is then stopped", setCommand(&s.workload.Load)},
		{"ready", "", "COMMAND", coverFlags, "before --load, repeat this until it succeeds", setCommand(&s.workload.Ready)},
		{"timeout", "", "TIME", coverFlags, "the limit for the run, such as 90s or 2h; a server's is 1h", setDuration(&s.workload.Timeout)},
	}
}

func (c *covering) setFailUnder(value string) error {
	share, err := strconv.ParseFloat(strings.TrimSuffix(value, "%"), 64)
	if err != nil || !(0 <= share && share <= 100) {
		return errors.New("give a number from 0 to 100")
	}
	c.failUnder = share
	return nil
}

func runCover(ctx context.Context, out console, s settings) error {
	switch {
	case len(s.operands) == 0 || s.workload.Command == "":
		return usagef("cover needs files and a command: gobolt cover FILE... --run 'COMMAND'")
	case len(s.operands) > 1 && strings.HasPrefix(s.workload.Command, "{}"):
		return usagef("{} stands for a single file; with several, write their paths")
	case s.covering.options.HTML == standardOutput:
		return usagef("--html needs a file name; for standard output use --html /dev/stdout")
	case s.has("format") && s.options.Output == "":
		return usagef("--format needs -o OUT")
	}
	opts := s.covering.options
	opts.Inputs = s.operands
	opts.DebugFile, opts.DebugDirs, opts.Threads = s.options.DebugFile, s.options.DebugDirs, s.options.Threads
	if s.options.Output != "" {
		opts.Outputs = append(opts.Outputs, out.profileOutput(s.options.Output, s.format))
	}
	if s.options.Output == standardOutput || s.options.Output == "/dev/stdout" || opts.HTML == "/dev/stdout" {
		out.stdout = out.stderr
	}
	opts.Workload = s.workloadOn(out)
	c, err := rewrite.Cover(ctx, opts)
	if err != nil {
		return err
	}
	out.warn(c.Warnings...)
	if err := out.print(coverageTables(c, len(opts.Inputs) > 1)); err != nil {
		return err
	}
	switch {
	case c.ExitStatus != 0:
		return commandFailure(c.ExitStatus)
	case c.Percent() < s.covering.failUnder:
		return fmt.Errorf("the coverage of %s is under %v%%", percent(c.Percent()/100), s.covering.failUnder)
	}
	return nil
}

// commandFailure is the exit status of the user's command, which becomes gobolt's.
type commandFailure int

func (status commandFailure) Error() string {
	return fmt.Sprintf("the command failed with exit status %d", int(status))
}
