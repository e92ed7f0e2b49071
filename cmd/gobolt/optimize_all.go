package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/rewrite"
)

// application is what the flags of "gobolt optimize --all" ask for.
type application struct {
	all          bool
	only, except []string
}

func (a *application) flags() []flag {
	return []flag{
		{"all", "", "", optimizeFlags, "optimize every file that the command or the recording has, into the folder OUT", setBool(&a.all)},
		{"only", "", "FILE,...", optimizeFlags, "with --all, take only these files: names, paths, folders or shell patterns", addFilePatterns(&a.only)},
		{"except", "", "FILE,...", optimizeFlags, "with --all, leave these files out", addFilePatterns(&a.except)},
	}
}

func addFilePatterns(patterns *[]string) func(string) error {
	return func(list string) error {
		for pattern := range strings.SplitSeq(list, ",") {
			if err := addPath(patterns)(strings.TrimSpace(pattern)); err != nil {
				return err
			}
		}
		return nil
	}
}

func (s settings) allOptions() (rewrite.AllOptions, error) {
	opts, err := s.tunedOptions()
	switch {
	case err != nil:
	case len(s.operands) > 0:
		err = usagef("--all finds the files itself, but got %q; to take only some, use --only", s.operands[0])
	case s.workload.Command == "" && len(opts.Profiles) == 0:
		err = usagef("--all needs --train 'COMMAND' or --data perf.data, to find the files by")
	case s.workload.Command != "" && len(opts.Profiles) > 0:
		err = usagef("--all takes either --train or --data")
	case opts.DebugFile != "":
		err = usagef("--debug-file is of one file; with --all, each file's is looked for")
	default:
		err = checkDestinations(opts, s.stats)
	}
	opts.DebugOut, opts.DebugOutDir = "", cmp.Or(opts.DebugOutDir, opts.DebugOut)
	return rewrite.AllOptions{Options: opts, Only: s.application.only, Except: s.application.except}, err
}

func optimizeAll(ctx context.Context, out console, s settings) error {
	opts, err := s.allOptions()
	if err != nil {
		return err
	}
	if err := checkStats(s.stats); err != nil {
		return err
	}
	opts.Workload = s.workloadOn(out)
	opts.CheckLog = out.stderr
	// Lines rather than a bar, since the workload prints between them, and a log should have them too.
	opts.Progress = func(p rewrite.Progress) {
		var position string
		if p.Total > 1 {
			position = fmt.Sprintf(" (%d of %d)", p.Done+1, p.Total)
		}
		fmt.Fprintf(out.stderr, "gobolt: %s%s\n", printable(p.Step), position)
	}
	opts.Finish = func(result *rewrite.AllResult) ([]rewrite.File, error) {
		rewordForCommand(result)
		return statsFiles(out, s.stats, func(w io.Writer) error { return writeJSON(w, result) })
	}
	result, err := rewrite.OptimizeAll(ctx, opts)
	if err != nil {
		return s.withBisectLine(err)
	}

	out.warn(result.Warnings...)
	out.warn(warningsOfFiles(result.Files)...)
	io.WriteString(out.stderr, applicationSummary(opts.Output, result.Files))
	return nil
}

// warningsOfFiles gives each warning once, behind the names of all files that have it.
func warningsOfFiles(files []rewrite.FileResult) (warnings []string) {
	names := map[string][]string{}
	for _, f := range files {
		if f.Result == nil {
			continue
		}
		for _, warning := range f.Result.Warnings {
			if names[warning] == nil {
				warnings = append(warnings, warning)
			}
			names[warning] = append(names[warning], filepath.Base(f.Path))
		}
	}
	for i, warning := range warnings {
		warnings[i] = strings.Join(names[warning], ", ") + ": " + warning
	}
	return warnings
}

func rewordForCommand(result *rewrite.AllResult) {
	result.Warnings = hint.EachForCommand(result.Warnings)
	for i := range result.Files {
		f := &result.Files[i]
		f.LeftOut = hint.ForCommand(f.LeftOut)
		if f.Result != nil {
			warnOfPoorMatch(f.Result)
			f.Result.Warnings = hint.EachForCommand(f.Result.Warnings)
		}
	}
}

// applicationSummary is the table with which --all ends.
func applicationSummary(output string, files []rewrite.FileResult) string {
	const widest = 64
	width := 0
	for _, f := range files {
		if n := len(printable(f.Path)); n <= widest {
			width = max(width, n)
		}
	}
	const row = "  %6s  %-*s  %s\n"
	var b strings.Builder
	fmt.Fprintf(&b, "gobolt: wrote %s\n", printable(output))
	fmt.Fprintf(&b, row, "share", width, "file", "change")
	for _, f := range files {
		outcome := "left out: " + printable(f.LeftOut)
		if f.Result != nil {
			p := f.Result.Profile
			outcome = fmt.Sprintf("hot pages %s, taken branches %s", change(p.HotPages), relative(p.TakenBranches))
		}
		fmt.Fprintf(&b, row, percent(f.Share), width, printable(f.Path), outcome)
	}
	fmt.Fprintf(&b, "  next: gobolt run %s -- COMMAND, or gobolt compare %[1]s -- COMMAND\n", shellWord(printable(output)))
	return b.String()
}
