package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/gobolt/gobolt/rewrite"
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
	report, err := rewrite.Verify(ctx, rewrite.VerifyOptions{Original: original, Rewritten: rewritten, Threads: s.options.Threads})
	if report == nil {
		return err
	}
	if err != nil {
		return cmp.Or(out.print(strings.Join(report.Differences, "\n")+"\n"), err)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s matches %s\n", printable(rewritten), printable(original))
	writeCounts(&text, "checked", report.Checked)
	writeCounts(&text, "not checked", report.Unchecked)
	return out.print(text.String())
}

func writeCounts(text *strings.Builder, heading string, counts []rewrite.Count) {
	if len(counts) > 0 {
		fmt.Fprintf(text, "%s:\n", heading)
	}
	for _, c := range counts {
		fmt.Fprintf(text, "%12d  %s\n", c.Number, c.What)
	}
}
