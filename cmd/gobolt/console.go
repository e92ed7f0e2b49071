package main

import (
	"fmt"
	"io"

	"github.com/gobolt/gobolt/internal/format/lines"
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

func (c console) warn(messages ...string) {
	for _, message := range messages {
		fmt.Fprintf(c.stderr, "gobolt: warning: %s\n", printable(hint.ForCommand(message)))
	}
}

// printable escapes whatever could break a line or steer a terminal.
func printable(text string) string { return lines.Printable(text) }
