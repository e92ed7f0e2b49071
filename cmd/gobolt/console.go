package main

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"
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
		fmt.Fprintf(c.stderr, "gobolt: warning: %s\n", printable(message))
	}
}

// printable escapes whatever could break a line or steer a terminal.
func printable(text string) string {
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		char := text[:size]
		if r == utf8.RuneError || !strconv.IsPrint(r) {
			char = strings.Trim(strconv.Quote(char), `"`)
		}
		out.WriteString(char)
		text = text[size:]
	}
	return out.String()
}
