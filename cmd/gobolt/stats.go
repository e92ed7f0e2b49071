package main

import (
	"bytes"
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
	// The first field is "functions" or "files".
	if err := atomicfile.CheckKind(path, ".json", "{\n  \"f"); err != nil {
		return err
	}
	return atomicfile.CheckWritable(path)
}

// statsFiles carries out --stats: it prints the figures, or returns them as a file.
func statsFiles(out console, path string, write func(io.Writer) error) ([]rewrite.File, error) {
	switch path {
	case "":
		return nil, nil
	case standardOutput:
		return nil, write(out.stdout)
	}
	var text bytes.Buffer
	err := write(&text)
	return []rewrite.File{{Path: path, Data: text.Bytes()}}, err
}

func writeStats(w io.Writer, result rewrite.Result) error {
	// An empty list is [], not null, so that scripts can always loop over it.
	result.Reasons = append([]rewrite.Reason{}, result.Reasons...)
	result.Warnings = hint.EachForCommand(result.Warnings)
	return writeJSON(w, &result)
}
