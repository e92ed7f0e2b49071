package main

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/gobolt/gobolt/internal/hint"
)

// console is where a command writes: results to stdout, all else to stderr.
type console struct {
	stdout, stderr io.Writer
}

func (c console) print(result string) error {
	_, err := io.WriteString(c.stdout, result)
	return err
}

func (c console) printJSON(result any) error { return writeJSON(c.stdout, result) }

func writeJSON(w io.Writer, result any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}

func (c console) warn(messages ...string) {
	for _, message := range messages {
		fmt.Fprintf(c.stderr, "gobolt: warning: %s\n", printable(hint.ForCommand(message)))
	}
}
