package main

import (
	"encoding/json"
	"io"

	"github.com/gobolt/gobolt/rewrite"
)

// standardOutput is the file name that stands for standard output.
const standardOutput = "-"

func writeStats(w io.Writer, result rewrite.Result) error {
	// An empty list is [], not null, so that scripts can always loop over it.
	result.Reasons = append([]rewrite.Reason{}, result.Reasons...)
	result.Warnings = append([]string{}, result.Warnings...)
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}
