package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/verify"
)

func verifyCommand() command {
	return command{
		name:    "verify",
		summary: "check a rewritten file against its original",
		usage:   "gobolt verify ORIGINAL REWRITTEN [flags]",
		about: `Checks that every instruction, branch, pointer and unwind rule of REWRITTEN
is the counterpart of that in ORIGINAL. Exits with 1 if one is not.`,
		examples: `  gobolt verify app app.opt`,
		flags:    threadFlags,
		run:      runVerify,
	}
}

func runVerify(ctx context.Context, out console, s settings) error {
	if len(s.operands) != 2 {
		return usagef("verify takes two files: gobolt verify ORIGINAL REWRITTEN")
	}
	original, rewritten := s.operands[0], s.operands[1]
	report, err := verify.Files(parallel.NewPool(ctx, s.options.Threads), original, rewritten)
	if err != nil {
		return err
	}
	var text strings.Builder
	if report.DifferenceCount > 0 {
		for _, d := range report.Differences {
			fmt.Fprintln(&text, d)
		}
		if err := out.print(text.String()); err != nil {
			return err
		}
		return fmt.Errorf("%s: does not match %s (differences in all: %d)", rewritten, original, report.DifferenceCount)
	}
	fmt.Fprintf(&text, "%s matches %s\n", printable(rewritten), printable(original))
	writeCounts(&text, "checked", report.Checked)
	writeCounts(&text, "not checked", report.Unchecked)
	return out.print(text.String())
}

func writeCounts(text *strings.Builder, heading string, counts []verify.Count) {
	if len(counts) > 0 {
		fmt.Fprintf(text, "%s:\n", heading)
	}
	for _, c := range counts {
		fmt.Fprintf(text, "%12d  %s\n", c.Number, c.What)
	}
}
