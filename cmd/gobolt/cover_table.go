package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/gobolt/gobolt/internal/format/display"
	"github.com/gobolt/gobolt/rewrite"
)

// coverageTables has the names last, as they may be of any length.
func coverageTables(c *rewrite.Coverage, namesInputs bool) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(r rewrite.CoverageRow, parts rewrite.Covered, name string) {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", coveredCell(r.Functions), coveredCell(parts), coveredCell(r.Branches), printable(name))
	}
	function := func(input, name string) string {
		if namesInputs {
			return input + ": " + display.Demangled(name)
		}
		return display.Demangled(name)
	}
	if len(c.Sources) > 0 {
		fmt.Fprintln(table, "functions\tlines\tbranches\tsource file")
		here, _ := os.Getwd()
		for _, r := range c.Sources {
			row(r, r.Lines, strings.TrimPrefix(r.Name, here+"/"))
		}
		if len(c.Functions) == 0 {
			row(c.Total, c.Total.Lines, "total")
		}
		fmt.Fprintln(table)
	}
	if len(c.Functions)+len(c.Unplaced) > 0 {
		fmt.Fprintln(table, "functions\tblocks\tbranches\tcode without source lines")
		for _, r := range c.Unplaced {
			row(r, r.Blocks, r.Input+" (not in the total)")
		}
		for _, r := range c.Functions {
			row(r, r.Blocks, function(r.Input, r.Name))
		}
		if len(c.Sources) == 0 && len(c.Functions) > 0 {
			row(c.Total, c.Total.Blocks, "total")
		}
		fmt.Fprintln(table)
	}
	if len(c.Unknown) > 0 {
		fmt.Fprintln(table, "calls seen\twhy unknown\tfunction that could not be counted")
		for _, f := range c.Unknown {
			fmt.Fprintf(table, "%s\t%s\t%s\n", grouped(f.Entries), printable(f.Reason), printable(function(f.Input, f.Name)))
		}
		fmt.Fprintln(table)
	}
	table.Flush()
	unit := "lines"
	if len(c.Sources) == 0 && len(c.Functions) > 0 {
		unit = "blocks"
	} else if len(c.Functions) > 0 {
		unit = "lines and blocks"
	}
	fmt.Fprintf(&text, "covered: %s of the %s that could be counted\n", percent(c.Percent()/100), unit)
	return text.String()
}

func coveredCell(c rewrite.Covered) string {
	var words []string
	if known := c.Covered + c.NotCovered; known > 0 {
		words = append(words, fmt.Sprintf("%6s %d/%d", percent(float64(c.Covered)/float64(known)), c.Covered, known))
	}
	if c.Unknown > 0 {
		words = append(words, fmt.Sprintf("(%d unknown)", c.Unknown))
	}
	return cmp.Or(strings.Join(words, " "), "     -")
}
