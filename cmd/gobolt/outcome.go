package main

import (
	"fmt"
	"io"

	"github.com/gobolt/gobolt/rewrite"
)

// poorMatch is the share of a profile below which it is probably of another build.
const poorMatch = 0.5

// finisher is the last step before a rewrite's files are put in place.
type finisher = func(*rewrite.Result) ([]rewrite.File, error)

// report does the work of writing output, with its statistics, and then gives its warnings and summary.
func report(out console, output, statsPath string, work func(finisher) (*rewrite.Result, error)) error {
	if err := checkStats(statsPath); err != nil {
		return err
	}
	result, err := work(func(result *rewrite.Result) ([]rewrite.File, error) {
		warnOfPoorMatch(result)
		return statsFiles(out, statsPath, func(w io.Writer) error { return writeStats(w, *result) })
	})
	if err != nil {
		return err
	}
	out.warn(result.Warnings...)
	io.WriteString(out.stderr, summary(output, result))
	return nil
}

func warnOfPoorMatch(result *rewrite.Result) {
	if p := result.Profile; p != nil && p.Matched < poorMatch {
		result.Warnings = append(result.Warnings, fmt.Sprintf(
			"only %s of the profile matches the input; record it again from this very build", percent(p.Matched)))
	}
}
