package main

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/rewrite"
)

// standardOutput is the file name that stands for standard output.
const standardOutput = "-"

// checkStats finds a bad --stats before the work is done.
func checkStats(path string) error {
	if path == "" || path == standardOutput {
		return nil
	}
	if err := atomicfile.CheckKind(path, ".json", "{\n  \"functions\""); err != nil {
		return err
	}
	return atomicfile.CheckWritable(path)
}

// statsFiles carries out --stats: it prints the figures, or returns them as a file.
func statsFiles(out console, path string, result *rewrite.Result) ([]rewrite.File, error) {
	switch path {
	case "":
		return nil, nil
	case standardOutput:
		return nil, writeStats(out.stdout, *result)
	}
	var text bytes.Buffer
	err := writeStats(&text, *result)
	return []rewrite.File{{Path: path, Data: text.Bytes()}}, err
}

func writeStats(w io.Writer, result rewrite.Result) error {
	// An empty list is [], not null, so that scripts can always loop over it.
	result.Reasons = append([]rewrite.Reason{}, result.Reasons...)
	result.Warnings = append([]string{}, result.Warnings...)
	for i, warning := range result.Warnings {
		result.Warnings[i] = hint.ForCommand(warning)
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}
