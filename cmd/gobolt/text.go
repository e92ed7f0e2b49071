package main

import (
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/gobolt/gobolt/internal/format/display"
	"github.com/gobolt/gobolt/rewrite"
)

// How all commands write names and numbers.

// printable is for each name that comes from outside, as it could steer the terminal.
func printable(text string) string { return display.Printable(text) }

func shownName(name string) string { return printable(display.Demangled(name)) }

// shellWord quotes a name, unless a shell takes it as it is.
func shellWord(name string) string {
	if regexp.MustCompile(`^[\w./+-]+$`).MatchString(name) {
		return name
	}
	return "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
}

func grouped(n uint64) string { return display.Grouped(n) }

// percent rounds down, so that 100% means all.
func percent(share float64) string {
	const roundingError = 1e-9
	return fmt.Sprintf("%.1f%%", math.Floor(share*1000+roundingError)/10)
}

func change(c rewrite.Change) string {
	text := grouped(c.Before) + " -> " + grouped(c.After)
	if c.Before == 0 {
		return text
	}
	return fmt.Sprintf("%s (%+.1f%%)", text, 100*(float64(c.After)/float64(c.Before)-1))
}

func relative(c rewrite.Change) string {
	switch {
	case c.Before == c.After:
		return "="
	case c.Before == 0:
		return "new"
	}
	return fmt.Sprintf("%+.1f%%", 100*(float64(c.After)/float64(c.Before)-1))
}
